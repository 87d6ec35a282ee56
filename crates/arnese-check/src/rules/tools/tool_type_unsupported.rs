use arnese_wire::Toolset;

use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "tool-type-unsupported",
    summary: "The model does not take this version of one of Anthropic's tools.",
    cause: "Toolsets and `wait` came with Opus 4.8, and the newest models no longer take \
        `computer_20251124`.",
    mend: "Use a type that the error lists. A toolset's calls have another shape, so your code \
        must change too.",
    wording: &["'<model>' does not support tool types: <type>."],
    fragments: &["Did you mean one of"],
    evidence: "Anthropic's documentation on errors.",
    checks: &[Check::Tool(check)],
    ..Rule::ERROR
};

fn check(request: &Request<'_>, tool: &Tool<'_>, report: &mut Report<'_>) {
    let Some(model) = request.model.filter(|_| !tool.is_custom()) else { return };
    let fact = match &*tool.tag {
        tag if Toolset::find(tag).is_some() && model.toolsets == Some(false) => "toolsets",
        tag if tag.starts_with("wait_") && model.async_tools == Some(false) => "async_tools",
        tag if model.refused_tools.iter().any(|refused| refused == tag) => "refused_tools",
        _ => return,
    };
    let id = request.model_id();
    report
        .add(&RULE, tool, format!("`{id}` does not take tools of type `{}`", tool.tag))
        .fill(&id)
        .fill(&tool.tag)
        // Bedrock keeps old tools for longer.
        .certain_if(
            request.is_sure_of(fact) && !(fact == "refused_tools" && id.contains("anthropic.")),
        );
}
