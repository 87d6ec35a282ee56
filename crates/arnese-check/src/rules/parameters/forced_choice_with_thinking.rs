use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "forced-choice-with-thinking",
    summary: "`tool_choice` forces a call while thinking has a budget.",
    cause: "A forced reply starts with the call, which leaves no place to think. Adaptive \
        thinking was refused too until mid-2026, and is now taken.",
    mend: "Turn thinking off for that request, or ask for the call in words, as `fix --unsafe` \
        does.",
    wording: &["Thinking may not be enabled when tool_choice forces tool use."],
    evidence: "Recorded refusals.",
    checks: &[Check::Parameters(check)],
    plan: Some(super::ask_instead),
    ..Rule::ERROR
};

fn check(request: &Request<'_>, report: &mut Report<'_>) {
    if let Some(choice) =
        request.forced_choice().filter(|_| request.tagged("thinking", &["enabled"]).is_some())
    {
        report
            .add(&RULE, choice, "a call cannot be forced while thinking is `enabled`")
            .certain_if(request.is_for_claude())
            .planned(Safety::Unsafe);
    }
}
