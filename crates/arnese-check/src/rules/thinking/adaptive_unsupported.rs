use arnese_wire::ThinkingMode;

use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "adaptive-unsupported",
    summary: "Thinking is adaptive, on a model that needs a budget.",
    cause: "Adaptive thinking came with the 4.6 models.",
    mend: "Send `{\"type\": \"enabled\", \"budget_tokens\": …}`, or leave `thinking` out, as `fix \
        --unsafe` does.",
    wording: &["adaptive thinking is not supported on this model"],
    evidence: "Anthropic's documentation on errors.",
    checks: &[Check::Parameters(check)],
    ..Rule::ERROR
};

fn check(request: &Request<'_>, report: &mut Report<'_>) {
    super::check_mode(&RULE, ("adaptive", ThinkingMode::Adaptive), request, report);
}
