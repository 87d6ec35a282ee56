use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "no-messages",
    summary: "`messages` is empty.",
    cause: "The whole prompt was put in `system`, or trimming removed every message. Only the \
        continuation of a thread may have none.",
    mend: "Send at least one user message.",
    wording: &["messages: at least one message is required"],
    evidence: "A published log of live calls.",
    stage: Stage::Empty,
    checks: &[Check::End(check)],
    ..Rule::ERROR
};

fn check(context: &Context<'_>, report: &mut Report<'_>) {
    let request = context.request;
    let listed = request.get("messages").filter(|messages| messages.kind() == Kind::Array);
    if context.ledger.message_count() == 0
        && !request.continues_thread()
        && let Some(at) = listed.or(request.is_split.then_some(request.head))
    {
        report.add(&RULE, at, "the request has no messages");
    }
}
