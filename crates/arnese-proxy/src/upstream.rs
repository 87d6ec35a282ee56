//! The one place that requests go.

use std::fmt;
use std::net::{IpAddr, SocketAddr};
use std::str::FromStr;

use http::uri::Scheme;
use http::{HeaderValue, Uri};

/// A base URL, such as `https://api.anthropic.com` or `http://127.0.0.1:4000/anthropic`.
#[derive(Clone, Debug)]
pub struct Upstream {
    pub(crate) url: Uri,
    pub(crate) host: HeaderValue,
}

/// Why a text is no base URL.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct UpstreamError(&'static str);

impl FromStr for Upstream {
    type Err = UpstreamError;

    fn from_str(text: &str) -> Result<Self, UpstreamError> {
        const NO_URL: UpstreamError = UpstreamError("it must be an http:// or https:// URL");
        let url: Uri = text.trim().parse().map_err(|_| NO_URL)?;
        let (Some("http" | "https"), Some(authority)) = (url.scheme_str(), url.authority()) else {
            return Err(NO_URL);
        };
        if authority.as_str().contains('@') || url.query().is_some() {
            return Err(UpstreamError("it must have no user name, password or query"));
        }
        if authority.port().is_none() && authority.as_str() != authority.host() {
            return Err(UpstreamError("its port must be a number up to 65535"));
        }
        Ok(Self { host: authority.as_str().parse().map_err(|_| NO_URL)?, url })
    }
}

impl Upstream {
    pub(crate) fn is_tls(&self) -> bool {
        self.url.scheme() == Some(&Scheme::HTTPS)
    }

    /// Whether a proxy that listens on `address` would be sending requests to itself.
    pub(crate) fn is_at(&self, address: SocketAddr) -> bool {
        let host = self.url.host().unwrap_or_default().trim_matches(['[', ']']);
        let is_here =
            |ip: IpAddr| ip == address.ip() || ip.is_loopback() && address.ip().is_unspecified();
        let is_local = host == "localhost" && is_here([127, 0, 0, 1].into());
        self.url.port_u16() == Some(address.port()) && (is_local || host.parse().is_ok_and(is_here))
    }

    /// The path and query to ask for. Any host that the client named is ignored, and a path that
    /// would leave the base path has no target.
    pub(crate) fn target(&self, asked: &Uri) -> Option<Uri> {
        let path = asked.path_and_query().filter(|path| path.path().starts_with('/'))?;
        match self.base_path() {
            "" => Some(path.clone().into()),
            _ if climbs(path.path()) => None,
            base => format!("{base}{path}").parse().ok(),
        }
    }

    fn base_path(&self) -> &str {
        self.url.path().trim_end_matches('/')
    }
}

/// Whether any server might read a segment of `path` as `..`.
fn climbs(path: &str) -> bool {
    let path =
        path.to_ascii_lowercase().replace("%2e", ".").replace("%2f", "/").replace("%5c", "/");
    path.split(['/', '\\', ';']).any(|segment| segment == "..")
}

impl fmt::Display for Upstream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.url.to_string().trim_end_matches('/'))
    }
}
