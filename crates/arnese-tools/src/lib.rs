//! Ready-made tools for arnese, a cargo feature each.
//!
//! | Feature | Tool | Needs |
//! |---|---|---|
//! | `bash` | `Bash`, a lasting shell in a sandbox | Unix; Linux for the sandbox |
//! | `editor` | `Editor`, for the files of one folder | |
//! | `memory` | `Memory`, for notes that outlast a run | Unix |
//! | `command` | `Command`, any program as a tool | |
//! | `mcp` | `McpServer` and `Mcp`, the tools of an MCP server | |
//! | `search` | `ToolSearch`, a local search over deferred tools | |
//! | `browser`, off by default | `browser::Browser` | Chromium |
//! | `computer`, off by default | `computer::Computer` | An X11 display |
//!
//! Each is made by a constructor, adjusted by methods that take and return it, and added to an agent
//! as one tool. `define` changes its [`Definition`](arnese::Definition), such as its approval or
//! timeout; a `Command` is given its own. All are tested on Linux alone.

#[cfg(all(feature = "bash", unix))]
mod bash;
#[cfg(feature = "browser")]
pub mod browser;
#[cfg(feature = "command")]
mod command;
#[cfg(feature = "computer")]
pub mod computer;
#[cfg(feature = "editor")]
mod editor;
#[cfg(feature = "editor")]
mod files;
#[cfg(feature = "mcp")]
mod mcp;
#[cfg(all(feature = "memory", unix))]
mod memory;
#[cfg(any(feature = "command", feature = "mcp", feature = "browser"))]
mod process;
#[cfg(feature = "search")]
mod search;
#[cfg(any(feature = "browser", feature = "computer"))]
mod toolset;
#[cfg(any(all(feature = "bash", unix), feature = "editor"))]
mod workspace;

#[cfg(all(feature = "bash", unix))]
pub use bash::{Bash, Sandbox};
#[cfg(feature = "command")]
pub use command::Command;
#[cfg(feature = "editor")]
pub use editor::Editor;
#[cfg(feature = "mcp")]
pub use mcp::{LeftOut, Mcp, McpError, McpServer};
#[cfg(all(feature = "memory", unix))]
pub use memory::Memory;
#[cfg(feature = "search")]
pub use search::ToolSearch;

#[cfg(all(doctest, feature = "mcp", feature = "search"))]
#[doc = include_str!("../../../docs/mcp.md")]
struct McpManual;

#[cfg(all(doctest, feature = "browser", feature = "computer"))]
#[doc = include_str!("../../../docs/toolsets.md")]
struct ToolsetsManual;

#[cfg(all(doctest, feature = "bash", feature = "memory", unix))]
#[doc = include_str!("../../../docs/builtin-tools.md")]
struct BuiltinManual;
