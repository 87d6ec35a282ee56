use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "bad-tool-change",
    summary: "A `tool_addition` or `tool_removal` names an unknown tool, or comes at the wrong \
        time.",
    cause: "A reference must name a tool in `tools` or one defined earlier, and no change may \
        directly follow a paused turn. The API also refuses a clash of names, and over 10,000 \
        tools or 4 MB of them.",
    mend: "Declare the tool with `defer_loading`, and wait until the paused turn has ended. `fix` \
        drops a dangling reference.",
    codes: &["tool_reference_unresolved", "tool_name_conflict", "available_tools_limit_exceeded"],
    evidence: "Anthropic's documentation on system messages.",
    checks: &[Check::Block(BlockKind::Other, check)],
    ..Rule::ERROR
};

const MOST_TOOLS: usize = 10_000;

fn check(context: &Context<'_>, change: &Item<'_>, report: &mut Report<'_>) {
    let Context { request, ledger, tally } = context;
    let is_change = change.home() == Some(Role::System) && change.role == Some(Role::System);
    let Some(tool) = change.node.get("tool").filter(|_| is_change) else { return };
    if tool.tag() == "tool_reference"
        && let Some(name) = tool.get_str("name").filter(|name| context.lacks_tool(name))
    {
        report
            .add(&RULE, change.node, format!("this refers to `{name}`, which is not in `tools`"))
            .code("tool_reference_unresolved")
            .certain_if(!request.catalogue.has_hidden_names())
            .safe_fix(format!("dropped the reference to `{name}`"), [Edit::remove(change.node)]);
    } else if ledger.turn.role == Some(Role::Assistant) && super::may_follow(context) {
        report.add(&RULE, change.node, "tools cannot change while a turn is paused");
    } else if tool.tag() == "tool_definition"
        && request.catalogue.tools + tally.defined_tools.len() >= MOST_TOOLS
    {
        // Removals and replacements may have made room.
        report
            .add(&RULE, change.node, format!("this may make over {MOST_TOOLS} tools"))
            .certain_if(false);
    }
}
