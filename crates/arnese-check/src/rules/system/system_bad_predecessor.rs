use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "system-bad-predecessor",
    summary: "A system message follows an assistant message.",
    cause: "It may follow only a user turn, or an assistant turn that ends in a server tool's \
        result. It never goes between a call and its result.",
    mend: "Hold it until after the next user turn. `fix` moves it there. If there is none, \
        `--unsafe` adds \"Continue.\"",
    wording: &["<path>: role 'system' must follow a 'user' message or an 'assistant' message \
        ending in a server tool result; the directive-only form (content: [] with output_config) \
        is accepted at any position"],
    evidence: "Recorded refusals, and Anthropic's documentation on system messages.",
    stage: Stage::SystemPlacement,
    checks: &[Check::TurnEnd(check)],
    plan: Some(super::move_after_user_turn),
    ..Rule::ERROR
};

fn check(context: &Context<'_>, next: Option<Role>, report: &mut Report<'_>) {
    if context.ledger.turn.role.is_some() {
        for place in &context.tally.turn.early_system {
            report
                .add(&RULE, place, "this system message follows an assistant message")
                .planned(super::safety_of_moving(context, next));
        }
    }
}
