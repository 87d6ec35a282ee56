//! From a message to its event stream.

use std::borrow::Cow;

use arnese_wire::json::{Kind, Object};
use arnese_wire::{Block, BlockKind, Node, Reply};

pub(crate) const PING: &str = "event: ping\ndata: {\"type\": \"ping\"}\n\n";

/// The fields that are known only at the end, and so come in `message_delta`.
const LATE_FIELDS: [&str; 4] = ["stop_reason", "stop_sequence", "stop_details", "container"];

/// The frames of one stream.
pub(crate) struct Events {
    pub(crate) opening: Vec<String>,
    pub(crate) blocks: Vec<Vec<String>>,
    pub(crate) closing: Vec<String>,
}

impl Events {
    pub(crate) fn of(reply: &Reply, delta_bytes: usize) -> Self {
        let message = reply.json().root();
        let blocks = reply.blocks().enumerate();
        Self {
            opening: vec![message_start(message), PING.into()],
            blocks: blocks.map(|(index, block)| block_events(index, block, delta_bytes)).collect(),
            closing: vec![message_delta(message), event("message_stop", |event| event)],
        }
    }
}

pub(crate) fn frame(name: &str, data: &str) -> String {
    // Line breaks in JSON are only spacing, but would end the field.
    let data: Cow<'_, str> = if data.contains(['\n', '\r']) {
        data.replace(['\n', '\r'], " ").into()
    } else {
        data.into()
    };
    ["event: ", name, "\ndata: ", &data, "\n\n"].concat()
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

fn block_events(index: usize, block: Block<'_>, delta_bytes: usize) -> Vec<String> {
    let index = index.to_string();
    let (empty, deltas) = take_apart(block, delta_bytes);
    let at = |name, key, json: Option<String>| {
        event(name, |event| event.raw("index", &index).maybe_raw(key, json))
    };
    let mut frames = vec![at("content_block_start", "content_block", Some(empty))];
    frames.extend(deltas.into_iter().map(|delta| at("content_block_delta", "delta", Some(delta))));
    frames.push(at("content_block_stop", "", None));
    frames
}

/// A block as it starts, and the deltas that complete it.
fn take_apart(block: Block<'_>, delta_bytes: usize) -> (String, Vec<String>) {
    let node = block.0;
    let emptied = |fields: &[(&str, &str)]| {
        replacing(node, |key, _| Some(fields.iter().find(|(name, _)| *name == key)?.1.into()))
    };
    let deltas = |tag, key, text: &str, size| -> Vec<String> {
        pieces(text, size).map(|piece| Object::tagged(tag).str(key, piece).finish()).collect()
    };
    let text_of = |key| node.get_str(key).unwrap_or_default();
    match block.kind() {
        BlockKind::Text if node.kind() == Kind::Object => {
            let cited = node.get("citations").into_iter().flat_map(Node::items);
            let cite = |citation: Node<'_>| {
                Object::tagged("citations_delta").raw("citation", citation.raw()).finish()
            };
            let mut all: Vec<_> = cited.map(cite).collect();
            let fields = [("text", "\"\""), ("citations", "[]")];
            let empty = emptied(if all.is_empty() { &fields[..1] } else { &fields });
            all.extend(deltas("text_delta", "text", &text_of("text"), delta_bytes));
            (empty, all)
        }
        BlockKind::Thinking if node.tag() == "thinking" => {
            let mut all = deltas("thinking_delta", "thinking", &text_of("thinking"), delta_bytes);
            all.extend(deltas("signature_delta", "signature", &text_of("signature"), usize::MAX));
            (emptied(&[("thinking", "\"\""), ("signature", "\"\"")]), all)
        }
        BlockKind::Call | BlockKind::ServerCall => {
            let input = block.input().filter(|input| !input.is_empty()).map_or("", Node::raw);
            let input =
                block.input().and_then(Block::unwrap_malformed_input).unwrap_or(input.into());
            let size = if block.toolset_name().is_some() { usize::MAX } else { delta_bytes };
            // The API opens every input with an empty piece, and sends no more for `{}`.
            let mut all = vec![Object::tagged("input_json_delta").str("partial_json", "").finish()];
            all.extend(deltas("input_json_delta", "partial_json", &input, size));
            (emptied(&[("input", "{}")]), all)
        }
        _ => (node.raw().into(), Vec::new()),
    }
}

fn pieces(mut text: &str, bytes: usize) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let piece;
        (piece, text) = text.split_at(text.ceil_char_boundary(bytes.max(1)));
        (!piece.is_empty()).then_some(piece)
    })
}
