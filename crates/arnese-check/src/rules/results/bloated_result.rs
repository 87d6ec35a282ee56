use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "bloated-result",
    summary: "A result holds over 100 KB of text.",
    cause: "That is some 25,000 tokens, paid for on every later turn, in which the few facts that \
        matter are hard to find.",
    mend: "Return only the fields that the next step needs. Offer paging or a filter, and say \
        what was left out.",
    evidence: "Anthropic's documentation on defining tools.",
    checks: &[Check::Block(BlockKind::Result, check)],
    ..Rule::ADVICE
};

const MOST_BYTES: usize = 100 * 1024;

fn check(_: &Context<'_>, result: &Item<'_>, report: &mut Report<'_>) {
    if result.node.span().len() > MOST_BYTES {
        let bytes: usize =
            result.result_texts().filter_map(Node::as_str).map(|text| text.len()).sum();
        if bytes > MOST_BYTES {
            report.add(
                &RULE,
                result.node,
                format!("the result of `{}` holds {} KB of text", result.id(), bytes / 1024),
            );
        }
    }
}
