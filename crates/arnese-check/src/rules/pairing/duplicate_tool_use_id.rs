use crate::rules::prelude::*;

const SERVER: &str = "<block>: `server_tool_use` ids must be unique per assistant turn";

pub(super) static RULE: Rule = Rule {
    name: "duplicate-tool-use-id",
    summary: "Two calls have the same id.",
    cause: "A reply was stored twice, or ids were made up by a counter that starts again. Within one \
        turn this is refused. Across turns the API has both refused and taken it, so that is a warning.",
    mend: "Give each call an id of its own. `fix` drops an exact copy that has no result of its \
        own, and otherwise renames the later call together with its result.",
    wording: &["<block>: `tool_use` ids must be unique", SERVER],
    evidence: "Public reports.",
    checks: &[Check::Block(BlockKind::Call, check), Check::Block(BlockKind::ServerCall, check)],
    plan: Some(plan),
    ..Rule::ERROR
};

fn check(context: &Context<'_>, call: &Item<'_>, report: &mut Report<'_>) {
    if call.role == Some(Role::Assistant)
        && call.id.is_some()
        && let Some(first) = context.ledger.call(&call.id())
    {
        let finding = report
            .add(&RULE, call.node, format!("{first} at {} has the same id", first.place().path()))
            .certain_if(first.turn() == context.ledger.turn.number)
            .planned(Safety::Safe);
        if call.kind == BlockKind::ServerCall {
            finding.worded(SERVER);
        }
    }
}

fn plan(planner: &mut Planner<'_>, finding: &Finding) -> Option<Fix> {
    let index = planner.block_of(finding)?;
    let fresh = planner.fresh_id(index);
    let (call, (first, result)) = (&planner.items[index], planner.twin(index)?);
    let id = call.id();
    Some(if result.is_none() && first.node.same_value(call.node) {
        Fix::new(format!("dropped an exact copy of call `{id}`"), [Edit::remove(call.node)])
    } else {
        let ids = [call.id, result.and_then(|result| result.id)].into_iter().flatten();
        let edits = ids.map(|id| Edit::replace(id, quote(&fresh)));
        Fix::new(format!("renamed a second call `{id}` to `{fresh}`"), edits)
    })
}
