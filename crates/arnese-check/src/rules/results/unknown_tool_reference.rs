use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "unknown-tool-reference",
    summary: "A tool search's result refers to a tool that is not in `tools`.",
    cause: "The API expands each reference to the tool's definition on every request. Once an MCP \
        server goes away, or a tool is renamed, old references dangle.",
    mend: "Keep the tool, with `defer_loading`. `fix` drops the reference.",
    wording: &["Tool reference '<name>' not found in available tools"],
    evidence: "Anthropic's documentation on tool search.",
    checks: &[
        Check::Block(BlockKind::Other, check_own),
        Check::Block(BlockKind::ServerResult, check_server),
    ],
    ..Rule::ERROR
};

fn check_own(context: &Context<'_>, block: &Item<'_>, report: &mut Report<'_>) {
    if block.in_result && block.tag == "tool_reference" {
        check(context, block.node, report);
    }
}

fn check_server(context: &Context<'_>, result: &Item<'_>, report: &mut Report<'_>) {
    let references = result.content.and_then(|content| content.get("tool_references"));
    for reference in references.into_iter().flat_map(Node::items) {
        check(context, reference, report);
    }
}

fn check(context: &Context<'_>, reference: Node<'_>, report: &mut Report<'_>) {
    if let Some(name) = reference.get_str("tool_name").filter(|name| context.lacks_tool(name)) {
        report
            .add(&RULE, reference, format!("this refers to `{name}`, which is not in `tools`"))
            .fill(&name)
            .certain_if(!context.request.catalogue.has_hidden_names())
            .safe_fix(format!("dropped the reference to `{name}`"), [Edit::remove(reference)]);
    }
}
