use crate::rules::messages::ask_to_continue;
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
    plan: Some(plan),
    ..Rule::ERROR
};

fn check(context: &Context<'_>, next: Option<Role>, report: &mut Report<'_>) {
    // The repair of an open call makes a user turn too.
    let has_user_turn = || next.is_some() || context.ledger.open_calls().next().is_some();
    for place in &context.tally.turn.system_after_assistant {
        report
            .add(&RULE, place, "this system message follows an assistant message")
            .planned(if has_user_turn() { Safety::Safe } else { Safety::Unsafe });
    }
}

fn plan(planner: &mut Planner<'_>, finding: &Finding) -> Option<Fix> {
    match finding.fix? {
        Safety::Safe => super::move_after_user_turn(planner, finding),
        Safety::Unsafe => planner.is_first(0).then(|| ask_to_continue(planner, finding))?,
    }
}
