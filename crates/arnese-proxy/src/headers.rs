//! The headers that the proxy reads, drops and adds.

use http::header::{AUTHORIZATION, CONNECTION, CONTENT_LENGTH, TRANSFER_ENCODING};
use http::{HeaderMap, HeaderName, HeaderValue};

use crate::Violation;

pub(crate) const BETA: HeaderName = HeaderName::from_static("anthropic-beta");
pub(crate) const REPAIRS: HeaderName = HeaderName::from_static("arnese-repairs");
pub(crate) const FINDINGS: HeaderName = HeaderName::from_static("arnese-findings");
const VERSION: HeaderName = HeaderName::from_static("anthropic-version");
const KEYS: [HeaderName; 3] =
    [HeaderName::from_static("x-api-key"), HeaderName::from_static("api-key"), AUTHORIZATION];

/// Keeps a disclosure within what other proxies allow a header, however many rules it names.
const MAX_PLACE: usize = 80;

/// Removes the headers that are about one connection, not about the message.
pub(crate) fn drop_hop_by_hop(headers: &mut HeaderMap) {
    if headers.contains_key(TRANSFER_ENCODING) {
        // The body was read by its chunks, so a length beside them may be untrue.
        headers.remove(CONTENT_LENGTH);
    }
    let is_for_this_hop = |name: &&HeaderName| {
        matches!(
            name.as_str(),
            "connection"
                | "expect"
                | "keep-alive"
                | "proxy-authenticate"
                | "proxy-authorization"
                | "proxy-connection"
                | "te"
                | "transfer-encoding"
                | "upgrade"
        )
    };
    let named = list(headers, CONNECTION).filter_map(|name| name.parse().ok());
    let dropped: Vec<_> = headers.keys().filter(is_for_this_hop).cloned().chain(named).collect();
    for name in dropped {
        headers.remove(name);
    }
}

pub(crate) fn text(headers: &HeaderMap, name: impl http::header::AsHeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}

pub(crate) fn version(headers: &HeaderMap) -> Option<String> {
    text(headers, VERSION).map(str::to_owned)
}

pub(crate) fn betas(headers: &HeaderMap) -> Vec<String> {
    list(headers, BETA).map(str::to_owned).collect()
}

/// The keys and tokens that a request carries.
pub(crate) fn credentials(headers: &HeaderMap) -> impl Iterator<Item = &str> {
    KEYS.into_iter().filter_map(|name| text(headers, name)?.rsplit(' ').next())
}

/// Names each rule with its count and first place: `empty-text;count=2;at="messages.1.content.0"`.
pub(crate) fn disclose(headers: &mut HeaderMap, name: HeaderName, faults: &[Violation]) {
    let item = |fault: &Violation| {
        // A place can hold the client's own keys.
        let plain = |c: char| if c.is_ascii_alphanumeric() || "._-$".contains(c) { c } else { '?' };
        let at: String = fault.at.chars().take(MAX_PLACE).map(plain).collect();
        format!("{};count={};at=\"{at}\"", fault.rule, fault.count)
    };
    let items: Vec<_> = faults.iter().map(item).collect();
    if !items.is_empty()
        && let Ok(value) = HeaderValue::try_from(items.join(", "))
    {
        headers.append(name, value);
    }
}

fn list(headers: &HeaderMap, name: HeaderName) -> impl Iterator<Item = &str> {
    let lines = headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok());
    lines.flat_map(|line| line.split(',')).map(str::trim).filter(|item| !item.is_empty())
}
