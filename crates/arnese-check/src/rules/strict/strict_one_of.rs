use crate::Rule;

pub(super) static RULE: Rule = Rule {
    name: "strict-one-of",
    summary: "A strict schema uses `oneOf`.",
    cause: "Generators write it for tagged unions and for enums with documented variants.",
    mend: "Use `anyOf`, as `fix` does.",
    wording: &["<tool>: Schema type 'oneOf' is not supported"],
    evidence: "Public reports.",
    ..Rule::ERROR
};
