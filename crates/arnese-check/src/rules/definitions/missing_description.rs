use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "missing-description",
    summary: "A tool has no description.",
    cause: "The description is what the model goes by in choosing a tool and filling it in.",
    mend: "Say what the tool does, when to use it and when not to, and what it returns.",
    evidence: "Anthropic's documentation on defining tools and on troubleshooting tool use.",
    checks: &[Check::Tool(check)],
    ..Rule::ADVICE
};

fn check(_: &Request<'_>, tool: &Tool<'_>, report: &mut Report<'_>) {
    let is_described =
        |node: Node<'_>| node.get("description").is_some_and(|it| !it.is_null() && !it.is_blank());
    if tool.is_custom()
        && !is_described(tool.node)
        && !tool.node.get("input_schema").is_some_and(is_described)
    {
        report.add(&RULE, tool, format!("`{}` has no description", tool.name));
    }
}
