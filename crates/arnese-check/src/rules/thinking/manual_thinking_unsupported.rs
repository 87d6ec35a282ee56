use arnese_wire::ThinkingMode;

use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "manual-thinking-unsupported",
    summary: "Thinking has a budget, on a model that decides for itself.",
    cause: "Models from Opus 4.7 on take no `budget_tokens`.",
    mend: "Send `{\"type\": \"adaptive\"}` and set `output_config.effort`. `fix --unsafe` changes \
        the type.",
    wording: &["\"thinking.type.enabled\" is not supported for this model. Use \
        \"thinking.type.adaptive\" and \"output_config.effort\" to control thinking behavior."],
    evidence: "Anthropic's documentation on errors.",
    checks: &[Check::Parameters(check)],
    ..Rule::ERROR
};

fn check(request: &Request<'_>, report: &mut Report<'_>) {
    super::check_mode(&RULE, ("enabled", ThinkingMode::Enabled), request, report);
}
