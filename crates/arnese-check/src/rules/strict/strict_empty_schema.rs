use crate::Rule;

pub(super) static RULE: Rule = Rule {
    name: "strict-empty-schema",
    summary: "A strict schema lets a value be of any type.",
    cause: "`{}` is what `Any`, `unknown` and `serde_json::Value` become.",
    mend: "Give the value a type, or take it as a string of JSON. `fix --unsafe` drops \
        `strict`.",
    wording: &["<tool>: Empty schema ({}) that accepts any JSON value is not supported"],
    evidence: "Public reports.",
    ..Rule::ERROR
};
