use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "deferred-search-tool",
    summary: "The tool search tool is itself deferred.",
    cause: "The model sees a deferred tool only after a search, so it can never find this one or \
        any other.",
    mend: "Remove `defer_loading` from the search tool.",
    evidence: "Anthropic's documentation on tool search.",
    checks: &[Check::Tool(check)],
    ..Rule::WARNING
};

fn check(_: &Request<'_>, tool: &Tool<'_>, report: &mut Report<'_>) {
    if tool.tag.starts_with("tool_search") && tool.flag("defer_loading") {
        report.add(
            &RULE,
            tool,
            format!("`{}` is deferred, so nothing can be searched for", tool.name),
        );
    }
}
