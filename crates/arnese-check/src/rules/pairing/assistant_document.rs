use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "assistant-document",
    summary: "A document stands directly in an assistant message.",
    cause: "API version 2026-10-21 refuses this; 2023-06-01 takes it. It is reported only when \
        the version is known.",
    mend: "Put the document in a user message. `fix` splits the message.",
    evidence: "Anthropic's documentation on versions.",
    checks: &[Check::Block(BlockKind::Document, check)],
    plan: Some(plan),
    ..Rule::ERROR
};

fn check(context: &Context<'_>, document: &Item<'_>, report: &mut Report<'_>) {
    if document.role == Some(Role::Assistant)
        && !document.in_result
        && context.request.has_current_version()
    {
        report
            .add(&RULE, document.node, "an assistant message may not hold a document")
            .planned(Safety::Safe);
    }
}

fn plan(planner: &mut Planner<'_>, finding: &Finding) -> Option<Fix> {
    super::block_wrong_role::split(planner, finding, |block| {
        (block.kind == BlockKind::Document).then_some(Role::User)
    })
}
