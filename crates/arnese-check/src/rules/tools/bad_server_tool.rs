use crate::catalogue::brings_own_code;
use crate::rules::prelude::*;
use crate::shape::undated;

pub(super) static RULE: Rule = Rule {
    name: "bad-server-tool",
    summary: "One of Anthropic's tools has the wrong name or a setting that the API refuses.",
    cause: "Each type has one fixed name. A web tool takes one domain list, written without \
        schemes, and from 2026-02-09 on cannot go with older code execution. An unsupported \
        country, or an advisor weaker than the model, cannot be seen offline.",
    mend: "Correct the entry. `fix --unsafe` sets the name and takes off a scheme.",
    fragments: &["both allowed_domains and blocked_domains"],
    evidence: "Anthropic's documentation on each tool.",
    checks: &[Check::Tool(check)],
    ..Rule::ERROR
};

/// The tools whose name is their `type` without its date.
const SELF_NAMED: [&str; 10] = [
    "advisor",
    "bash",
    "code_execution",
    "computer",
    "memory",
    "tool_search_tool_bm25",
    "tool_search_tool_regex",
    "wait",
    "web_fetch",
    "web_search",
];

fn check(request: &Request<'_>, tool: &Tool<'_>, report: &mut Report<'_>) {
    if tool.is_custom() {
        return;
    }
    let get = |key| tool.node.get(key).filter(|value| !value.is_null() && !value.is_empty());
    let tag = &tool.tag;
    if let Some(name) = fixed_name(tag).filter(|name| *name != tool.name)
        && let Some(node) = get("name")
    {
        report
            .add(&RULE, node, format!("a tool of type `{tag}` must be named `{name}`"))
            .stage(Stage::Shape)
            .unsafe_fix(
                format!("renamed the tool to `{name}`"),
                [Edit::replace(node, quote(name))],
            );
    }
    let lists = [get("allowed_domains"), get("blocked_domains")];
    if let [Some(_), Some(blocked)] = lists {
        report.add(
            &RULE,
            blocked,
            format!("`{}` has both `allowed_domains` and `blocked_domains`", tool.name),
        );
    }
    for node in lists.into_iter().flatten().flat_map(Node::items) {
        if let Some((_, domain)) = node.as_str().unwrap_or_default().split_once("://") {
            report
                .add(&RULE, node, format!("`{}` takes domains without a scheme", tool.name))
                .unsafe_fix(
                    format!("wrote `{domain}` without its scheme"),
                    [Edit::replace(node, quote(domain))],
                );
        }
    }
    if undated(tag) == "advisor"
        && let Some(node) =
            get("max_tokens").filter(|it| it.as_number().is_some_and(|n: u64| n < 1024))
    {
        report.add(&RULE, node, "the advisor's `max_tokens` must be at least 1024");
    }
    let uses_code =
        brings_own_code(tag) && (get("allowed_callers").is_none() || tool.has_code_caller());
    if uses_code && request.catalogue.has_old_code_execution {
        report.add(
            &RULE,
            tool,
            format!("`{tag}` cannot go with code execution older than 20260120"),
        );
    }
}

fn fixed_name(tag: &str) -> Option<&str> {
    match tag {
        "text_editor_20250728" | "text_editor_20250429" => Some("str_replace_based_edit_tool"),
        "text_editor_20250124" | "text_editor_20241022" => Some("str_replace_editor"),
        _ => SELF_NAMED.into_iter().find(|name| *name == undated(tag)),
    }
}
