//! The recording format: JSON lines, one exchange a line.

use serde::{Deserialize, Serialize};

/// One request and its answer. Bodies are strings, so that their bytes survive.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Exchange {
    /// The path, such as `/v1/messages`.
    pub endpoint: String,
    /// The `anthropic-version` header.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub api_version: Option<String>,
    /// The values of the `anthropic-beta` header.
    #[serde(default)]
    pub betas: Vec<String>,
    /// The request body.
    pub request: String,
    /// The answer's status.
    pub status: u16,
    /// The answer's content type.
    pub content_type: String,
    /// The answer's body: JSON, or the whole event stream.
    pub response: String,
}

impl Exchange {
    /// A request to `/v1/messages` and its JSON answer. Set the fields that differ.
    pub fn new(request: impl Into<String>, status: u16, response: impl Into<String>) -> Self {
        Self {
            endpoint: "/v1/messages".into(),
            api_version: None,
            betas: Vec::new(),
            request: request.into(),
            status,
            content_type: "application/json".into(),
            response: response.into(),
        }
    }

    /// Whether the answer is an event stream.
    pub fn is_streamed(&self) -> bool {
        self.content_type.starts_with("text/event-stream")
    }
}
