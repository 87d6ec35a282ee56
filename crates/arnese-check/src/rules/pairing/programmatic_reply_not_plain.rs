use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "programmatic-reply-not-plain",
    summary: "The turn that answers a call made from code holds more than results of text.",
    cause: "The results go to the waiting code, which can take neither a message from the user \
        nor an image. In a turn that is already past, this is a warning.",
    mend: "Send results alone, with text alone. Hold anything else until the code has finished.",
    evidence: "Anthropic's documentation on programmatic tool calling.",
    checks: &[Check::TurnEnd(check)],
    ..Rule::ERROR
};

fn check(context: &Context<'_>, next: Option<Role>, report: &mut Report<'_>) {
    let strays =
        context.ledger.turn.first_other.iter().chain(&context.tally.turn.not_text_for_code);
    for place in strays.filter(|_| context.ledger.answers_code()) {
        report
            .add(&RULE, place, "code is waiting for this turn, and takes only results of text")
            .certain_if(next.is_none());
    }
}
