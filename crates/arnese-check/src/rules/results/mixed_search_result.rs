use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "mixed-search-result",
    summary: "A result holds a `search_result` beside other blocks.",
    cause: "If one block of a result is a search result, all must be.",
    mend: "Put the text inside a search result. `fix` gives the other blocks a result and a \
        stand-in call of their own.",
    evidence: "Anthropic's documentation on search results.",
    checks: &[Check::Block(BlockKind::Result, check)],
    ..Rule::ERROR
};

fn check(_: &Context<'_>, result: &Item<'_>, report: &mut Report<'_>) {
    super::check_unmixed(&RULE, "search_result", result, report);
}
