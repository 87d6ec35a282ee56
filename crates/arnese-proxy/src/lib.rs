//! A proxy for Claude's Messages API that mends requests and passes valid ones byte for byte.
//!
//! It holds no key and talks only to its upstream. Replies stream back as they come.
//!
//! ```no_run
//! use arnese_proxy::Proxy;
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let proxy = Proxy::start("https://api.anthropic.com".parse()?).await?;
//! println!("Set ANTHROPIC_BASE_URL to {}", proxy.url());
//! # Ok(()) }
//! ```

mod budget;
mod builder;
mod cache;
mod coding;
mod event;
mod headers;
mod inspect;
mod intake;
mod metrics;
mod pool;
mod record;
mod redact;
mod relay;
mod route;
mod server;
mod socket;
mod splice;
mod thinking;
mod upstream;

use std::io;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub use builder::{Mode, ProxyBuilder};
pub use event::{Event, EventKind, Violation};
pub use metrics::Summary;
pub use server::Proxy;
pub use upstream::{Upstream, UpstreamError};

type Failure = Box<dyn std::error::Error + Send + Sync>;

/// `error`, with what was being tried.
fn unable(action: impl std::fmt::Display, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("can't {action}: {error}"))
}

/// Locks what only saves work or informs the log, so that it is still worth using after a panic.
fn lock<T>(state: &Mutex<T>) -> MutexGuard<'_, T> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/proxy.md")]
struct Manual;
