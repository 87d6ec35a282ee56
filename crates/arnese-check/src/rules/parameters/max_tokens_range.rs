use crate::rules::prelude::*;

const NEGATIVE: &str = "max_tokens: must be greater than or equal to 0";

pub(super) static RULE: Rule = Rule {
    name: "max-tokens-range",
    summary: "`max_tokens` is negative, or more than the model can write.",
    cause: "It was set to the context window, or worked out as what is left of it.",
    mend: "Keep it within the model's output limit. `fix --unsafe` sets it to that limit.",
    wording: &[
        "max_tokens: <n> > <most>, which is the maximum allowed number of output tokens for \
         <model>",
        NEGATIVE,
    ],
    evidence: "A published log of live calls.",
    checks: &[Check::Parameters(check)],
    ..Rule::ERROR
};

fn check(request: &Request<'_>, report: &mut Report<'_>) {
    let Some(node) = request.get("max_tokens") else { return };
    let most = request.model.and_then(|model| model.max_output);
    let finding = match (node.as_number::<i128>(), most) {
        (Some(..0), _) => report
            .add(&RULE, node, "`max_tokens` is negative")
            .worded(NEGATIVE)
            .stage(Stage::Shape)
            .certain_if(request.is_for_claude()),
        (Some(asked), Some(most)) if asked > most.into() => report
            .add(&RULE, node, format!("`{}` writes at most {most} tokens", request.model_id()))
            .fill(asked)
            .fill(most)
            .fill(request.model_id())
            .certain_if(request.is_sure_of("max_output") && !request.has_beta("output-")),
        _ => return,
    };
    if let Some(most) = most {
        finding.unsafe_fix(
            format!("set `max_tokens` to {most}"),
            [Edit::replace(node, most.to_string())],
        );
    }
}
