use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "async-not-custom",
    summary: "A call is left running, but its tool is not a custom one that the request defines.",
    cause: "Only your own tools, called directly by the model, can answer later. A toolset's \
        member, a tool of Anthropic's, a call from code or a tool since removed cannot.",
    mend: "Wait for the call and send one final result, or declare the tool again. `fix --unsafe` \
        makes the first result final.",
    wording: &["<block>: a `tool_result` can set `status: \"running\"`, or follow an earlier \
        result of the same call, only when the call's tool is a custom tool that the request \
        defines."],
    evidence: "Anthropic's documentation on errors of async tools.",
    checks: &[Check::Block(BlockKind::Result, check)],
    ..Rule::ERROR
};

fn check(context: &Context<'_>, result: &Item<'_>, report: &mut Report<'_>) {
    let Some(status) = result.status.filter(|_| result.is_running()) else { return };
    if let Answer::First(_) = result.answer
        && let Some(call) = context.ledger.call_of(result.answer)
        && (call.toolset_name().is_some()
            || call.is_from_code()
            || context.lacks_tool(call.name())
            || context.request.catalogue.get(call.name()).is_some_and(|tool| !tool.is_custom))
    {
        report.add(&RULE, result.node, format!("{call} cannot be left running")).unsafe_fix(
            format!("made the first result of `{}` final", call.id()),
            [Edit::remove(status)],
        );
    }
}
