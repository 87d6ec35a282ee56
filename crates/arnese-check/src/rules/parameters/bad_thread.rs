use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "bad-thread",
    summary: "A thread's continuation repeats `system` or `tools`, or differs from how the thread \
        began.",
    cause: "The API keeps both with the thread, and fixes the model, `tool_choice`, thinking and \
        the betas when it is created. A changed setting cannot be seen in one request.",
    mend: "Send only the new messages. To change anything else, create a new thread with the \
        whole conversation.",
    codes: &["thread_fingerprint_mismatch", "thread_unsupported_request"],
    evidence: "Anthropic's documentation on message threads.",
    checks: &[Check::Parameters(check)],
    ..Rule::ERROR
};

fn check(request: &Request<'_>, report: &mut Report<'_>) {
    for name in ["system", "tools"].into_iter().filter(|_| request.continues_thread()) {
        if let Some(value) = request.get(name) {
            report
                .add(&RULE, value, format!("the continuation of a thread may not have `{name}`"))
                .unsafe_fix(
                    format!("removed `{name}`, which the thread keeps"),
                    [Edit::remove(value)],
                );
        }
    }
}
