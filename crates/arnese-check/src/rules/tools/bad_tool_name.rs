use crate::rules::prelude::*;
use crate::rules::{is_name_byte, to_name};

pub(super) static RULE: Rule = Rule {
    name: "bad-tool-name",
    summary: "A tool's name is empty, too long, or holds a character that is not allowed.",
    cause: "MCP servers and generated clients often use dots, slashes or spaces in names.",
    mend: "Use 1 to 128 letters, digits, `_` and `-`. `fix --unsafe` renames the tool and its past \
        calls; your program must then answer to the new name.",
    wording: &["<field>: String should match pattern '^[a-zA-Z0-9_-]{1,128}$'"],
    fragments: &[
        "String should match pattern '^[a-zA-Z0-9_-]{1,64}$'",
        "custom.name: String should have at most <count> characters",
    ],
    evidence: "A published log of live calls, and public reports.",
    stage: Stage::Shape,
    checks: &[Check::Tool(check), Check::InlineTool(check)],
    plan: Some(plan),
    ..Rule::ERROR
};

const LONGEST: usize = 128;

fn check(_: &Request<'_>, tool: &Tool<'_>, report: &mut Report<'_>) {
    let name = &tool.name;
    if tool.is_custom()
        && !((1..=LONGEST).contains(&name.len()) && name.bytes().all(is_name_byte))
        && let Some(node) = tool.node.get("name").filter(|name| name.kind() == Kind::String)
    {
        let message =
            format!("the tool name `{name}` is not 1 to {LONGEST} letters, digits, `_` and `-`");
        report.add(&RULE, node, message).planned(Safety::Unsafe);
    }
}

fn plan(planner: &mut Planner<'_>, finding: &Finding) -> Option<Fix> {
    let names = planner.tool_names();
    let (node, old) = names.defined_at(finding)?;
    let new = names.fresh(&to_name(&old));
    let edits = names
        .take_mentions(&old)
        .into_iter()
        .chain([node])
        .map(|name| Edit::replace(name, quote(&new)));
    Some(Fix::new(format!("renamed the tool `{old}` to `{new}`"), edits))
}
