use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "bare-error-result",
    summary: "An error result says only that the tool failed.",
    cause: "The model learns nothing from it, so it tries the same call again or gives up.",
    mend: "Say what went wrong and what to do next, such as \"Rate limit exceeded. Retry after 60 \
        seconds.\"",
    evidence: "Anthropic's documentation on handling tool calls.",
    checks: &[Check::Block(BlockKind::Result, check)],
    ..Rule::ADVICE
};

const EMPTY_WORDS: &[&str] = &[
    "an",
    "call",
    "error",
    "exception",
    "execution",
    "failed",
    "failure",
    "false",
    "internal",
    "none",
    "null",
    "occurred",
    "something",
    "the",
    "tool",
    "undefined",
    "unknown",
    "went",
    "wrong",
];

fn check(_: &Context<'_>, result: &Item<'_>, report: &mut Report<'_>) {
    if result.is_error.or(result.status).is_none() || !Block(result.node).is_error() {
        return;
    }
    let says_nothing = |text: Node<'_>| {
        text.span().len() < 64
            && text.as_str().is_some_and(|text| {
                let mut words =
                    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
                words.all(|word| EMPTY_WORDS.iter().any(|empty| empty.eq_ignore_ascii_case(word)))
            })
    };
    if let Some(first) = result.result_texts().find(|text| !text.is_empty())
        && result.result_texts().all(says_nothing)
    {
        report.add(
            &RULE,
            first,
            format!("the error result of `{}` says only {}", result.id(), first.raw()),
        );
    }
}
