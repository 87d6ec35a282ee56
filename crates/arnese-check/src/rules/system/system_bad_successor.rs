use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "system-bad-successor",
    summary: "A user message follows a system message.",
    cause: "A system message must be last, or be followed by the assistant. When a request fails \
        or is cancelled and the user writes again, it is left in between.",
    mend: "Put it after all the user messages of its turn. `fix` does.",
    wording: &["<path>: role 'system' must precede an 'assistant' message or end the array; the \
        directive-only form (content: [] with output_config) is accepted at any position"],
    evidence: "Recorded refusals, and Anthropic's documentation on system messages.",
    stage: Stage::SystemPlacement,
    checks: &[Check::Message(check)],
    plan: Some(super::move_after_user_turn),
    ..Rule::ERROR
};

fn check(context: &Context<'_>, message: &Entry<'_>, report: &mut Report<'_>) {
    // One that also follows the wrong message has been reported for that.
    if message.role == Some(Role::User) && super::may_follow(context) {
        for place in &context.tally.system_run {
            report
                .add(&RULE, place, "a user message follows this system message")
                .planned(Safety::Safe);
        }
    }
}
