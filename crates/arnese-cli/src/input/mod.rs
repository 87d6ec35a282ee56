//! Requests as people save them: one body, JSON lines, a recording, or only a list of messages or tools.

mod foreign;
mod split;

use std::fs::File;
use std::io::{IsTerminal, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use arnese_check::{Endpoint, Finding, Options};
use arnese_wire::json::Kind;
use arnese_wire::{Json, MAX_REQUEST_BYTES, Node};
use bytestring::ByteString;

const MCP_KEY: &str = "inputSchema";
const API_KEY: &str = "input_schema";

/// The decoded text of a file or of standard input.
pub(crate) struct Input {
    pub name: String,
    pub text: ByteString,
}

/// One request in an [`Input`].
pub(crate) struct Saved {
    /// The input's name, with a line number if it holds several requests.
    pub source: String,
    /// What there is to check.
    pub body: Json,
    /// The text in the input that holds it.
    pub span: Range<usize>,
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

/// The files named, or standard input if there are none.
pub(crate) fn or_stdin(files: &[PathBuf]) -> impl Iterator<Item = &Path> {
    files.iter().map(PathBuf::as_path).chain(files.is_empty().then_some(Path::new("-")))
}

impl Input {
    /// Reads a file, or standard input for `-`.
    pub(crate) fn read(path: &Path) -> anyhow::Result<Self> {
        let is_stdin = path == Path::new("-");
        let name = if is_stdin { "<stdin>".into() } else { path.display().to_string() };
        let bytes = if is_stdin {
            if std::io::stdin().is_terminal() {
                eprintln!("Reading standard input; end it with Ctrl-D.");
            }
            read_within_limit(std::io::stdin())
        } else {
            File::open(path).map_err(Into::into).and_then(read_within_limit)
        };
        let text = bytes.and_then(|bytes| crate::text::decode(&bytes));
        Ok(Self { text: text.with_context(|| format!("can't read {name}"))?.into(), name })
    }

    /// Each request, or why a part of the text is none. There is at least one of either.
    pub(crate) fn requests(&self) -> impl Iterator<Item = anyhow::Result<Saved>> {
        let mut has_several = false;
        let mut is_foreign = false;
        split::values(&self.text).map_while(move |value| {
            has_several |= !value.is_last;
            let source = if has_several {
                format!("{}:{}", self.name, value.line)
            } else {
                self.name.clone()
            };
            let json = match value.json {
                _ if is_foreign => return None,
                Ok(json) => json,
                Err(error) => return Some(Err(error.context(format!("can't read {}", self.name)))),
            };
            // One word about a file of another kind is enough.
            is_foreign = foreign::is_log_record(json.root());
            Some(
                Saved::new(source.clone(), json, value.start)
                    .with_context(|| format!("can't read {source}")),
            )
        })
    }
}

/// Reads past the size of one request only if the text has shown itself to be JSON lines.
fn read_within_limit(mut reader: impl Read) -> anyhow::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    loop {
        let start = bytes.len();
        if reader.by_ref().take(MAX_REQUEST_BYTES as u64 + 1).read_to_end(&mut bytes)?
            <= MAX_REQUEST_BYTES
        {
            return Ok(bytes);
        }
        let mut ends = bytes[start..].windows(3);
        ensure!(ends.any(|end| matches!(end, b"}\n{" | b"}\r\n" | b"}\0\r")), split::TOO_LARGE);
    }
}

impl Saved {
    fn new(source: String, json: Json, start: usize) -> anyhow::Result<Self> {
        let root = json.root();
        let placed = |node: Node<'_>| start + node.span().start..start + node.span().end;
        if let Some(request) = root.get_str("request") {
            let body =
                Json::parse(request.into_owned()).context("the recorded request is not JSON")?;
            return Ok(Self {
                source,
                body,
                span: placed(root),
                form: Form::Recorded(json.clone()),
            });
        }
        let (path, body) = unwrap(root);
        if let Some(reason) = foreign::value(body) {
            bail!(reason);
        }
        let span = placed(body);
        if schema_keys(body, MCP_KEY).next().is_none() {
            let body =
                if body.raw().len() == json.as_str().len() { json.clone() } else { body.into() };
            return Ok(Self { source, body, span, form: Form::Written { path } });
        }
        let body = Json::parse(respell(body, MCP_KEY, API_KEY))?;
        let respelled = schema_keys(body.root(), API_KEY).map(|key| key.span().start).collect();
        Ok(Self { source, body, span, form: Form::Mcp { path, respelled } })
    }

    /// `given`, completed by what the input says of this request.
    pub(crate) fn options(&self, given: &Options) -> Options {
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
        options
    }

    /// The path of a finding, in the spelling of the input.
    pub(crate) fn path(&self, finding: &Finding) -> String {
        let (wrapper, at) = match &self.form {
            Form::Recorded(_) => return finding.at.clone(),
            Form::Written { path } => (path, finding.at.clone()),
            Form::Mcp { path, .. } => (path, finding.at.replacen(API_KEY, MCP_KEY, 1)),
        };
        let outer = wrapper.iter().copied().filter(|key| *key != "tools");
        outer.chain((!at.is_empty()).then_some(&*at)).collect::<Vec<_>>().join(".")
    }

    /// Where a span of `body` lies in the input. A recording holds it only in escaped form.
    pub(crate) fn in_input(&self, span: &Range<usize>) -> Option<Range<usize>> {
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
    pub(crate) fn as_given(&self, body: &Json) -> String {
        match self.form {
            Form::Mcp { .. } => respell(body.root(), API_KEY, MCP_KEY),
            _ => body.as_str().into(),
        }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn damaged_files_are_read_or_refused_and_findings_stay_inside_them() {
        let request = r#"{"model":"é","max_tokens":1,"messages":[{"role":"user","content":""}]}"#;
        let listing =
            r#"{"result":{"tools":[{"name":"é","inputSchema":{}},{"inputSchema":{"type":1}}]}}"#;
        let recorded = format!("{{\"request\":{}}}", arnese_wire::json::quote(request));
        let printed = request.replace(',', ",\n ").replace("]}", "]\n}\n");
        let seeds = [
            request,
            listing,
            &recorded,
            &format!("{request}\n{listing}\r\n{recorded}\n"),
            &printed.repeat(2),
        ];
        for bytes in arnese_testkit::mutations(&seeds.map(Into::into), 2000) {
            let Ok(text) = crate::text::decode(&bytes) else { continue };
            let input = Input { name: String::new(), text: text.into() };
            assert!(input.requests().next().is_some());
            for saved in input.requests().flatten() {
                for finding in arnese_check::check(&saved.body, &Options::default()) {
                    let span = saved.in_input(&finding.span).unwrap_or(saved.span.clone());
                    assert!(input.text.get(span).is_some(), "{finding} in {}", input.text);
                }
            }
        }
    }
}
