use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "prefill-unsupported",
    summary: "The request ends with an assistant message, on a model that cannot continue one.",
    cause: "Models from 4.6 on take no prefill. A loop that sends its history again after the \
        final answer meets this too. A turn that the API paused is no prefill.",
    mend: "End with a user message; for a fixed format, use structured output. `fix --unsafe` \
        adds \"Continue.\"",
    wording: &["This model does not support assistant message prefill. The conversation must end \
        with a user message."],
    fragments: &["Prefilling assistant messages is not supported"],
    evidence: "Anthropic's documentation on errors.",
    checks: &[Check::End(check)],
    plan: Some(super::ask_to_continue),
    ..Rule::ERROR
};

fn check(context: &Context<'_>, report: &mut Report<'_>) {
    let Context { request, tally, .. } = context;
    if request.model.is_some_and(|model| model.prefill == Some(false))
        && tally.turn.has_content
        && let Some(place) = super::prefill(context)
    {
        report
            .add(
                &RULE,
                place,
                format!("`{}` cannot continue an assistant message", request.model_id()),
            )
            // A turn that used a server tool may have been paused.
            .certain_if(request.is_sure_of("prefill") && !tally.turn.has_server_blocks)
            .planned(Safety::Unsafe);
    }
}
