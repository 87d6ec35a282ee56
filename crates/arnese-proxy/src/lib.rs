//! A proxy for Claude's Messages API that mends requests and passes valid ones byte for byte.
//!
//! It holds no key and talks only to its upstream. Replies stream back as they come.
//!
//! ```no_run
//! use arnese_proxy::{Config, Proxy};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let config = Config::new("https://api.anthropic.com".parse()?);
//! let proxy = Proxy::start(config, |event| eprintln!("{event}")).await?;
//! println!("Set ANTHROPIC_BASE_URL to {}", proxy.url());
//! # Ok(()) }
//! ```

mod budget;
mod cache;
mod coding;
mod config;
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
mod splice;
mod thinking;
mod upstream;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use config::{Config, Mode};
pub use event::{Event, Fault, Kind};
pub use metrics::Summary;
pub use server::{Proxy, StartError};
pub use upstream::{BadUpstream, Upstream};

type Failure = Box<dyn std::error::Error + Send + Sync>;

/// Locks what only saves work or informs the log, so that it is still worth using after a panic.
fn lock<T>(state: &Mutex<T>) -> MutexGuard<'_, T> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}
