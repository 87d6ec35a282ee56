use crate::request::tools_of;
use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "async-without-wait",
    summary: "The history holds a running result, but the `wait` tool is not declared.",
    cause: "The `wait` tool turns async tools on. It must stay for as long as any running or late \
        result is in the history, even after every call has ended.",
    mend: "Add `{\"type\": \"wait_20261101\", \"name\": \"wait\"}` to `tools`, and answer its \
        calls. `fix --unsafe` adds it.",
    evidence: "The official SDKs' source.",
    checks: &[Check::Block(BlockKind::Result, check)],
    plan: Some(plan),
    ..Rule::ERROR
};

fn check(context: &Context<'_>, result: &Item<'_>, report: &mut Report<'_>) {
    if result.is_running()
        && !context.tally.has_running_result
        && !context.request.catalogue.has_wait
        && context.lacks_tool("wait")
    {
        let message =
            format!("call `{}` is left running, but `tools` has no `wait` tool", result.id());
        report.add(&RULE, result.node, message).planned(Safety::Unsafe);
    }
}

fn plan(planner: &mut Planner<'_>, _: &Finding) -> Option<Fix> {
    let wait = Object::tagged("wait_20261101").str("name", "wait").finish();
    Some(Fix::new("declared the `wait` tool", [Edit::push(tools_of(planner.root)?, wait)]))
}
