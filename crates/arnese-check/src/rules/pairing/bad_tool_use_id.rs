use crate::rules::prelude::*;
use crate::rules::{is_name_byte, to_name};

const SERVER: &str = "<field>: String should match pattern '^srvtoolu_[a-zA-Z0-9_]+$'";

pub(super) static RULE: Rule = Rule {
    name: "bad-tool-use-id",
    summary: "A call's id is empty or holds a character that is not allowed.",
    cause: "Other providers make ids such as `functions.read:0`, which stay in a history that moves \
        to Claude.",
    mend: "Use letters, digits, `_` and `-`. `fix` renames the call and its results alike.",
    wording: &["<field>: String should match pattern '^[a-zA-Z0-9_-]+$'", SERVER],
    evidence: "A published log of live calls, and public reports.",
    stage: Stage::Shape,
    checks: &[Check::Block(BlockKind::Call, check), Check::Block(BlockKind::ServerCall, check)],
    plan: Some(plan),
    ..Rule::ERROR
};

fn check(context: &Context<'_>, call: &Item<'_>, report: &mut Report<'_>) {
    let Some(node) = call.id.filter(|id| id.kind() == Kind::String) else { return };
    let (id, by_server) = (call.id(), call.tag == "server_tool_use");
    let free_part = match by_server {
        true => id.strip_prefix("srvtoolu_").filter(|rest| !rest.contains('-')),
        false => Some(&*id),
    };
    if free_part.is_none_or(|part| part.is_empty() || !part.bytes().all(is_name_byte)) {
        let message =
            format!("the call to `{}` has the id `{id}`, which is not allowed", call.name());
        let finding = report
            .add(&RULE, node, message)
            .certain_if(context.request.is_for_claude())
            .planned(Safety::Safe);
        if by_server {
            finding.worded(SERVER);
        }
    }
}

fn plan(planner: &mut Planner<'_>, finding: &Finding) -> Option<Fix> {
    let index = planner.block_of(finding)?;
    let (id, by_server) =
        (planner.items[index].id(), planner.items[index].node.tag() == "server_tool_use");
    // FNV-1a keeps apart ids that differ only in what is replaced, the same way in every release.
    let hash =
        id.bytes().fold(0x811c_9dc5_u32, |hash, b| (hash ^ u32::from(b)).wrapping_mul(0x0100_0193));
    let mut fresh = format!("{}_{hash:08x}", to_name(&id));
    if by_server {
        fresh = format!("srvtoolu_{}", fresh.trim_start_matches("srvtoolu_").replace('-', "_"));
    }
    let ids = planner.take_uses(index).into_iter().filter_map(|item| item.id);
    let edits = ids.map(|id| Edit::replace(id, quote(&fresh)));
    Some(Fix::new(format!("renamed the id `{id}` to `{fresh}`"), edits))
}
