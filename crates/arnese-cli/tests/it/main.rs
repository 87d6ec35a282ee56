//! The `arnese` command, run as users run it.

#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking too")]

#[cfg(target_os = "linux")]
mod builtin;
mod lint;
#[cfg(unix)]
mod mcp;
#[cfg(unix)]
mod proxy;
#[cfg(target_os = "linux")]
mod run;
mod show;
