use crate::Call;
use crate::rules::prelude::*;

pub(super) const WORDING: &str = "<message>: `tool_use` ids were found without `tool_result` blocks \
    immediately after: <ids>. Each `tool_use` block must have a corresponding `tool_result` block in \
    the next message.";

pub(super) static RULE: Rule = Rule {
    name: "missing-tool-result",
    summary: "A call has no result in the next user turn.",
    cause: "Every `tool_use` must be answered at once. A cancelled or crashed tool, or a loop that \
        answers only the first of several calls, leaves one open, and each later request is refused.",
    mend: "Answer every call, with `is_error` if it did not finish. `fix` moves the real result in \
        if the request holds it elsewhere, and otherwise adds one that says none was recorded.",
    wording: &[WORDING],
    fragments: &["due to tool use concurrency issues"],
    evidence: "A published log of live calls, and many public reports.",
    checks: &[Check::TurnEnd(check)],
    plan: Some(plan),
    ..Rule::ERROR
};

const NOT_RECORDED: &str = "No result was recorded for this call. Whether it ran is unknown.";

fn check(context: &Context<'_>, next: Option<Role>, report: &mut Report<'_>) {
    if next == Some(Role::User) {
        return;
    }
    for (index, call) in context.ledger.open_calls().enumerate() {
        let finding = report
            .add(&RULE, call.place(), format!("{call} has no result in the next user turn"))
            .lacks(Half::Result, call.id())
            .planned(Safety::Safe);
        // The API answers with the first, and lists them all there.
        match index {
            0 => finding.fill(Vec::from_iter(context.ledger.open_calls().map(Call::id)).join(", ")),
            _ => finding.fill(call.id()),
        };
    }
}

fn plan(planner: &mut Planner<'_>, finding: &Finding) -> Option<Fix> {
    let index = planner.block_of(finding)?;
    let call = planner.items[index];
    let id = call.id();
    if let Some(stray) = planner.take_stray(index) {
        let added = planner.add_result(index, planner.items[stray].node.raw().to_owned())?;
        let edits = [added, planner.remove_result(stray)];
        return Some(Fix::new(format!("moved the result of `{id}` to its call"), edits));
    }
    let result = Object::tagged("tool_result")
        .raw("tool_use_id", call.id.filter(|id| id.kind() == Kind::String)?.raw())
        .maybe_str("toolset_name", Block(call.node).toolset_name())
        .str("content", NOT_RECORDED)
        .raw("is_error", "true");
    let edit = planner.add_result(index, result.finish())?;
    Some(Fix::new(
        format!("answered `{id}` with an error saying that no result was recorded"),
        [edit],
    ))
}
