//! Images and PDFs in results, which pile up until the API refuses every request.

use arnese_check::Finding;
use arnese_wire::json::{self, Object};
use arnese_wire::{Block, BlockKind, Json, Message};

use super::rewrite::edit_blocks;
use super::{Conversation, Snapshot};
use crate::raw;

/// The lowest limits of any model or platform, less some room.
const MAX_COUNT: usize = 100;
const MAX_BYTES: usize = 30_000_000;
const MAX_LARGE_IMAGES: usize = 20;
/// Well under any limit, so that edits stay rare.
const KEPT: usize = MAX_LARGE_IMAGES / 2;

impl Conversation {
    pub(super) fn has_too_much_media(&self, errors: &[Finding]) -> bool {
        self.result_media > MAX_COUNT
            || self.result_media > 0 && self.message_bytes > MAX_BYTES
            || errors
                .iter()
                .any(|error| matches!(error.rule.name, "too-many-media" | "image-too-large"))
    }

    /// Replaces the media of all but the latest results with a note.
    pub(super) fn shed_media(&mut self) -> Option<String> {
        let (mut count, mut bytes, mut shed) = (0, 0, 0);
        let mut messages = self.state.messages.clone();
        for message in messages.iter_mut().rev() {
            let (own, is_latest) = (in_results(message).count(), count == 0);
            count += own;
            bytes += in_results(message).map(|part| part.0.raw().len()).sum::<usize>();
            let fits = count <= KEPT && bytes <= MAX_BYTES / 2;
            let kept = if is_latest || fits { MAX_LARGE_IMAGES } else { 0 };
            shed += own.saturating_sub(kept);
            *message = with_media_cut_to(
                kept,
                message,
                "[An image or PDF was removed to stay within the API's limits.]",
            );
        }
        let reason = format!("{shed} images or PDFs were removed to stay within the API's limits");
        (shed > 0).then(|| {
            self.rewrite(&reason, Snapshot { messages, ..self.state.clone() });
            reason
        })
    }

    /// Replaces the media that the API has not accepted yet, and tells whether there was any.
    pub(crate) fn shed_unread_media(&mut self) -> bool {
        let mut messages = self.state.messages.clone();
        for message in &mut messages[self.unanswered_from()..] {
            *message = with_media_cut_to(
                0,
                message,
                "[An image or PDF was removed: the API could not read it, or one beside it.]",
            );
        }
        let changed = messages != self.state.messages;
        if changed {
            self.rewrite(
                "media that the API could not read was removed",
                Snapshot { messages, ..self.state.clone() },
            );
        }
        changed
    }
}

/// The media that tools gave. Attachments are the user's, and are never dropped.
pub(super) fn in_results(message: &Json) -> impl Iterator<Item = Block<'_>> {
    Message(message.root())
        .blocks()
        .filter(is_from_a_tool)
        .flat_map(Block::content)
        .filter(is_media)
}

fn is_from_a_tool(block: &Block<'_>) -> bool {
    block.kind() == BlockKind::Result && !block.is_stand_in()
}

fn is_media(part: &Block<'_>) -> bool {
    matches!(part.kind(), BlockKind::Image | BlockKind::Document)
        && part.0.get("source").is_some_and(|source| source.tag() == "base64")
}

fn with_media_cut_to(kept: usize, message: &Json, note: &str) -> Json {
    let (note, mut room) = (raw::text_block(note), 0..kept);
    edit_blocks(message, |block| {
        let media = block.content().filter(is_media).count();
        if !is_from_a_tool(&block) || media == 0 || room.nth(media - 1).is_some() {
            return Some(block.0.raw().into());
        }
        let parts = block.content().map(|part| if is_media(&part) { &note } else { part.0.raw() });
        Some(
            Object::without(block.0, &["content"])
                .raw("content", json::array(parts))
                .finish()
                .into(),
        )
    })
}
