use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "non-text-error-result",
    summary: "A result has `is_error` and a block that is not text.",
    cause: "A failed browser or computer action often comes with a screenshot.",
    mend: "Send text alone, or leave out `is_error`. `fix` keeps every block, and reports the \
        failure in words instead.",
    wording: &["<field>: all content must be type `text` if `is_error` is true"],
    evidence: "Public reports, and the official Python SDK's source.",
    stage: Stage::Shape,
    checks: &[Check::Block(BlockKind::Result, check)],
    ..Rule::ERROR
};

fn check(_: &Context<'_>, result: &Item<'_>, report: &mut Report<'_>) {
    let is_other = |block: &Node<'_>| {
        crate::shape::RESULT_BLOCKS.shape(&block.tag()).is_some() && block.tag() != "text"
    };
    if let Some(flag) = result.is_error.filter(|_| result.is_error())
        && let Some(content) = result.content
        && let Some(other) = content.items().find(is_other)
    {
        let id = result.id();
        let note = content
            .items()
            .take(1)
            .map(|first| Edit::before(first, text_block("The tool reported an error.")));
        report
            .add(
                &RULE,
                result.node,
                format!("the error result of `{id}` holds a `{}` block", other.tag()),
            )
            .safe_fix(
                format!("reported the failure of `{id}` in words"),
                note.chain([Edit::remove(flag)]),
            );
    }
}
