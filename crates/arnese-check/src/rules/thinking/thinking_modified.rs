use crate::rules::prelude::*;
use crate::tally::fingerprint;
pub(super) static RULE: Rule = Rule {
    name: "thinking-modified",
    summary: "The thinking blocks of a reply are not as the API sent them.",
    cause: "They were reordered, repeated or partly dropped, or two replies were merged into one \
        message. Storing thinking, text and calls in separate lists does this, and so does \
        filtering out blocks with empty text. Offline, only a repeated block can be seen.",
    mend: "Store and resend each reply's `content` as it came. If the original is lost, remove \
        all of that message's thinking. `fix` drops a repeated block.",
    wording: &[
        "<block>: `thinking` or `redacted_thinking` blocks in the latest assistant message \
        cannot be modified. These blocks must remain as they were in the original response.",
    ],
    evidence: "Anthropic's documentation on errors, and a published log of live calls.",
    checks: &[Check::Block(BlockKind::Thinking, check)],
    ..Rule::UNSEEN
};

fn check(context: &Context<'_>, block: &Item<'_>, report: &mut Report<'_>) {
    let earlier = &context.tally.turn.thoughts;
    if !earlier.is_empty() && fingerprint(block).is_some_and(|own| earlier.contains(&own)) {
        report
            .add(&RULE, block.node, "this thinking is already in its turn")
            .certain_if(context.request.is_for_claude())
            .safe_fix("dropped a copy of a thinking block", [Edit::remove(block.node)]);
    }
}
