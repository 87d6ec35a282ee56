//! Tool use with Claude that works in production.
//!
//! ```no_run
//! use arnese::{Agent, Client, tool};
//!
//! /// Get the current weather in a city. It gives no forecasts.
//! #[tool(read_only)]
//! async fn get_weather(
//!     /// City and country, such as "Rome, IT".
//!     city: String,
//! ) -> String {
//!     format!("It is 21 °C and sunny in {city}.")
//! }
//!
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! let agent = Agent::builder(Client::from_env()?, "claude-opus-5-5").tool(get_weather).build()?;
//! println!("{}", agent.run("What's the weather in Rome?").await?.text());
//! # Ok(()) }
//! ```
//!
//! An [`Agent`] makes [`Run`]s, and each run extends a [`Conversation`]. To write the loop
//! yourself, use a [`Client`], a conversation and [`Tools`] directly.

#![warn(missing_debug_implementations)]

mod agent;
pub mod client;
mod conversation;
pub mod journal;
pub mod machine;
mod opaque;
mod output;
mod raw;
mod run;
mod schema;
mod settings;
mod tool;
pub mod trace;

pub use agent::{Agent, AgentBuilder, BuildError};
/// Turns a function into a tool, to pass to [`AgentBuilder::tool`].
///
/// The function's name, doc comment and arguments make the definition. It may be `async`; if not,
/// it runs on a thread. It returns any [`IntoOutput`].
///
/// | Argument | Comes from |
/// |---|---|
/// | `name: T` | one property of the model's input; takes doc comments, `#[serde]` and `#[schemars]` |
/// | `#[input] name: T` | the whole input: a struct, or an enum with `#[serde(tag = "…")]` |
/// | `#[context] name: &T` | [`Run::context`] or [`AgentBuilder::context`] |
/// | `name: &Call` | the [`Call`] itself |
///
/// The options are an [`Effect`] (`read_only`, `idempotent`, `write` or `irreversible`),
/// `untrusted`, `outbound`, `ask`, `strict`, `deferred`, `background`, `cached`, `name = "…"`,
/// `timeout = "30s"` and `example = json!(…)`; see [`Definition`]. Calling the function gives an
/// [`FnTool`], which can be changed further.
pub use arnese_macros::tool;
pub use arnese_wire::{self as wire, Reply, StopReason, Usage};
pub use client::{Client, ClientError, Request, Update};
pub use conversation::{Conversation, ImportError, InvalidRequest, NotWaiting, Prompt, Turn};
pub use futures_util::future::BoxFuture;
pub use journal::Journal;
pub use machine::limits::Limit;
pub use output::media::BadMedia;
pub use output::{Capture, IntoOutput, Json, Output};
pub use run::{
    Cause, Decision, Ended, Event, Events, Finished, Handle, Hook, Pending, Run, RunError, Saved,
};
pub use schemars;
pub use settings::{Effort, Settings, Thinking, ToolChoice};
pub use tool::{
    Approval, Call, Definition, EarlierCall, Effect, FnTool, IntoTool, Policy, ServerTool, Tool,
    Tools, Why,
};

#[doc(hidden)]
pub mod __private {
    pub use serde;
}

#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
#[doc = include_str!("../../../docs/library.md")]
#[doc = include_str!("../../../docs/safety.md")]
#[doc = include_str!("../../../docs/features.md")]
struct Manual;
