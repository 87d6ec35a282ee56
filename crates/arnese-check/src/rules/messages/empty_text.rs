use crate::rules::prelude::*;
use crate::tally::Void;

pub(super) static RULE: Rule = Rule {
    name: "empty-text",
    summary: "A text block is empty.",
    cause: "The API's own replies can hold an empty text block, often ahead of a call, but it \
        does not take one back. Inside a result it is taken.",
    mend: "Leave the block out, and never put words in its place: the model copies them. `fix` \
        drops it.",
    wording: &["<part>: text content blocks must be non-empty"],
    evidence: "A published log of live calls, and many public reports.",
    stage: Stage::Empty,
    checks: &[Check::Definitions(check_system), Check::TurnEnd(check_turn)],
    ..Rule::ERROR
};

const MESSAGE: &str = "this text block is empty";

fn check_system(request: &Request<'_>, report: &mut Report<'_>) {
    for block in request.get("system").into_iter().flat_map(Node::items) {
        if block.get("text").is_some_and(|text| text.is_str("")) {
            report
                .add(&RULE, block, MESSAGE)
                .fill("system")
                .safe_fix("dropped an empty text", [Edit::remove(block)]);
        }
    }
}

fn check_turn(context: &Context<'_>, next: Option<Role>, report: &mut Report<'_>) {
    for place in super::voids(context, Void::EmptyText) {
        let finding = report.add(&RULE, place, MESSAGE).fill("messages");
        super::offer_to_drop(context, next, (place, Void::EmptyText), finding);
    }
}
