use crate::Rule;

pub(super) static RULE: Rule = Rule {
    name: "strict-min-items",
    summary: "A strict schema has `minItems` above 1.",
    cause: "The grammar can tell an empty list from another, and no more.",
    mend: "Use 0 or 1. `fix` moves it into the description, so check it in your own code.",
    wording: &["<tool>: For 'array' type, 'minItems' values other than 0 or 1 are not supported"],
    fragments: &["'minItems' values other than 0 or 1 are not supported"],
    evidence: "A published log of live calls.",
    ..Rule::ERROR
};
