use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "thinking-last",
    summary: "An assistant turn ends with thinking.",
    cause: "The reply was cut or cancelled before it said anything, or the calls after its \
        thinking were removed.",
    mend: "Leave that thinking out. `fix` does.",
    wording: &["<message>: The final block in an assistant message cannot be `thinking`."],
    evidence: "Public reports.",
    checks: &[Check::TurnEnd(check)],
    ..Rule::ERROR
};

fn check(context: &Context<'_>, next: Option<Role>, report: &mut Report<'_>) {
    let trailing = &context.tally.turn.trailing_thinking;
    if let Some(last) = trailing.last()
        && context.ledger.turn.role == Some(Role::Assistant)
        && (next.is_some() || context.request.get_in("resumption", "token").is_none())
    {
        report
            .add(&RULE, last, "this thinking ends its turn")
            .safe_fix("dropped thinking that ended a turn", trailing.iter().map(Edit::remove));
    }
}
