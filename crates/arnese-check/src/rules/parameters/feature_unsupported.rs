use crate::Rule;

pub(super) static RULE: Rule = Rule {
    name: "feature-unsupported",
    summary: "An older model lacks a feature that the request uses.",
    cause: "Every current model has structured output and citations. The models that refused them \
        are retired from Anthropic's API, though a cloud may still serve them.",
    mend: "Move to a current model.",
    wording: &[
        "'<model>' does not support output format.",
        "'<model>' does not support citations.",
    ],
    evidence: "Recorded refusals.",
    ..Rule::UNSEEN
};
