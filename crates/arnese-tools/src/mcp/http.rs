//! The streamable HTTP transport.

use std::sync::Arc;

use reqwest::header::{HeaderName, HeaderValue};
use reqwest::redirect::Policy;
use reqwest::{Client, StatusCode, Url};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::common::client_side_sse::ExponentialBackoff;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;

use super::session::MAX_MESSAGE_BYTES;

const MAX_REDIRECTS: usize = 5;
/// How often a stream that broke is asked for again, before its call fails.
const RECONNECTIONS: usize = 3;

pub(super) fn transport(
    url: &str,
    headers: &[(String, String)],
) -> Result<StreamableHttpClientTransport<Client>, String> {
    let parsed = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = parsed.ok_or("its URL does not begin with http:// or https:// and a host")?;

    let mut backoff = ExponentialBackoff::default();
    backoff.max_times = Some(RECONNECTIONS);
    let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
        .custom_headers(headers.iter().map(header).collect::<Result<_, _>>()?)
        .max_sse_event_size(MAX_MESSAGE_BYTES)
        .max_json_response_size(MAX_MESSAGE_BYTES);
    config.retry_config = Arc::new(backoff);

    let client = arnese::client::Http::pool_for(&url).redirect(within_origin()).build();
    Ok(StreamableHttpClientTransport::with_client(
        client.map_err(|error| error.to_string())?,
        config,
    ))
}

fn header((name, value): &(String, String)) -> Result<(HeaderName, HeaderValue), String> {
    let parsed = name.parse().ok().zip(value.parse::<HeaderValue>().ok());
    let (name, mut value) =
        parsed.ok_or_else(|| format!("the header `{name}` holds a character that HTTP forbids"))?;
    value.set_sensitive(true);
    Ok((name, value))
}

/// Many servers send `/mcp` on to `/mcp/`. Our headers must follow to no other host.
fn within_origin() -> Policy {
    Policy::custom(|attempt| {
        let keeps_body = matches!(
            attempt.status(),
            StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT
        );
        let stays = attempt.previous().iter().all(|url| url.origin() == attempt.url().origin());
        let follows = keeps_body && stays && attempt.previous().len() <= MAX_REDIRECTS;
        if follows { attempt.follow() } else { attempt.stop() }
    })
}
