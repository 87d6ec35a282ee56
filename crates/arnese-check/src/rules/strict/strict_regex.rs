use crate::Rule;

pub(super) static RULE: Rule = Rule {
    name: "strict-regex",
    summary: "A `pattern` in a strict schema uses a feature that is outside the subset.",
    cause: "Lookahead, lookbehind, backreferences, word boundaries and large ranges cannot be \
        compiled. The limit on ranges is not published, so one above 1,000 gets a warning.",
    mend: "Simplify the pattern. `fix` moves it into the description, so check it in your own \
        code.",
    wording: &["<tool>: Unsupported regex feature in pattern field: <feature>"],
    fragments: &[
        "Invalid regex in pattern field",
        "Cannot apply a range quantifier to this regex",
        "pattern is too complex for structured output",
    ],
    evidence: "Anthropic's documentation on schema rules, and public reports.",
    ..Rule::ERROR
};
