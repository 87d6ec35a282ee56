use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "sampling-removed",
    summary: "`temperature`, `top_p` or `top_k` is sent under API version 2026-10-21.",
    cause: "That version has none of the three, on any model. It is reported only when the \
        version is known.",
    mend: "Remove it. `fix` removes one that states its default, and `--unsafe` any other.",
    evidence: "Anthropic's documentation on versions.",
    stage: Stage::Sampling,
    checks: &[Check::Parameters(check)],
    ..Rule::ERROR
};

fn check(request: &Request<'_>, report: &mut Report<'_>) {
    for (name, value) in super::sampling(request).filter(|_| request.has_current_version()) {
        let safety = if super::is_default(name, value) { Safety::Safe } else { Safety::Unsafe };
        report
            .add(&RULE, value, format!("this version of the API has no `{name}`"))
            .certain_if(request.is_for_claude())
            .fix(safety, Fix::new(format!("removed `{name}`"), [Edit::remove(value)]));
    }
}
