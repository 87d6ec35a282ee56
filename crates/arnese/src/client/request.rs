//! A checked request, ready to send any number of times.

use std::fmt;
use std::sync::Arc;

use arnese_wire::json::Object;
use arnese_wire::{Body, Json, Node};
use bytes::Bytes;
use http::{HeaderMap, HeaderValue};

use super::ClientError;
use crate::conversation::Page;
use crate::raw;

const REFUSED_WHEN_COUNTING: [&str; 9] = [
    "max_tokens",
    "temperature",
    "top_p",
    "top_k",
    "metadata",
    "service_tier",
    "stop_sequences",
    "inference_geo",
    "container",
];

/// A request that has passed the checks. [`Client::prepare`](super::Client::prepare) makes one.
/// It shares its bytes with the conversation, so cloning is cheap.
#[derive(Clone)]
pub struct Request {
    pub(crate) parameters: Json,
    /// The `system` and `tools` fields, each after its comma.
    pub(crate) prefix: Bytes,
    pub(crate) pages: Arc<[Arc<Page>]>,
    pub(crate) api_version: Arc<str>,
    pub(crate) betas: Arc<[String]>,
    pub(crate) notices: Vec<String>,
}

impl Request {
    /// The body.
    pub fn body(&self) -> Body {
        let fields = self.parameters.as_bytes();
        let opening =
            [fields.slice(..fields.len() - 1), self.prefix.clone(), r#","messages":["#.into()];
        let pages = self
            .pages
            .iter()
            .enumerate()
            .map(|(index, page)| page.bytes.slice(usize::from(index == 0)..));
        opening.into_iter().chain(pages).chain(["]}".into()]).collect()
    }

    /// Every field but `system`, `tools` and `messages`.
    pub fn parameters(&self) -> Node<'_> {
        self.parameters.root()
    }

    /// An object of the `system` and `tools` fields.
    pub fn prefix(&self) -> Json {
        let fields = String::from_utf8_lossy(self.prefix.get(1..).unwrap_or_default());
        raw::json(format!("{{{fields}}}"))
    }

    /// The JSON text of each message.
    pub fn messages(&self) -> impl DoubleEndedIterator<Item = &Bytes> + Clone {
        self.pages.iter().flat_map(|page| &page.messages)
    }

    /// This request with one message replaced, unchecked: for a transport that must respell it.
    #[must_use]
    pub fn with_message(mut self, mut index: usize, json: String) -> Self {
        for page in Arc::make_mut(&mut self.pages) {
            let Some(later) = index.checked_sub(page.messages.len()) else {
                *page = page.with_message(index, json.into()).into();
                break;
            };
            index = later;
        }
        self
    }

    /// This request with a parameter set to some JSON text, or with `None` left out.
    #[must_use]
    pub fn with_parameter(self, key: &str, json: Option<&str>) -> Self {
        let parameters = Object::without(self.parameters(), &[key]).maybe_raw(key, json);
        Self { parameters: raw::json(parameters.finish()), ..self }
    }

    /// The value of `anthropic-version`.
    pub fn api_version(&self) -> &str {
        &self.api_version
    }

    /// The values of `anthropic-beta`.
    pub fn betas(&self) -> &[String] {
        &self.betas
    }

    /// Those two as headers.
    pub fn headers(&self) -> Result<HeaderMap, ClientError> {
        let mut headers = HeaderMap::new();
        let betas = self.betas.join(",");
        for (name, value) in [("anthropic-version", self.api_version()), ("anthropic-beta", &betas)]
        {
            let unfit = |_| ClientError::Setup(format!("{value:?} can't be sent as `{name}`"));
            if !value.is_empty() {
                headers.insert(name, HeaderValue::from_str(value).map_err(unfit)?);
            }
        }
        Ok(headers)
    }

    /// What the user should know: repairs to the history, and changes that lose the cache.
    pub fn notices(&self) -> &[String] {
        &self.notices
    }

    pub(super) fn for_counting(&self) -> Self {
        let parameters = Object::without(self.parameters(), &REFUSED_WHEN_COUNTING).finish();
        Self { parameters: raw::json(parameters), ..self.clone() }
    }
}

/// The body stays out, since `mcp_servers` holds tokens.
impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Request")
            .field("bytes", &self.body().content_length())
            .finish_non_exhaustive()
    }
}
