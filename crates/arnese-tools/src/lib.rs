//! Ready-made tools for arnese, a cargo feature each.

#[cfg(feature = "command")]
mod command;
#[cfg(feature = "command")]
mod process;
#[cfg(feature = "search")]
mod search;

#[cfg(feature = "command")]
pub use command::Command;
#[cfg(feature = "search")]
pub use search::ToolSearch;
