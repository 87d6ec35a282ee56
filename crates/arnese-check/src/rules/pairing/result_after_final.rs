use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "result-after-final",
    summary: "A running call gets another result after its final one.",
    cause: "Any result that does not say `\"status\": \"running\"` ends the call. The API \
        probably refuses one more.",
    mend: "Mark each result but the last as running.",
    evidence: "Inferred from the documentation on async tools.",
    checks: &[Check::Block(BlockKind::Result, check)],
    ..Rule::WARNING
};

fn check(context: &Context<'_>, result: &Item<'_>, report: &mut Report<'_>) {
    if let Answer::AfterFinal(_) = result.answer
        && let Some(call) = context.ledger.call_of(result.answer)
    {
        report.add(&RULE, result.node, format!("{call} has already had its final result"));
    }
}
