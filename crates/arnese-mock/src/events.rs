//! From a message to its event stream.

use std::borrow::Cow;
use std::iter::once;

use arnese_wire::json::{Kind, Object, quote};
use arnese_wire::{Block, BlockKind, Node, Reply};

pub(crate) const PING: &str = "event: ping\ndata: {\"type\": \"ping\"}\n\n";

/// The fields that are known only at the end, and so come in `message_delta`.
const LATE_FIELDS: [&str; 4] = ["stop_reason", "stop_sequence", "stop_details", "container"];

/// The frames of one stream.
pub(crate) struct Events {
    pub(crate) opening: String,
    pub(crate) blocks: Vec<Frames>,
    pub(crate) closing: Frames,
}

/// Frames that follow each other, in one text.
#[derive(Default)]
pub(crate) struct Frames {
    text: String,
    ends: Vec<usize>,
}

impl Frames {
    pub(crate) fn of(frames: impl IntoIterator<Item = String>) -> Self {
        let mut all = Self::default();
        frames.into_iter().for_each(|frame| all.push(&[&frame]));
        all
    }

    pub(crate) fn keep_first_half(&mut self) {
        self.ends.truncate(self.ends.len().div_ceil(2));
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &str> {
        once(&0).chain(&self.ends).zip(&self.ends).map(|(start, end)| &self.text[*start..*end])
    }

    fn push(&mut self, parts: &[&str]) {
        self.text.extend(parts.iter().copied());
        self.ends.push(self.text.len());
    }
}

impl Events {
    pub(crate) fn of(reply: &Reply, delta_bytes: usize) -> Self {
        let message = reply.json().root();
        let blocks = reply.blocks().enumerate();
        Self {
            opening: message_start(message) + PING,
            blocks: blocks.map(|(index, block)| block_events(index, block, delta_bytes)).collect(),
            closing: Frames::of([message_delta(message), event("message_stop", |event| event)]),
        }
    }
}

pub(crate) fn frame(name: &str, data: &str) -> String {
    ["event: ", name, "\ndata: ", &one_line(data), "\n\n"].concat()
}

/// Line breaks in JSON are only spacing, but would end the field.
fn one_line(json: &str) -> Cow<'_, str> {
    if json.contains('\n') || json.contains('\r') {
        json.replace(['\n', '\r'], " ").into()
    } else {
        json.into()
    }
}

fn event(name: &str, fill: impl FnOnce(Object) -> Object) -> String {
    frame(name, &fill(Object::tagged(name)).finish())
}

/// `object` with new values for some of its fields, each in its old place.
fn replacing(object: Node<'_>, new: impl Fn(&str, Node<'_>) -> Option<String>) -> String {
    let copy = object.entries().fold(Object::new(), |copy, (key, value)| {
        let key = key.as_str().unwrap_or_default();
        copy.raw(&key, new(&key, value).as_deref().unwrap_or(value.raw()))
    });
    copy.finish()
}

fn message_start(message: Node<'_>) -> String {
    let empty = replacing(message, |key, value| match key {
        "content" => Some("[]".into()),
        "usage" => Some(replacing(value, |key, _| (key == "output_tokens").then(|| "1".into()))),
        _ => LATE_FIELDS.contains(&key).then(|| "null".into()),
    });
    event("message_start", |event| event.raw("message", empty))
}

fn message_delta(message: Node<'_>) -> String {
    let field = |key| message.get(key).map(Node::raw);
    let delta = LATE_FIELDS.iter().fold(Object::new(), |all, key| all.maybe_raw(key, field(key)));
    event("message_delta", |event| {
        event.raw("delta", delta.finish()).maybe_raw("usage", field("usage"))
    })
}

fn block_events(index: usize, block: Block<'_>, delta_bytes: usize) -> Frames {
    let mut events = BlockEvents { index, frames: Frames::default() };
    let node = block.0;
    let emptied = |fields: &[(&str, &str)]| {
        replacing(node, |key, _| Some(fields.iter().find(|(name, _)| *name == key)?.1.into()))
    };
    let text_of = |key| node.get_str(key).unwrap_or_default();
    match block.kind() {
        BlockKind::Text if node.kind() == Kind::Object => {
            let cited: Vec<_> = node.get("citations").into_iter().flat_map(Node::items).collect();
            let fields = [("text", "\"\""), ("citations", "[]")];
            events.start(&emptied(if cited.is_empty() { &fields[..1] } else { &fields }));
            events.deltas("citations_delta", "citation", cited.iter().map(|it| one_line(it.raw())));
            events.deltas("text_delta", "text", pieces(&text_of("text"), delta_bytes));
        }
        BlockKind::Thinking if node.tag() == "thinking" => {
            events.start(&emptied(&[("thinking", "\"\""), ("signature", "\"\"")]));
            events.deltas("thinking_delta", "thinking", pieces(&text_of("thinking"), delta_bytes));
            events.deltas(
                "signature_delta",
                "signature",
                pieces(&text_of("signature"), usize::MAX),
            );
        }
        BlockKind::Call | BlockKind::ServerCall => {
            let input = block.input().filter(|input| !input.is_empty()).map_or("", Node::raw);
            let input =
                block.input().and_then(Block::unwrap_malformed_input).unwrap_or(input.into());
            let size = if block.toolset_name().is_some() { usize::MAX } else { delta_bytes };
            events.start(&emptied(&[("input", "{}")]));
            // The API opens every input with an empty piece, and sends no more for `{}`.
            events.deltas(
                "input_json_delta",
                "partial_json",
                once(quote("")).chain(pieces(&input, size)),
            );
        }
        _ => events.start(node.raw()),
    }
    events.stop()
}

struct BlockEvents {
    index: usize,
    frames: Frames,
}

impl BlockEvents {
    fn start(&mut self, block: &str) {
        let opening = self.opening("content_block_start");
        self.frames.push(&[&opening, r#","content_block":"#, &one_line(block), "}\n\n"]);
    }

    /// An event for each value, which is JSON on one line.
    fn deltas(&mut self, tag: &str, key: &str, values: impl Iterator<Item = impl AsRef<str>>) {
        let opening = self.opening("content_block_delta");
        let opening = format!(r#"{opening},"delta":{{"type":"{tag}","{key}":"#);
        for value in values {
            self.frames.push(&[&opening, value.as_ref(), "}}\n\n"]);
        }
    }

    fn stop(mut self) -> Frames {
        self.frames.push(&[&self.opening("content_block_stop"), "}\n\n"]);
        self.frames
    }

    fn opening(&self, name: &str) -> String {
        format!("event: {name}\ndata: {{\"type\":\"{name}\",\"index\":{}", self.index)
    }
}

/// `text` as JSON strings of about `bytes` each.
fn pieces(mut text: &str, bytes: usize) -> impl Iterator<Item = String> {
    std::iter::from_fn(move || {
        let piece;
        (piece, text) = text.split_at(text.ceil_char_boundary(bytes.max(1)));
        (!piece.is_empty()).then(|| quote(piece))
    })
}
