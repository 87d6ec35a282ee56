//! Recovery from thinking that is bound to a prefix which the client has since changed.
//!
//! No request shows that fault, so the proxy learns it from one refusal. It then knows the
//! conversation by the signatures of its thinking blocks, which outlast any edit of the prefix.

use std::hash::{BuildHasher, RandomState};
use std::num::NonZero;
use std::sync::Mutex;

use arnese_wire::json::{self, Object};
use arnese_wire::{Json, Node};
use lru::LruCache;

use crate::splice::splice;
use crate::{Violation, lock};

pub(crate) const RULE: &str = "thinking-prefix-mismatch";
const BETA: &str = "thinking-binding-controls-2026-08-01";
const REMEMBERED: NonZero<usize> = NonZero::new(65_536).unwrap();

/// The thinking blocks of conversations that were refused.
pub(crate) struct Unbound {
    blocks: Mutex<LruCache<u64, ()>>,
    hasher: RandomState,
}

/// A request that its stale thinking no longer stops.
pub(crate) struct Recovery {
    pub json: Json,
    /// A beta that must go with it.
    pub beta: Option<&'static str>,
    pub fault: Violation,
}

impl Unbound {
    pub(crate) fn new() -> Self {
        Self { blocks: Mutex::new(LruCache::sparse(REMEMBERED)), hasher: RandomState::new() }
    }

    /// The request to send in place of one that was refused. Its conversation is remembered.
    pub(crate) fn recover(&self, json: &Json) -> Option<Recovery> {
        let newest = blocks(json).last().filter(|_| !has_chosen(json))?;
        self.remember(json);
        ask_to_drop(json).or_else(|| strip(json, newest.span().end))
    }

    fn remember(&self, json: &Json) {
        // The newest is the last to be trimmed away, and the oldest survives a rewind.
        for block in blocks(json).next().into_iter().chain(blocks(json).last()) {
            lock(&self.blocks).put(self.key(block), ());
        }
    }

    /// The request to send in place of a later turn of a conversation that was refused.
    pub(crate) fn forestall(&self, json: &Json) -> Option<Recovery> {
        if lock(&self.blocks).is_empty() || has_chosen(json) {
            return None;
        }
        let is_stale = |block: &Node<'_>| lock(&self.blocks).get(&self.key(*block)).is_some();
        let newest_stale = blocks(json).filter(is_stale).last()?;
        // Thinking made after a strip is bound to the stripped history, so it stays.
        let dropping = ask_to_drop(json).inspect(|_| self.remember(json));
        dropping.or_else(|| strip(json, newest_stale.span().end))
    }

    fn key(&self, block: Node<'_>) -> u64 {
        self.hasher.hash_one(block.get_str("signature").or_else(|| block.get_str("data")))
    }
}

/// Whether the client has said what a mismatch should do.
fn has_chosen(json: &Json) -> bool {
    let binding = json.root().get("thinking").and_then(|thinking| thinking.get("block_binding"));
    binding.and_then(|binding| binding.get_str("prefix_mismatch_behavior")).is_some()
}

/// Has the API drop just the blocks that no longer fit, however often the prefix changes.
///
/// The setting is refused with thinking off, and a thread's later requests would have to repeat it.
fn ask_to_drop(json: &Json) -> Option<Recovery> {
    let root = json.root();
    let thinking = root.get("thinking").filter(|thinking| !thinking.is_null());
    let is_on = thinking.is_none_or(|on| matches!(&*on.tag(), "adaptive" | "enabled"));
    if !is_on || root.get("thread").is_some_and(|thread| !thread.is_null()) {
        return None;
    }
    // The models that bind thinking to its prefix think adaptively unless told otherwise.
    let setting = thinking
        .map_or_else(|| Object::tagged("adaptive"), |on| Object::without(on, &["block_binding"]))
        .raw("block_binding", r#"{"prefix_mismatch_behavior":"drop_block"}"#);
    let text = Object::without(root, &["thinking"]).raw("thinking", setting.finish()).finish();
    let fault =
        Violation::new(RULE, "thinking", "asked the API to drop thinking that no longer fits");
    Some(Recovery { json: Json::parse(text).ok()?, beta: Some(BETA), fault })
}

/// Removes the thinking that lies before the offset `end`.
fn strip(json: &Json, end: usize) -> Option<Recovery> {
    let is_stale = |block: &Node<'_>| is_thinking(block) && block.span().end <= end;
    let edits = contents(json).filter(|content| content.items().any(|block| is_stale(&block))).map(
        |content| {
            let kept = content.items().filter(|block| !is_stale(block)).map(Node::raw);
            (content.span(), json::array(kept))
        },
    );
    let stripped = Json::parse(splice(json.as_str(), edits)).ok()?;
    let mut fault = Violation::new(RULE, "messages", "removed thinking that no longer fits");
    fault.count = blocks(json).filter(is_stale).count();
    Some(Recovery { json: stripped, beta: None, fault })
}

fn contents(json: &Json) -> impl Iterator<Item = Node<'_>> {
    let messages = json.root().get("messages").into_iter().flat_map(Node::items);
    messages.filter_map(|message| message.get("content"))
}

fn blocks(json: &Json) -> impl Iterator<Item = Node<'_>> {
    contents(json).flat_map(Node::items).filter(is_thinking)
}

fn is_thinking(block: &Node<'_>) -> bool {
    matches!(&*block.tag(), "thinking" | "redacted_thinking")
}
