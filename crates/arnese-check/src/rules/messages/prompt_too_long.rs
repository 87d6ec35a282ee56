use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "prompt-too-long",
    summary: "The input is larger than the model's context window.",
    cause: "Only the API can count tokens. A request whose text is over six bytes for each token \
        of the window gets a warning, and one of over 100,000 messages an error.",
    mend: "Cap tool output before it enters the history, clear old results with context editing, \
        or compact. Cut only between a result and the next call.",
    wording: &[
        "prompt is too long: <n> tokens > <most> maximum",
        "too many total text bytes: <n> \
        > <most>",
    ],
    evidence: "Recorded refusals.",
    checks: &[Check::End(check)],
    ..Rule::UNSEEN
};

const BYTES_A_TOKEN: u64 = 6;
const MOST_MESSAGES: usize = 100_000;

fn check(context: &Context<'_>, report: &mut Report<'_>) {
    let Context { request, ledger, tally } = context;
    if ledger.message_count() > MOST_MESSAGES && request.is_whole() {
        report
            .add(&RULE, request.head, format!("the request has over {MOST_MESSAGES} messages"))
            .unworded();
    } else if let Some(window) = request.model.and_then(|model| model.window)
        && tally.text_bytes as u64 > window * BYTES_A_TOKEN
        && context.sends_all()
        && !request.only_counts_tokens()
    {
        let message = format!(
            "{} KB of text are unlikely to fit in {window} tokens",
            tally.text_bytes / 1024
        );
        report.add(&RULE, request.head, message).certain_if(false);
    }
}
