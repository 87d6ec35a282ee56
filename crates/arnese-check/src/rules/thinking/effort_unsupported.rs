use crate::rules::prelude::*;

const NO_EFFORT: &str = "This model does not support the effort parameter.";

pub(super) static RULE: Rule = Rule {
    name: "effort-unsupported",
    summary: "The model does not take this `output_config.effort`.",
    cause: "Haiku 4.5 and Sonnet 4.5 have no effort, and the 4.6 models have no `xhigh`.",
    mend: "Use a level that the model has. `fix --unsafe` leaves it to the default.",
    wording: &[
        "This model does not support effort level '<effort>'. Supported levels: <levels>.",
        NO_EFFORT,
    ],
    evidence: "A recorded refusal, and a published log of live calls.",
    checks: &[Check::Parameters(check)],
    ..Rule::ERROR
};

const KNOWN: [&str; 7] = ["none", "minimal", "low", "medium", "high", "xhigh", "max"];

fn check(request: &Request<'_>, report: &mut Report<'_>) {
    if let Some(node) = request.get_in("output_config", "effort")
        && let Some(effort) = node.as_str()
        && let Some(levels) = request.model.and_then(|model| model.efforts.as_ref())
        && !levels.iter().any(|level| *level == effort)
    {
        let mut levels = levels.clone();
        levels.sort();
        let finding = report
            .add(
                &RULE,
                node,
                format!("`{}` does not take the effort `{effort}`", request.model_id()),
            )
            .fill(&effort)
            .fill(levels.join(", "))
            .certain_if(
                request.is_sure_of("efforts") && (levels.is_empty() || KNOWN.contains(&&*effort)),
            )
            .unsafe_fix("left the effort to the model's default", [Edit::remove(node)]);
        if levels.is_empty() {
            finding.worded(NO_EFFORT);
        }
    }
}
