use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "binding-unavailable",
    summary: "`thinking.block_binding` is set without its beta, or with thinking off.",
    cause: "It needs the beta `thinking-binding-controls-2026-08-01`, and means nothing when the \
        model does not think.",
    mend: "Send the beta, or remove the field, as `fix --unsafe` does.",
    wording: &["thinking.<type>.block_binding: Extra inputs are not permitted"],
    fragments: &["block_binding: Extra inputs are not permitted"],
    evidence: "Anthropic's documentation on errors.",
    stage: Stage::Shape,
    checks: &[Check::Parameters(check)],
    ..Rule::ERROR
};

fn check(request: &Request<'_>, report: &mut Report<'_>) {
    let Some(thinking) = request.get("thinking") else { return };
    let Some(binding) = request.get_in("thinking", "block_binding") else { return };
    let is_off = request.is_thinking_off();
    if is_off || request.lacks_beta(&["thinking-binding-controls-"]) {
        let needs = if is_off {
            "thinking to be on"
        } else {
            "the beta `thinking-binding-controls-2026-08-01`"
        };
        report
            .add(&RULE, binding, format!("`block_binding` needs {needs}"))
            .fill(thinking.tag())
            .certain_if(is_off || request.knows_every_beta())
            .unsafe_fix("removed `block_binding`", [Edit::remove(binding)]);
    }
}
