use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "system-unsupported",
    summary: "The model takes no system messages in `messages`.",
    cause: "They came with Opus 4.8. Earlier models have only the top-level `system`.",
    mend: "Put the text in the user turn, after any results. `fix --unsafe` does, and the text \
        then has the user's authority rather than the operator's.",
    wording: &[
        "role 'system' is not supported on this model",
        "tool_addition/tool_removal is not \
        supported on this model",
    ],
    evidence: "A recorded refusal, and Anthropic's documentation on system messages.",
    checks: &[Check::Message(check)],
    ..Rule::ERROR
};

fn check(context: &Context<'_>, message: &Entry<'_>, report: &mut Report<'_>) {
    let request = context.request;
    // A first one is to be moved to `system`, which every model takes.
    if message.role == Some(Role::System)
        && context.ledger.turn.role.is_some()
        && request.model.is_some_and(|model| model.system_messages == Some(false))
    {
        let finding = report
            .add(&RULE, message.node, format!("`{}` takes no system messages", request.model_id()))
            .certain_if(request.is_sure_of("system_messages"));
        if let Some(content) =
            message.content.filter(|_| message.items().all(|block| block.text.is_some()))
        {
            let as_user = Object::new().str("role", "user").raw("content", content.raw()).finish();
            finding.unsafe_fix(
                "made a system message a user message",
                [Edit::replace(message.node, as_user)],
            );
        }
    }
}
