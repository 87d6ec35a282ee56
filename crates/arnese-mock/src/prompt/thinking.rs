//! What the API does with signed thinking that comes back.

use std::cell::LazyCell;

use arnese_wire::{ApiError, Binding, Block, BlockKind, Message, Model};

use super::signature::{Damaged, Signature};
use crate::{Request, wording};

pub(crate) const BINDING_BETA: &str = "thinking-binding-controls-2026-08-01";

/// What becomes of a block whose prefix has changed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum OnMismatch {
    Pass,
    Drop,
    Refuse,
}

impl OnMismatch {
    pub(super) fn of(request: &Request, model: Option<&Model>) -> Self {
        let asked = request.field("thinking").and_then(|thinking| thinking.get("block_binding"));
        let asked = asked.and_then(|binding| binding.get_str("prefix_mismatch_behavior"));
        match model.and_then(|model| model.binding) {
            Some(Binding::Unchecked) => Self::Pass,
            _ if asked.as_deref() == Some("drop_block") => Self::Drop,
            None if asked.is_none() => Self::Pass,
            // Where the API only may refuse, a test should fail.
            _ => Self::Refuse,
        }
    }
}

pub(super) fn mismatch(request: &Request, message: usize, block: usize) -> ApiError {
    let mut error = refusal(message, block, "thinking-prefix-mismatch");
    if !request.betas().any(|beta| beta == BINDING_BETA) {
        error.message += &format!(
            " That setting requires the `{BINDING_BETA}` value in the `anthropic-beta` header."
        );
    }
    error
}

/// The mock's own signature on each block of a message, if none was changed or moved.
pub(super) fn signatures(
    message: Message<'_>,
    index: usize,
) -> Result<Vec<Option<Signature>>, ApiError> {
    let read = |(place, block): (usize, Block<'_>)| {
        let signature =
            block.0.get_str("signature").map_or(Ok(None), |text| Signature::read(&text));
        signature.map_err(|Damaged| refusal(index, place, "bad-signature"))
    };
    let signatures = message.blocks().enumerate().map(read).collect::<Result<Vec<_>, _>>()?;
    let at = |place: Option<usize>| *signatures.get(place?)?;
    // A paused turn and its continuation are two replies that may share a message.
    let may_be_resumed =
        LazyCell::new(|| message.blocks().any(|block| block.kind() == BlockKind::ServerCall));
    let mut last: Option<Signature> = None;
    for (place, own) in signatures.iter().enumerate() {
        let Some(own) = own else { continue };
        let is_next = |one: &Signature, next: &Signature| next.prefix.thinking == one.id();
        let is_whole_run = (own.before == 0
            || at(place.checked_sub(1)).is_some_and(|one| is_next(&one, own)))
            && (own.after == 0 || at(Some(place + 1)).is_some_and(|next| is_next(own, &next)));
        let is_intruder = last.is_some_and(|last| {
            last.id() == own.id() || last.reply != own.reply && !*may_be_resumed
        });
        if !is_whole_run || is_intruder {
            return Err(refusal(index, place, "thinking-modified"));
        }
        last = Some(*own);
    }
    Ok(signatures)
}

fn refusal(message: usize, block: usize, rule: &str) -> ApiError {
    wording::refusal(rule, &[("<block>", format!("messages.{message}.content.{block}"))])
}
