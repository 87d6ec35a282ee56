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
    let says_something = |text: Node<'_>| !text.is_null() && !text.is_blank();
    if tool.is_custom()
        && !tool.description.is_some_and(says_something)
        && !tool.schema.and_then(|schema| schema.get("description")).is_some_and(says_something)
    {
        report.add(&RULE, tool, format!("`{}` has no description", tool.name));
    }
}
