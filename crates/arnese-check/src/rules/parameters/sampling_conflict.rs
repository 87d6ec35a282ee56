use crate::rules::prelude::*;

const BOTH: &str = "`temperature` and `top_p` cannot both be specified for this model. Please use \
    only one.";
const THINKING: &str = "`temperature` may only be set to 1 when thinking is enabled or in \
    adaptive mode";

pub(super) static RULE: Rule = Rule {
    name: "sampling-conflict",
    summary: "A sampling parameter is out of range, or clashes with another or with thinking.",
    cause: "`temperature` and `top_p` run from 0 to 1, and only one may be set. While the model \
        thinks, `temperature` must be 1, `top_p` at least 0.95, and `top_k` unset.",
    mend: "Remove it. `fix --unsafe` does.",
    wording: &["<path>: range: 0..1", BOTH, THINKING],
    fragments: &[
        "top_p: range: 0..1",
        "temperature: range: 0..1",
        "must be unset when thinking is enabled",
    ],
    evidence: "A recorded refusal, and a published log of live calls.",
    stage: Stage::Sampling,
    checks: &[Check::Parameters(check)],
    ..Rule::ERROR
};

fn check(request: &Request<'_>, report: &mut Report<'_>) {
    let takes_sampling = request.model.and_then(|model| model.sampling);
    if request.has_current_version() || takes_sampling == Some(false) {
        return;
    }
    let thinks = request.tagged("thinking", &["enabled", "adaptive"]).is_some();
    for (name, value) in
        super::sampling(request).filter(|&(name, value)| !super::is_default(name, value))
    {
        let Some(number) = value.as_number::<f64>() else { continue };
        let finding = if name != "top_k" && !(0.0..=1.0).contains(&number) {
            report.add(&RULE, value, format!("`{name}` must be from 0 to 1"))
        } else if thinks && name == "temperature" {
            report
                .add(&RULE, value, "`temperature` must be 1 while the model thinks")
                .worded(THINKING)
        } else if thinks && (name == "top_k" || number < 0.95) {
            report
                .add(&RULE, value, format!("`{name}` cannot be {number} while the model thinks"))
                .unworded()
        } else if name == "top_p"
            && takes_sampling.is_some()
            && request.get("temperature").is_some()
        {
            report.add(&RULE, value, "`temperature` and `top_p` are both set").worded(BOTH)
        } else {
            continue;
        };
        finding
            .certain_if(request.is_for_claude())
            .unsafe_fix(format!("removed `{name}`"), [Edit::remove(value)]);
    }
}
