//! Cache markers that the Claude API does without.

use arnese::Request;
use arnese::wire::json::{self, Kind, Object};
use arnese::wire::{Block, BlockKind, Json, Message, Node, Role};
use memchr::memmem;

const MARKER: &str = "cache_control";
const MAX_MARKERS: usize = 4;
/// How many blocks a marker looks through for an earlier entry, its own included.
const LOOKBACK: usize = 20;

/// Does what the top-level marker means, for an API that refuses it: marks the last block that can
/// be marked.
pub(crate) fn move_marker_to_last_block(request: Request) -> Request {
    let Some(marker) = top_level_marker(&request) else { return request };
    let end = request.messages().count();
    mark_last_before(request.with_parameter(MARKER, None), end, &marker)
}

/// Marks where the previous request ended, if the last marker can't see that far back. The Claude
/// API counts a batch of calls or results as one block. Nothing says that the clouds do, and then
/// ten calls in one turn would lose the whole cached history.
pub(crate) fn bridge_long_turn(request: Request) -> Request {
    let Some(marker) = top_level_marker(&request) else { return request };
    let mut new_blocks = 0;
    let last_reply = last_first(&request, request.messages().count()).find(|(_, message)| {
        new_blocks += Message(message.root()).blocks().count();
        Message(message.root()).role() == Some(Role::Assistant)
    });
    match last_reply {
        Some((index, _)) if new_blocks >= LOOKBACK && has_room(&request) => {
            mark_last_before(request, index, &marker)
        }
        _ => request,
    }
}

fn top_level_marker(request: &Request) -> Option<String> {
    marker_of(request.parameters()).map(|marker| marker.raw().to_owned())
}

fn marker_of(object: Node<'_>) -> Option<Node<'_>> {
    object.get(MARKER).filter(|marker| !marker.is_null())
}

/// Whoever marks messages themselves has taken charge of the markers' number and order.
fn has_room(request: &Request) -> bool {
    let (prefix, key) = (request.prefix(), json::quote(MARKER));
    let entries = prefix.root().entries().flat_map(|(_, list)| list.items());
    entries.filter_map(marker_of).count() + 2 <= MAX_MARKERS
        && request.messages().all(|text| memmem::find(text, key.as_bytes()).is_none())
}

fn last_first(request: &Request, end: usize) -> impl Iterator<Item = (usize, Json)> {
    let messages = (0..request.messages().count()).rev().zip(request.messages().rev());
    let messages = messages.skip_while(move |(index, _)| *index >= end);
    messages.filter_map(|(index, text)| Some((index, Json::parse(text.clone()).ok()?)))
}

fn mark_last_before(request: Request, end: usize, marker: &str) -> Request {
    let found = last_first(&request, end)
        .find_map(|(index, message)| Some((index, marked(&message, marker)?)));
    found.into_iter().fold(request, |request, (index, json)| request.with_message(index, json))
}

/// The message with its last markable block marked, and every other byte as it was.
fn marked(message: &Json, marker: &str) -> Option<String> {
    // A system message that lasts for one turn takes no marker.
    if message.root().get_str("clear_at").is_some() {
        return None;
    }
    let Block(block) = Message(message.root()).blocks().filter(is_markable).last()?;
    let replacement = if block.kind() == Kind::String {
        json::array([Object::tagged("text").raw("text", block.raw()).raw(MARKER, marker).finish()])
    } else {
        let marker = marker_of(block).map_or(marker, Node::raw);
        Object::without(block, &[MARKER]).raw(MARKER, marker).finish()
    };
    let (text, span) = (message.as_str(), block.span());
    Some([&text[..span.start], &replacement, &text[span.end..]].concat())
}

fn is_markable(block: &Block<'_>) -> bool {
    match block.kind() {
        BlockKind::Text => block.text_node().is_some_and(|text| !text.is_empty()),
        BlockKind::Thinking | BlockKind::Fallback | BlockKind::Other => false,
        _ => true,
    }
}
