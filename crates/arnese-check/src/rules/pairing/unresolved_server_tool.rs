use crate::rules::prelude::*;

const MCP: &str = "<message>: `mcp_tool_use` with id `<id>` was found without a corresponding \
    `mcp_tool_result` block";

pub(super) static RULE: Rule = Rule {
    name: "unresolved-server-tool",
    summary: "The user ended a turn in which a server tool's call was still open.",
    cause: "When a reply mixes server and client calls, or pauses, the API runs its own call on \
        the next request. Anything but results in the user turn ends the assistant's turn, and \
        that call is left without a result.",
    mend: "While a server call is open, send results alone and hold other text for later. `fix` \
        moves the call's result to it if the request holds one, and otherwise drops the call.",
    wording: &[
        "<message>: `<name>` tool use with id `<id>` was found without a corresponding \
         `<name>_tool_result` block",
        MCP,
    ],
    evidence: "Anthropic's documentation on server tools, and public reports.",
    checks: &[Check::AnyBlock(check)],
    plan: Some(plan),
    ..Rule::ERROR
};

fn check(context: &Context<'_>, block: &Item<'_>, report: &mut Report<'_>) {
    if !context.ledger.abandons_server_calls(block) {
        return;
    }
    for call in context.ledger.open_server_calls() {
        let message =
            format!("server {call} has no result, and {} ends its turn", block.place.path());
        let finding = report
            .add(&RULE, call.place(), message)
            .lacks(Half::Result, call.id())
            .planned(Safety::Safe);
        match call.id().starts_with("mcptoolu_") {
            true => finding.worded(MCP).fill(call.id()),
            false => finding.fill(call.name()).fill(call.id()).fill(call.name()),
        };
    }
}

fn plan(planner: &mut Planner<'_>, finding: &Finding) -> Option<Fix> {
    let index = planner.block_of(finding)?;
    let (call, id) = (planner.items[index].node, planner.items[index].id());
    Some(match planner.take_stray(index).map(|stray| planner.items[stray].node) {
        Some(result) => {
            let edits = [Edit::remove(result), Edit::after(call, result.raw())];
            Fix::new(format!("moved the result of server call `{id}` to it"), edits)
        }
        None => {
            Fix::new(format!("dropped server call `{id}`, which never ran"), [Edit::remove(call)])
        }
    })
}
