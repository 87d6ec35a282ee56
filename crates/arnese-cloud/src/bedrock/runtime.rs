//! The runtime API: the model in the path, and the version and betas in the body.

use arnese::client::Endpoint;
use arnese::wire::json::{self, Object, quote};
use arnese::wire::{Body, Json};
use arnese::{ClientError, Request};
use base64::prelude::{BASE64_STANDARD, Engine};
use http::header::{CONTENT_TYPE, HeaderMap, HeaderValue};

use super::events;
use crate::cloud::{Post, Response};
use crate::{cache, errors, model};

const OLD_API_VERSION: &str = "bedrock-2023-05-31";
/// Counting needs a `max_tokens` too, and one above any thinking budget.
const MAX_TOKENS_WHEN_COUNTING: u64 = 1024;

/// The routing that keeps requests near `region`, where its name leaves no doubt.
pub(super) fn geography(region: &str) -> Option<&'static str> {
    ["us-gov", "us", "eu"]
        .into_iter()
        .find(|start| region.strip_prefix(start).is_some_and(|rest| rest.starts_with('-')))
}

pub(super) fn spell(
    name: &str,
    date: Option<&str>,
    routing: Option<&str>,
    endpoint: Endpoint,
) -> Result<String, ClientError> {
    let id = match date {
        Some(date) => format!("anthropic.{name}-{date}-v1:0"),
        None if name == "claude-opus-4-6" => format!("anthropic.{name}-v1"),
        None => format!("anthropic.{name}"),
    };
    match routing {
        // Tokens are counted for a model, and replies served through a routing profile.
        _ if endpoint == Endpoint::CountTokens => Ok(id),
        Some(routing) => Ok(format!("{routing}.{id}")),
        None => Err(ClientError::Setup(format!(
            "say where Bedrock may serve requests from this region: set `routing` to `global` or \
             to a geography such as `jp`, or name the model in full, such as `global.{id}`"
        ))),
    }
}

pub(super) fn post(
    endpoint: Endpoint,
    request: Request,
    id: &str,
    is_old: bool,
) -> Result<Post, ClientError> {
    let streams = request.parameters().get("stream").is_some();
    let version = quote(if is_old { OLD_API_VERSION } else { request.api_version() });
    let mut request = cache::move_marker_to_last_block(request)
        .with_parameter("model", None)
        .with_parameter("stream", None)
        .with_parameter("anthropic_version", Some(&version));
    if !request.betas().is_empty() {
        let betas = json::array(request.betas().iter().map(|beta| quote(beta)));
        request = request.with_parameter("anthropic_beta", Some(&betas));
    }
    let (action, body) = match endpoint {
        Endpoint::CountTokens => ("count-tokens", for_counting(request)),
        _ if streams => ("invoke-with-response-stream", request.body()),
        _ => ("invoke", request.body()),
    };
    Ok(Post {
        path: format!("/model/{}/{action}", model::segment(id)?),
        headers: HeaderMap::new(),
        body,
    })
}

fn for_counting(request: Request) -> Body {
    let thinking = request.parameters().get("thinking");
    let budget = thinking.and_then(|it| it.get("budget_tokens")?.as_number::<u64>()).unwrap_or(0);
    let max_tokens = budget.saturating_add(1).max(MAX_TOKENS_WHEN_COUNTING).to_string();
    let inner = request.with_parameter("max_tokens", Some(&max_tokens)).body().to_bytes();
    let pieces = [
        r#"{"input":{"invokeModel":{"body":""#.into(),
        BASE64_STANDARD.encode(inner).into(),
        r#""}}}"#.into(),
    ];
    pieces.into_iter().collect()
}

pub(super) fn translate(endpoint: Endpoint, mut response: Response) -> Response {
    if endpoint == Endpoint::CountTokens {
        return response.map(|chunks| errors::rewrite_short_body(chunks, token_count));
    }
    match response.headers_mut().get_mut(CONTENT_TYPE) {
        Some(kind) if kind.as_bytes().starts_with(b"application/vnd.amazon.eventstream") => {
            *kind = HeaderValue::from_static("text/event-stream");
            response.map(events::to_server_sent)
        }
        _ => response,
    }
}

fn token_count(body: String) -> String {
    let body = Json::parse(body).ok();
    let count = body.as_ref().and_then(|body| body.root().get("inputTokens"));
    Object::new().maybe_raw("input_tokens", count.map(|count| count.raw())).finish()
}
