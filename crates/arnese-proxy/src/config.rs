//! The proxy's settings.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use arnese_check::Options;
use arnese_wire::MAX_REQUEST_BYTES;

use crate::Upstream;

/// The settings of a [`Proxy`](crate::Proxy).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Config {
    /// Where every request goes.
    pub upstream: Upstream,
    /// The address to listen on. By default, a free loopback port.
    pub listen: SocketAddr,
    /// What to do with a request that the API would refuse.
    pub mode: Mode,
    /// The models and rules to check by. The endpoint, version and betas come from each request.
    pub check: Options,
    /// A file to append each exchange to, as a JSON line.
    pub record: Option<PathBuf>,
    /// The most bytes in one Messages request. By default, the API's own limit.
    pub max_body: usize,
    /// The most bytes of all bodies held at once. Past it, a request gets a 529.
    pub max_in_flight: usize,
    /// How long a client may keep the proxy waiting for a request, or for more of one.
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

impl Config {
    /// The defaults, for `upstream`.
    pub fn new(upstream: Upstream) -> Self {
        Self {
            upstream,
            listen: (Ipv4Addr::LOCALHOST, 0).into(),
            mode: Mode::default(),
            check: Options::errors_only(),
            record: None,
            max_body: MAX_REQUEST_BYTES,
            max_in_flight: 4 * MAX_REQUEST_BYTES,
            // Longer than a load balancer's usual minute, so that it closes idle connections first.
            read_timeout: Duration::from_secs(75),
        }
    }
}
