use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "choice-without-tools",
    summary: "`tool_choice` is `any`, but there are no tools.",
    cause: "The tools were left out of one request, such as a summary, and the choice stayed.",
    mend: "Remove `tool_choice`, as `fix --unsafe` does. To pause tools, keep them and send \
        `none`.",
    wording: &["tool_choice.any may only be specified while providing tools"],
    fragments: &["may only be specified while providing tools"],
    evidence: "Public reports.",
    checks: &[Check::End(check)],
    ..Rule::ERROR
};

fn check(context: &Context<'_>, report: &mut Report<'_>) {
    let request = context.request;
    if let Some(choice) = request.tagged("tool_choice", &["any"])
        && request.knows_tools()
        && request.catalogue.tools + context.tally.defined_tools.len() == 0
        && request.get("mcp_servers").is_none()
    {
        report
            .add(&RULE, choice, "`tool_choice` asks for a call, but there are no tools")
            .unsafe_fix("removed `tool_choice`", [Edit::remove(choice)]);
    }
}
