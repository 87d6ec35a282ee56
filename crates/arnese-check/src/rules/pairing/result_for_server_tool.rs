use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "result-for-server-tool",
    summary: "A `tool_result` answers a call that the API runs itself.",
    cause: "A loop that answers every block with an `id` also answers `server_tool_use`.",
    mend: "Answer only `tool_use` blocks. `fix` keeps the result's output under a stand-in call \
        of its own.",
    evidence: "Anthropic's documentation on tool search.",
    stage: Stage::StrayResult,
    checks: &[Check::Block(BlockKind::Result, check)],
    plan: Some(super::orphan_tool_result::plan),
    ..Rule::ERROR
};

fn check(context: &Context<'_>, result: &Item<'_>, report: &mut Report<'_>) {
    if let Answer::ToServer(_) = result.answer
        && let Some(call) = context.ledger.call_of(result.answer)
    {
        report
            .add(&RULE, result.node, format!("{call} is the API's own to answer"))
            .planned(Safety::Safe);
    }
}
