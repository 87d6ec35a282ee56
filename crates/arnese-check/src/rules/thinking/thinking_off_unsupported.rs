use arnese_wire::ThinkingMode;

use crate::rules::prelude::*;

const BETWEEN_TOOLS: &str = "To turn thinking off on this model, send \"thinking\": {\"type\": \
    \"between_tools\"} instead of {\"type\": \"disabled\"}. The model does not think before \
    responding. The short updates it writes between tool calls come back as thinking blocks.";

pub(super) static RULE: Rule = Rule {
    name: "thinking-off-unsupported",
    summary: "Thinking is disabled, on a model that always thinks.",
    cause: "Most of the newest models cannot turn it off.",
    mend: "Leave `thinking` out and lower the effort; on Sonnet 5.5, send `between_tools`. `fix \
        --unsafe` changes `thinking`.",
    wording: &[
        "\"thinking.type.disabled\" is not supported for this model. Use \
         \"thinking.type.adaptive\" and \"output_config.effort\" to control thinking behavior.",
        BETWEEN_TOOLS,
    ],
    evidence: "Anthropic's documentation on errors.",
    checks: &[Check::Parameters(check)],
    ..Rule::ERROR
};

fn check(request: &Request<'_>, report: &mut Report<'_>) {
    if let Some(finding) =
        super::check_mode(&RULE, ("disabled", ThinkingMode::Disabled), request, report)
        && let Some(modes) = request.model.and_then(|model| model.thinking.as_ref())
        && modes.contains(&ThinkingMode::BetweenTools)
    {
        finding.worded(BETWEEN_TOOLS);
    }
}
