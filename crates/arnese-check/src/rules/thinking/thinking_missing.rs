use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "thinking-missing",
    summary: "Thinking is on with a budget, but the tool loop in progress has no thinking block.",
    cause: "The thinking was dropped from the history. The API used to refuse this; now the model \
        silently stops thinking for the rest of the loop.",
    mend: "Send each reply back whole, with its thinking.",
    fragments: &[
        "Expected `thinking` or `redacted_thinking`, but found",
        "a final `assistant` message must start with a thinking block",
    ],
    evidence: "Anthropic's documentation on thinking, and a published log of live calls.",
    checks: &[Check::End(check)],
    ..Rule::WARNING
};

fn check(context: &Context<'_>, report: &mut Report<'_>) {
    let Context { request, tally, .. } = context;
    if let Some(thinking) = request.tagged("thinking", &["enabled"])
        && tally.turn.result_message.is_some()
        && !tally.loop_has_thinking
        && !request.continues_thread()
    {
        report.add(
            &RULE,
            thinking,
            "the calls being answered come with no thinking, so the model will not think",
        );
    }
}
