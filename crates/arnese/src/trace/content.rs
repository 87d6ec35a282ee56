//! Messages in the conventions' form: a role and a list of parts.

use std::borrow::Cow;

use arnese_wire::json::{self, Object};
use arnese_wire::{Block, BlockKind, Json, Message, Node, Reply, Role};

use crate::Request;

/// Collectors refuse a whole batch of spans when it is too large.
const MAX_TEXT_BYTES: usize = 16 * 1024;

pub(super) fn system(request: &Request) -> String {
    parts(request.prefix().root().get("system").into_iter().flat_map(Block::all))
}

/// The messages since the last reply. Earlier spans hold the rest, and repeating it would make a
/// trace grow with the square of its turns.
pub(super) fn new_messages(request: &Request) -> String {
    let messages = request.messages().rev().filter_map(|it| Json::parse(it.clone()).ok());
    let new: Vec<_> =
        messages.take_while(|it| Message(it.root()).role() != Some(Role::Assistant)).collect();
    json::array(new.iter().rev().map(|it| message(Message(it.root())).finish()))
}

pub(super) fn reply(reply: &Reply) -> String {
    let message = message(Message(reply.json().root()));
    json::array([message.str("finish_reason", reply.stop_reason().as_str()).finish()])
}

/// JSON, which for a long input is a string that holds its start.
pub(super) fn input(input: Node<'_>) -> String {
    match clip(input.raw()) {
        Cow::Borrowed(whole) => whole.to_owned(),
        Cow::Owned(start) => json::quote(&start),
    }
}

pub(super) fn clip(text: &str) -> Cow<'_, str> {
    match text.floor_char_boundary(MAX_TEXT_BYTES) {
        end if end == text.len() => text.into(),
        end => format!("{}… [{} more bytes]", &text[..end], text.len() - end).into(),
    }
}

fn message(message: Message<'_>) -> Object {
    Object::new()
        .maybe_str("role", message.role().map(Role::as_str))
        .raw("parts", parts(message.blocks()))
}

fn parts<'a>(blocks: impl Iterator<Item = Block<'a>>) -> String {
    json::array(blocks.map(|block| part(block).finish()))
}

/// Media and the like show as their type alone.
fn part(block: Block<'_>) -> Object {
    let with_text = |tag, text: Option<Cow<'_, str>>| {
        Object::tagged(tag).str("content", clip(&text.unwrap_or_default()))
    };
    match block.kind() {
        BlockKind::Text => with_text("text", block.text()),
        BlockKind::Thinking => with_text("reasoning", block.0.get_str("thinking")),
        BlockKind::Call | BlockKind::ServerCall => Object::tagged("tool_call")
            .maybe_str("id", block.call_id())
            .maybe_str("name", block.name())
            .maybe_raw("arguments", block.input().map(input)),
        BlockKind::Result => Object::tagged("tool_call_response")
            .maybe_str("id", block.call_id())
            .raw("response", parts(block.content())),
        _ => Object::tagged(&block.0.tag()),
    }
}
