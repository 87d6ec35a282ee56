//! One request, and the way back from its body to the text in which it was saved.

use std::borrow::Cow;
use std::ops::Range;
use std::rc::Rc;

use anyhow::{Context, bail};
use arnese_check::{Endpoint, Finding, Options};
use arnese_wire::json::Kind;
use arnese_wire::{Json, Node};
use bytestring::ByteString;

use super::split::Value;
use super::{Locator, Position, foreign};

const MCP_KEY: &str = "inputSchema";
const API_KEY: &str = "input_schema";

/// One request in an input.
pub(crate) struct Saved {
    /// The input's name.
    pub file: Rc<str>,
    /// The same, with a line number if it holds several requests.
    pub source: String,
    /// What there is to check.
    pub body: Json,
    /// Its share of the input. Those of all the requests make up the whole.
    pub text: ByteString,
    /// The part of `text` that holds the body.
    pub span: Range<usize>,
    start: Position,
    form: Form,
}

enum Form {
    /// The body stands in the input, under the keys of `path`.
    Written { path: &'static [&'static str] },
    /// An MCP server's tools. In `body`, the keys at these offsets have the API's spelling.
    Mcp { path: &'static [&'static str], respelled: Vec<usize> },
    /// The body is a string in this line of a recording.
    Recorded(Json),
}

impl Saved {
    pub(super) fn new(file: Rc<str>, source: String, value: Value) -> anyhow::Result<Self> {
        let Value { json, text, span, start, .. } = value;
        let (holder, body, form) = Self::find_body(&json)?;
        let span = span.start + holder.span().start..span.start + holder.span().end;
        Ok(Self { file, source, body, text, span, start, form })
    }

    /// The value in `json` that holds the body, and the body as it is to be checked.
    fn find_body(json: &Json) -> anyhow::Result<(Node<'_>, Json, Form)> {
        if let Some(request) = json.root().get_str("request") {
            let body = Json::from_text(request.into_owned());
            let body = body.context("the recorded request is not JSON")?;
            return Ok((json.root(), body, Form::Recorded(json.clone())));
        }
        let (path, holder) = unwrap(json.root());
        if let Some(reason) = foreign::value(holder) {
            bail!(reason);
        }
        if schema_keys(holder, MCP_KEY).next().is_none() {
            let body = if path.is_empty() { json.clone() } else { holder.into() };
            return Ok((holder, body, Form::Written { path }));
        }
        let body = Json::from_text(respell(holder, MCP_KEY, API_KEY))?;
        let respelled = schema_keys(body.root(), API_KEY).map(|key| key.span().start).collect();
        Ok((holder, body, Form::Mcp { path, respelled }))
    }

    /// Finds where offsets into `text` are in the input.
    pub(crate) fn locator(&self) -> Locator<'_> {
        Locator::new(&self.text, self.start)
    }

    /// `given`, completed by what the input says of this request.
    pub(crate) fn options<'a>(&self, given: &'a Options) -> Cow<'a, Options> {
        if let Form::Written { .. } = self.form {
            return Cow::Borrowed(given);
        }
        let mut options = given.clone();
        match &self.form {
            Form::Written { .. } => {}
            // A client sends only the name, description and schema of an MCP tool.
            Form::Mcp { .. } => {
                options.ignore.extend(["unknown-field", "wrong-type"].map(Into::into))
            }
            Form::Recorded(line) => {
                let line = line.root();
                if line.get_str("endpoint").is_some_and(|path| path.contains("count_tokens")) {
                    options.endpoint = Endpoint::CountTokens;
                }
                options.api_version =
                    options.api_version.or(line.get_str("api_version").map(Into::into));
                let is_unknown = line.get("betas_unknown").and_then(Node::as_bool) == Some(true);
                if let Some(betas) = line.get("betas").filter(|_| !is_unknown) {
                    let betas = betas.items().filter_map(Node::as_str).map(Into::into);
                    options.betas.get_or_insert_default().extend(betas);
                }
            }
        }
        Cow::Owned(options)
    }

    /// The path of a finding, in the spelling of the input.
    pub(crate) fn path<'a>(&self, finding: &'a Finding) -> Cow<'a, str> {
        let (wrapper, at) = match &self.form {
            Form::Recorded(_) | Form::Written { path: [] } => return Cow::Borrowed(&finding.at),
            Form::Written { path } => (path, finding.at.clone()),
            Form::Mcp { path, .. } => (path, finding.at.replacen(API_KEY, MCP_KEY, 1)),
        };
        let outer = wrapper.iter().copied().filter(|key| *key != "tools");
        outer.chain((!at.is_empty()).then_some(&*at)).collect::<Vec<_>>().join(".").into()
    }

    /// Where a span of `body` lies in `text`. A recording holds it only in escaped form.
    pub(crate) fn in_text(&self, span: &Range<usize>) -> Option<Range<usize>> {
        let respelled: &[usize] = match &self.form {
            Form::Recorded(_) => return None,
            Form::Written { .. } => &[],
            Form::Mcp { respelled, .. } => respelled,
        };
        let longer_by = API_KEY.len() - MCP_KEY.len();
        let place = |at: usize| {
            self.span.start + at - longer_by * respelled.partition_point(|key| *key < at)
        };
        Some(place(span.start)..place(span.end))
    }

    /// A mended `body`, in the spelling of the input.
    pub(crate) fn as_given(&self, body: &Json) -> anyhow::Result<Json> {
        Ok(match self.form {
            Form::Mcp { .. } => Json::from_text(respell(body.root(), API_KEY, MCP_KEY))?,
            _ => body.clone(),
        })
    }
}

/// The request inside a line of a batch, or the tools inside a listing; else the value itself.
fn unwrap(root: Node<'_>) -> (&'static [&'static str], Node<'_>) {
    let is_request = ["messages", "model", "max_tokens"].iter().any(|key| root.get(key).is_some());
    let wrappers: [&[&str]; 4] = [&["tools"], &["result", "tools"], &["params"], &["request"]];
    let inside = |path: &'static [&'static str]| {
        let inner = path.iter().try_fold(root, |node, key| node.get(key))?;
        matches!(inner.kind(), Kind::Object | Kind::Array).then_some((path, inner))
    };
    wrappers.into_iter().filter(|_| !is_request).find_map(inside).unwrap_or((&[], root))
}

fn schema_keys<'a>(tools: Node<'a>, spelling: &str) -> impl Iterator<Item = Node<'a>> {
    let keys = tools.items().flat_map(Node::entries).map(|(key, _)| key);
    keys.filter(move |key| key.raw_str() == Some(spelling))
}

fn respell(tools: Node<'_>, from: &str, to: &str) -> String {
    let (mut text, mut copied) = (String::new(), 0);
    for key in schema_keys(tools, from) {
        let start = key.span().start - tools.span().start + 1;
        text.extend([&tools.raw()[copied..start], to]);
        copied = start + from.len();
    }
    text + &tools.raw()[copied..]
}
