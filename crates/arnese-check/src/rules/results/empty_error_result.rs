use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "empty-error-result",
    summary: "A result has `is_error` and no content.",
    cause: "An exception without a message, or a command that failed in silence, gives an empty \
        string.",
    mend: "Say what failed. `fix` says that the tool gave no details.",
    wording: &["<field>: content cannot be empty if `is_error` is true"],
    evidence: "Public reports, and the official Python SDK's source.",
    stage: Stage::Shape,
    checks: &[Check::Block(BlockKind::Result, check)],
    ..Rule::ERROR
};

fn check(_: &Context<'_>, result: &Item<'_>, report: &mut Report<'_>) {
    let is_empty = |content: Node<'_>| match content.kind() {
        Kind::Array => {
            content.items().all(|block| block.get("text").is_some_and(|text| text.is_str("")))
        }
        _ => content.is_str(""),
    };
    if result.is_error() && result.content.is_none_or(is_empty) {
        let (id, text) = (result.id(), quote("The tool failed and gave no details."));
        report
            .add(&RULE, result.node, format!("the error result of `{id}` is empty")) // Whether a list of empty texts counts as empty is not known.
            .certain_if(result.content.is_none_or(Node::is_empty))
            .safe_fix(
                format!("said that `{id}` failed without details"),
                [Edit::set(result.node, "content", text)],
            );
    }
}
