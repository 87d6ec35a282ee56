//! Setting up a proxy.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use arnese_check::Options;
use arnese_wire::{MAX_REQUEST_BYTES, Models};

use crate::{Event, Proxy, Upstream};

pub(crate) type Observer = Box<dyn Fn(&Event) + Send + Sync>;

/// The settings of a [`Proxy`] that has not started.
#[must_use]
pub struct ProxyBuilder {
    config: Config,
    observer: Observer,
}

pub(crate) struct Config {
    pub upstream: Upstream,
    pub listen: SocketAddr,
    pub mode: Mode,
    /// The endpoint, version and betas come from each request.
    pub check: Options,
    pub record: Option<PathBuf>,
    pub max_body: usize,
    pub max_in_flight: usize,
    pub read_timeout: Duration,
}

/// What to do with a request that the API would refuse.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// Make the safe repairs.
    #[default]
    Repair,
    /// Report it, and send it as it is.
    Observe,
    /// Answer with the API's 400, and send nothing.
    Reject,
}

impl ProxyBuilder {
    pub(crate) fn new(upstream: Upstream) -> Self {
        let config = Config {
            upstream,
            listen: (Ipv4Addr::LOCALHOST, 0).into(),
            mode: Mode::default(),
            check: Options::errors_only(),
            record: None,
            max_body: MAX_REQUEST_BYTES,
            max_in_flight: 4 * MAX_REQUEST_BYTES,
            // Longer than a load balancer's usual minute, so that it closes idle connections first.
            read_timeout: Duration::from_secs(75),
        };
        Self { config, observer: Box::new(|_| {}) }
    }

    /// Listens on `address`. Port 0 means any free port.
    pub fn listen(mut self, address: SocketAddr) -> Self {
        self.config.listen = address;
        self
    }

    /// Sets what to do with a request that the API would refuse.
    pub fn mode(mut self, mode: Mode) -> Self {
        self.config.mode = mode;
        self
    }

    /// Takes the facts about models from `models`.
    pub fn models(mut self, models: Models) -> Self {
        self.config.check.models = models;
        self
    }

    /// Neither reports nor mends the rule of this name.
    pub fn ignore(mut self, rule: impl Into<String>) -> Self {
        self.config.check.ignore.push(rule.into());
        self
    }

    /// Appends each exchange to a file, as a JSON line without credentials.
    pub fn record(mut self, path: impl Into<PathBuf>) -> Self {
        self.config.record = Some(path.into());
        self
    }

    /// Sets the most bytes in one Messages request. The default is the API's own limit.
    pub fn max_body(mut self, bytes: usize) -> Self {
        self.config.max_body = bytes;
        self
    }

    /// Sets the most bytes of all bodies held at once, past which a request gets a 529. The default
    /// is 512 MiB.
    pub fn max_in_flight(mut self, bytes: usize) -> Self {
        self.config.max_in_flight = bytes;
        self
    }

    /// Sets how long a client may keep the proxy waiting for a request, or for more of one. The
    /// default is 75 seconds.
    pub fn read_timeout(mut self, timeout: Duration) -> Self {
        self.config.read_timeout = timeout;
        self
    }

    /// Calls `observer` with each event. It should not block.
    pub fn on_event(mut self, observer: impl Fn(&Event) + Send + Sync + 'static) -> Self {
        self.observer = Box::new(observer);
        self
    }

    /// Opens the port and serves it on the current runtime.
    pub async fn start(self) -> io::Result<Proxy> {
        Proxy::open(self.config, self.observer)
    }
}
