use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "duplicate-tool-name",
    summary: "Two tools have the same name.",
    cause: "A server was added twice, or two servers each have a tool of that name.",
    mend: "Prefix names with their service. `fix` drops an exact copy; `--unsafe` renames a tool \
        that differs.",
    wording: &["tools: Tool names must be unique."],
    evidence: "A published log of live calls.",
    checks: &[Check::Tool(check)],
    ..Rule::ERROR
};

fn check(request: &Request<'_>, tool: &Tool<'_>, report: &mut Report<'_>) {
    if let Some(first) = request.catalogue.get(&tool.name).filter(|first| first.index != tool.index)
    {
        report.add(&RULE, tool, format!("tools.{} is also named `{}`", first.index, tool.name));
    }
}
