use arnese_wire::ThinkingMode;

use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "between-tools-unsupported",
    summary: "Thinking is `between_tools`, on a model that lacks it.",
    cause: "It is Sonnet 5.5's way to turn thinking off, and no other model's.",
    mend: "Leave `thinking` out. `fix --unsafe` does.",
    wording: &["\"thinking.type.between_tools\" is not supported for this model."],
    evidence: "Anthropic's documentation on errors.",
    checks: &[Check::Parameters(check)],
    ..Rule::ERROR
};

fn check(request: &Request<'_>, report: &mut Report<'_>) {
    super::check_mode(&RULE, ("between_tools", ThinkingMode::BetweenTools), request, report);
}
