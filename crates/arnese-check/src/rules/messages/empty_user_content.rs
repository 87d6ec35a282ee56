use crate::rules::prelude::*;
use crate::tally::Void;

pub(super) static RULE: Rule = Rule {
    name: "empty-user-content",
    summary: "A user message's content is `\"\"` or `[]`.",
    cause: "The user sent nothing, or a filter removed every block.",
    mend: "Leave the message out. `fix` does, unless it is the whole last turn: then the model \
        would have nothing to answer, and only `--unsafe` puts \"Continue.\" there.",
    wording: &[
        "<path>: user messages must have non-empty content",
        "<path>: all messages must have non-empty content except for the optional final assistant \
         message",
    ],
    evidence: "A published log of live calls.",
    stage: Stage::Empty,
    checks: &[Check::TurnEnd(check)],
    ..Rule::ERROR
};

fn check(context: &Context<'_>, next: Option<Role>, report: &mut Report<'_>) {
    for place in super::voids(context, Void::Message)
        .filter(|_| context.ledger.turn.role == Some(Role::User))
    {
        let finding = report.add(&RULE, place, "this user message is empty");
        super::offer_to_drop(context, next, (place, Void::Message), finding);
    }
}
