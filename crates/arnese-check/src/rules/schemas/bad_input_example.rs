use super::MOST_FINDINGS;
use crate::rules::prelude::*;
use crate::schema::examples::misfits;

pub(super) static RULE: Rule = Rule {
    name: "bad-input-example",
    summary: "An entry of `input_examples` does not fit the tool's schema, or the tool takes no \
        examples.",
    cause: "The schema changed and the examples did not. Server tools take no examples at all.",
    mend: "Correct the example. `fix --unsafe` drops it.",
    fragments: &["input_examples.<n>", "input examples must be valid"],
    evidence: "Anthropic's documentation on defining tools.",
    checks: &[Check::Tool(check), Check::InlineTool(check)],
    ..Rule::ERROR
};

const SERVER_TOOLS: [&str; 4] = ["web_", "code_execution", "tool_search", "advisor"];

fn check(_: &Request<'_>, tool: &Tool<'_>, report: &mut Report<'_>) {
    let Some(examples) = tool.option("input_examples").filter(|it| it.items().next().is_some())
    else {
        return;
    };
    let name = &tool.name;
    if SERVER_TOOLS.iter().any(|family| tool.tag.starts_with(family)) {
        report
            .add(&RULE, examples, format!("`{name}` is a server tool, and takes no examples"))
            .unsafe_fix(format!("dropped the examples of `{name}`"), [Edit::remove(examples)]);
    }
    let Some(schema) = super::input_schema(tool) else { return };
    for (example, reason) in misfits(schema, examples).take(MOST_FINDINGS) {
        report
            .add(
                &RULE,
                example,
                format!("an example for `{name}` does not fit its schema: {reason}"),
            )
            .unsafe_fix(format!("dropped an example for `{name}`"), [Edit::remove(example)]);
    }
}
