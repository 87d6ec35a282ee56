use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "result-not-first",
    summary: "Something else comes before a result in its turn.",
    cause: "The API reads results only from the start of a user turn. Text or an image ahead of \
        them, even in an earlier message of that turn, makes the calls look unanswered.",
    mend: "Put all results first and anything else after them. `fix` moves them.",
    wording: &[
        super::missing_tool_result::WORDING,
        "<message>: Did not find <n> `tool_result` block(s) at the beginning of this message. Messages \
         following `tool_use` blocks must begin with a matching number of `tool_result` blocks.",
    ],
    evidence: "Anthropic's documentation on handling tool calls, and a published log of live calls.",
    checks: &[Check::Block(BlockKind::Result, check)],
    plan: Some(plan),
    ..Rule::ERROR
};

fn check(context: &Context<'_>, result: &Item<'_>, report: &mut Report<'_>) {
    if let Some(other) = &context.ledger.turn.first_other
        && let Answer::First(_) = result.answer
        && let Some(call) = context.ledger.call_of(result.answer)
    {
        report
            .add(&RULE, result.node, format!("the result of {call} comes after {}", other.path()))
            .located(call.place())
            .fill(call.id())
            .planned(Safety::Safe);
    }
}

fn plan(planner: &mut Planner<'_>, finding: &Finding) -> Option<Fix> {
    let result = planner.block_of(finding)?;
    let id = planner.items[result].id();
    let edits = planner.move_to_front(result)?;
    Some(Fix::new(format!("moved the result of `{id}` to the front of its turn"), edits))
}
