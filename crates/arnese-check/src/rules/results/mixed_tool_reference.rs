use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "mixed-tool-reference",
    summary: "A result holds a `tool_reference` beside other blocks.",
    cause: "A search tool of your own may answer with references or with text, but not with both.",
    mend: "Return the references alone. `fix` gives the other blocks a result and a stand-in call \
        of their own.",
    wording: &["<block>: Tool definitions/code execution functions cannot be mixed with other \
        content"],
    evidence: "Public reports.",
    checks: &[Check::Block(BlockKind::Result, check)],
    ..Rule::ERROR
};

fn check(_: &Context<'_>, result: &Item<'_>, report: &mut Report<'_>) {
    super::check_unmixed(&RULE, "tool_reference", result, report);
}
