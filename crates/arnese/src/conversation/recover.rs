//! Ways on for a conversation that would otherwise be refused for ever.

use std::collections::HashMap;

use arnese_check::Finding;
use arnese_wire::json::Object;
use arnese_wire::{Block, BlockKind, Json, Message, Role};

use super::rewrite::edit_blocks;
use super::{Conversation, Snapshot};
use crate::raw;

/// Smaller blocks are no cause of an overflow.
const LARGE_BYTES: usize = 10_000;

impl Conversation {
    /// Where the messages begin that the model has not answered.
    pub(super) fn unanswered_from(&self) -> usize {
        let is_reply = |message: Message<'_>| {
            message.role() == Some(Role::Assistant) && !message.blocks().any(Block::is_stand_in)
        };
        self.messages().rposition(is_reply).map_or(0, |last| last + 1)
    }

    /// Takes back a new prompt or attachment that outweighs all the rest, since trimming the rest
    /// would not make it fit. Tells whether there was one.
    pub(crate) fn withdraw_oversized(&mut self) -> bool {
        const NOTE: &str = "[This was removed: it is too large for the context window.]";
        let (mut messages, mut bytes) = (self.state.messages.clone(), 0);
        for message in &mut messages[self.unanswered_from()..] {
            *message = edit_blocks(message, |block| {
                let (size, is_result) = (block.0.raw().len(), block.kind() == BlockKind::Result);
                if size < LARGE_BYTES || is_result && !block.is_stand_in() {
                    return Some(block.0.raw().into());
                }
                bytes += size;
                let result =
                    || Object::without(block.0, &["content"]).str("content", NOTE).finish();
                Some(if is_result { result() } else { raw::text_block(NOTE) }.into())
            });
        }
        let is_the_cause = bytes > self.message_bytes / 2;
        if is_the_cause {
            self.rewrite(
                "an oversized prompt or attachment was removed",
                Snapshot { messages, ..self.state.clone() },
            );
        }
        is_the_cause
    }

    /// Forgets a container that the API no longer has, and tells whether there was one.
    pub(crate) fn forget_container(&mut self) -> bool {
        let can_start_anew = self.state.container.is_some() && !self.ledger.has_open_server_call();
        if can_start_anew {
            self.rewrite(
                "its container has expired",
                Snapshot { container: None, ..self.state.clone() },
            );
        }
        can_start_anew
    }

    /// Respells what a newer model took and this one refuses: system messages become user text,
    /// and a late result takes the place of its "running" one.
    pub(super) fn respell_for_older_model(&mut self, errors: &[Finding]) -> Option<String> {
        errors.first()?;
        let broken = |rule| errors.iter().any(|error| error.rule.name == rule);
        let mut messages = self.state.messages.clone();
        if broken("system-unsupported") {
            messages.iter_mut().for_each(as_user_text);
        }
        if broken("async-without-wait") {
            messages = without_late_results(&messages);
        }
        let reason =
            "the history was respelled for a model that takes no system messages or late results";
        (messages != self.state.messages).then(|| {
            self.rewrite(reason, Snapshot { messages, ..self.state.clone() });
            reason.to_owned()
        })
    }
}

fn as_user_text(message: &mut Json) {
    let view = Message(message.root());
    if view.role() == Some(Role::System) {
        let words = view.blocks().map(|block| block.text().unwrap_or(block.0.raw().into()));
        *message =
            raw::message(Role::User, words.map(|words| super::queue::from_the_operator(&words)));
    }
}

fn without_late_results(messages: &[Json]) -> Vec<Json> {
    let blocks = messages.iter().flat_map(|message| Message(message.root()).blocks());
    let results = blocks.filter(|block| block.kind() == BlockKind::Result);
    let mut last: HashMap<_, _> =
        results.map(|result| (result.call_id(), result.0.raw())).collect();
    let fold = |message| {
        let folded = edit_blocks(message, |block| match block.kind() {
            BlockKind::Result => last.remove(&block.call_id()).map(Into::into),
            _ => Some(block.0.raw().into()),
        });
        match Message(folded.root()).blocks().next() {
            None if folded != *message => {
                raw::message(Role::User, [raw::text_block("[A background call has finished.]")])
            }
            _ => folded.clone(),
        }
    };
    messages.iter().map(fold).collect()
}
