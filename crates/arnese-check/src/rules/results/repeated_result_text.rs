use crate::excerpt::openings;
use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "repeated-result-text",
    summary: "The whole text of a result is repeated in the system prompt or in user text.",
    cause: "There it has the authority of the operator or the user, so an instruction hidden in a \
        page or a file would be obeyed. In the system prompt it also breaks the cache.",
    mend: "Leave tool output in its `tool_result`, and refer to it.",
    evidence: "Anthropic's documentation on handling tool calls.",
    checks: &[Check::Block(BlockKind::Text, check_message), Check::End(check_system)],
    ..Rule::WARNING
};

fn check_message(context: &Context<'_>, block: &Item<'_>, report: &mut Report<'_>) {
    if !block.in_result
        && block.role != Some(Role::Assistant)
        && let Some(text) = block.text
    {
        check(context, text, report);
    }
}

fn check_system(context: &Context<'_>, report: &mut Report<'_>) {
    let blocks = context.request.get("system").into_iter().flat_map(Block::all);
    for text in blocks.filter_map(Block::text_node) {
        check(context, text, report);
    }
}

fn check(context: &Context<'_>, text: Node<'_>, report: &mut Report<'_>) {
    let excerpts = &context.tally.excerpts;
    let is_repeated = |(key, rest)| excerpts.get(&key).filter(|(excerpt, _)| excerpt.opens(rest));
    if !excerpts.is_empty()
        && let Some((_, result)) = openings(text).find_map(is_repeated)
    {
        report.add(&RULE, text, format!("this repeats the tool output at {}", result.path()));
    }
}
