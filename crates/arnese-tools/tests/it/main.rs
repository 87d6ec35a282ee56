//! The ready-made tools, used as a run uses them.
#![allow(clippy::unwrap_used, reason = "a helper's failure fails its test")]

#[cfg(all(feature = "bash", target_os = "linux"))]
mod bash;
#[cfg(all(feature = "editor", unix))]
mod editor;
#[cfg(feature = "mcp")]
mod mcp;
#[cfg(all(feature = "memory", unix))]
mod memory;
#[cfg(all(feature = "bash", target_os = "linux"))]
mod sandbox;
#[cfg(all(any(feature = "bash", feature = "editor"), unix))]
mod scratch;
#[cfg(all(feature = "browser", feature = "computer", unix))]
mod toolsets;
