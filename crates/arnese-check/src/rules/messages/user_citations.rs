use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "user-citations",
    summary: "A user's text block has citations.",
    cause: "An assistant's text was copied into a user message with its `citations`. API version \
        2026-10-21 refuses this, so it is reported only when the version is known.",
    mend: "Leave out `citations`. `fix --unsafe` does.",
    evidence: "Anthropic's documentation on versions.",
    checks: &[Check::Block(BlockKind::Text, check)],
    ..Rule::ERROR
};

fn check(context: &Context<'_>, block: &Item<'_>, report: &mut Report<'_>) {
    if block.role == Some(Role::User)
        && !block.in_result
        && context.request.has_current_version()
        && let Some(citations) =
            block.node.get("citations").filter(|it| it.items().next().is_some())
    {
        report
            .add(&RULE, citations, "user text may not have citations")
            .unsafe_fix("removed the citations", [Edit::remove(citations)]);
    }
}
