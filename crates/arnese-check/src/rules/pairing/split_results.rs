use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "split-results",
    summary: "The results of parallel calls are spread over several user messages.",
    cause: "The API takes this, but such a history teaches the model to stop calling tools in \
        parallel. Some compatible servers refuse it.",
    mend: "Send all the results of a turn in one user message.",
    evidence: "Anthropic's documentation on parallel tool use.",
    checks: &[Check::Block(BlockKind::Result, check)],
    ..Rule::WARNING
};

fn check(context: &Context<'_>, result: &Item<'_>, report: &mut Report<'_>) {
    if let Some(earlier) =
        context.tally.turn.result_message.filter(|&it| it != result.place.message)
        // After anything else, it is an error for not being first.
        && context.ledger.turn.first_other.is_none()
        && let Answer::First(_) = result.answer
        && let Some(call) = context.ledger.call_of(result.answer)
    {
        report.add(
            &RULE,
            result.node,
            format!("the result of {call} is apart from those in messages.{earlier}"),
        );
    }
}
