use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "choice-unknown-tool",
    summary: "`tool_choice` names a tool that is not in `tools`.",
    cause: "The tool was renamed or filtered out. A toolset and its members cannot be named.",
    mend: "Name a declared tool. `fix --unsafe` changes to `auto`.",
    wording: &["Tool '<name>' not found in provided tools"],
    evidence: "A published log of live calls.",
    checks: &[Check::End(check)],
    ..Rule::ERROR
};

fn check(context: &Context<'_>, report: &mut Report<'_>) {
    if let Some(choice) = context.request.tagged("tool_choice", &["tool"])
        && let Some(name) = choice.get_str("name").filter(|name| context.lacks_tool(name))
    {
        report
            .add(&RULE, choice, format!("`tool_choice` names `{name}`, which is not in `tools`"))
            .fill(name)
            .certain_if(context.request.catalogue.mcp_toolsets.is_empty())
            .unsafe_fix("changed `tool_choice` to `auto`", [super::relaxed(choice)]);
    }
}
