use crate::rules::prelude::*;
use crate::tally::Void;

pub(super) static RULE: Rule = Rule {
    name: "blank-text",
    summary: "A text is white space alone.",
    cause: "A space was sent to stand in for nothing. The API takes such a block only from the \
        assistant, beside other blocks.",
    mend: "Leave it out. `fix` does, unless it is the whole last user turn: then only `--unsafe` \
        puts \"Continue.\" there.",
    wording: &["<part>: text content blocks must contain non-whitespace text"],
    evidence: "A published log of live calls.",
    stage: Stage::Empty,
    checks: &[Check::Definitions(check_system), Check::TurnEnd(check_turn)],
    ..Rule::ERROR
};

const MESSAGE: &str = "this text is white space alone";

fn check_system(request: &Request<'_>, report: &mut Report<'_>) {
    for block in request.get("system").into_iter().flat_map(Block::all) {
        if block.text_node().is_some_and(|text| text.is_blank() && !text.is_empty()) {
            report
                .add(&RULE, block.0, MESSAGE)
                .fill("system")
                .safe_fix("dropped an empty text", [Edit::remove(block.0)]);
        }
    }
}

fn check_turn(context: &Context<'_>, next: Option<Role>, report: &mut Report<'_>) {
    if context.ledger.turn.role == Some(Role::Assistant) && context.tally.turn.has_content {
        return;
    }
    for place in super::voids(context, Void::BlankText) {
        let finding = report.add(&RULE, place, MESSAGE).fill("messages");
        super::offer_to_drop(context, next, (place, Void::BlankText), finding);
    }
}
