use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "sampling-deprecated",
    summary: "`temperature`, `top_p` or `top_k` is set, on a model that has no sampling settings.",
    cause: "Models from Opus 4.7 on take only `temperature: 1` and `top_k: -1`. Many frameworks \
        set a temperature unasked.",
    mend: "Remove it. `fix --unsafe` does.",
    wording: &["`<name>` is deprecated for this model."],
    evidence: "A published log of live calls.",
    stage: Stage::Sampling,
    checks: &[Check::Parameters(check)],
    ..Rule::ERROR
};

fn check(request: &Request<'_>, report: &mut Report<'_>) {
    if request.has_current_version()
        || request.model.is_none_or(|model| model.sampling != Some(false))
    {
        return;
    }
    for (name, value) in
        super::sampling(request).filter(|&(name, value)| !super::is_default(name, value))
    {
        report
            .add(&RULE, value, format!("`{}` does not take `{name}`", request.model_id()))
            .fill(name)
            .certain_if(request.is_sure_of("sampling"))
            .unsafe_fix(format!("removed `{name}`"), [Edit::remove(value)]);
    }
}
