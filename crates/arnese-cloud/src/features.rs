//! What a request uses that some cloud lacks.

use std::collections::BTreeSet;

use arnese::wire::{Block, Json, Message, Node};
use arnese::{ClientError, Request};
use memchr::memmem::Finder;

use crate::cloud::Platform;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Feature {
    WebSearch,
    WebFetch,
    CodeExecution,
    CallsFromCode,
    Advisor,
    McpConnector,
    UrlSource,
    FileSource,
}

/// Server tools, by the start of their `type`.
const TOOLS: [(&str, Feature); 5] = [
    ("web_search_", Feature::WebSearch),
    ("web_fetch_", Feature::WebFetch),
    ("code_execution_", Feature::CodeExecution),
    ("advisor_", Feature::Advisor),
    ("mcp_toolset", Feature::McpConnector),
];

impl Feature {
    fn describe(self) -> &'static str {
        match self {
            Self::WebSearch => "web search",
            Self::WebFetch => "web fetch",
            Self::CodeExecution => "code execution",
            Self::CallsFromCode => "calls from code (`allowed_callers`)",
            Self::Advisor => "the advisor",
            Self::McpConnector => "the MCP connector",
            Self::UrlSource => "images and documents given by URL",
            Self::FileSource => "uploaded files (`file_id`)",
        }
    }
}

/// Names every feature that `request` uses and `platform` lacks.
pub(crate) fn check(platform: &dyn Platform, request: &Request) -> Result<(), ClientError> {
    let lacking = used(request).into_iter().filter(|feature| platform.lacks(*feature));
    let lacking: Vec<_> = lacking.map(Feature::describe).collect();
    if lacking.is_empty() {
        return Ok(());
    }
    Err(ClientError::Setup(format!(
        "nothing was sent, since {} lacks {}. If that has changed, switch `check_features` off",
        platform.name(),
        lacking.join("; "),
    )))
}

fn used(request: &Request) -> BTreeSet<Feature> {
    let mut used = BTreeSet::new();
    for tool in request.prefix().root().get("tools").into_iter().flat_map(Node::items) {
        let tag = tool.tag();
        used.extend(TOOLS.iter().filter(|(start, _)| tag.starts_with(start)).map(|row| row.1));
        let mut callers = tool.get("allowed_callers").into_iter().flat_map(Node::items);
        used.extend(callers.any(|it| !it.is_str("direct")).then_some(Feature::CallsFromCode));
    }
    // Few messages hold either word, and searching is much cheaper than indexing.
    let words = [Finder::new(r#""url""#), Finder::new(r#""file_id""#)];
    let messages = request.messages();
    let suspects = messages.filter(|text| words.iter().any(|word| word.find(text).is_some()));
    for message in suspects.filter_map(|text| Json::parse(text.clone()).ok()) {
        let blocks = Message(message.root()).blocks();
        used.extend(blocks.flat_map(|block| block.content().chain([block])).filter_map(source));
    }
    used
}

fn source(block: Block<'_>) -> Option<Feature> {
    match &*block.0.get("source")?.tag() {
        "url" => Some(Feature::UrlSource),
        "file" => Some(Feature::FileSource),
        _ => None,
    }
}
