use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "forced-choice-unsupported",
    summary: "`tool_choice` forces a call, on a model that cannot be forced.",
    cause: "Most models from Fable 5.1 and Opus 5.5 on take only `auto` and `none`.",
    mend: "For a typed answer, use `output_config.format`. For a call that must happen, ask for \
        it in words and check that it came. `fix --unsafe` changes to `auto` and asks.",
    wording: &["tool_choice: type \"tool\" and \"any\" are not supported for this model."],
    evidence: "Anthropic's documentation on errors.",
    checks: &[Check::Parameters(check)],
    plan: Some(super::ask_instead),
    ..Rule::ERROR
};

fn check(request: &Request<'_>, report: &mut Report<'_>) {
    if let Some(choice) = request.forced_choice()
        && request.model.is_some_and(|model| model.forced_choice == Some(false))
    {
        report
            .add(&RULE, choice, format!("`{}` cannot be forced to call a tool", request.model_id()))
            .certain_if(request.is_sure_of("forced_choice"))
            .planned(Safety::Unsafe);
    }
}
