use crate::rules::prelude::*;

const EMPTY: &str = "messages.<index>: system content must contain at least one block";
const BLANK: &str = "messages.<index>: system text blocks must contain non-whitespace text";

pub(super) static RULE: Rule = Rule {
    name: "system-bad-content",
    summary: "A system message is empty, or holds something other than text and tool changes.",
    cause: "Only a system message that sets `output_config` may be empty.",
    mend: "Leave out what is empty, as `fix` does. Put images and documents in a user message.",
    wording: &[
        "messages.<index>: role 'system' supports text, tool_addition, and tool_removal \
        blocks only",
        EMPTY,
        BLANK,
    ],
    evidence: "Recorded refusals.",
    stage: Stage::Empty,
    checks: &[Check::Message(check)],
    ..Rule::ERROR
};

fn check(_: &Context<'_>, message: &Entry<'_>, report: &mut Report<'_>) {
    if !super::is_placed(message) {
        return;
    }
    let index = message.place.message;
    if message.content.is_some_and(Node::is_empty) {
        report
            .add(&RULE, message.node, "this system message is empty")
            .worded(EMPTY)
            .fill(index)
            .safe_fix("dropped an empty message", [Edit::remove(message.node)]);
        return;
    }
    for block in message.items() {
        if block.text.is_some_and(Node::is_blank) {
            report
                .add(&RULE, &block.place, "this system text is empty or white space alone")
                .worded(BLANK)
                .fill(index)
                .safe_fix("dropped an empty text", [Edit::remove(block.node)]);
        } else if !matches!(block.kind, BlockKind::Text | BlockKind::Other) {
            report
                .add(
                    &RULE,
                    &block.place,
                    format!("a system message may not hold a `{}` block", block.tag),
                )
                .misplaces(&block)
                .fill(index);
        }
    }
}
