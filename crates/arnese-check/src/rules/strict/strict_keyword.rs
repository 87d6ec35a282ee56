use crate::Rule;

pub(super) static RULE: Rule = Rule {
    name: "strict-keyword",
    summary: "A strict schema uses a keyword, format or reference that is outside the subset.",
    cause: "Bounds on numbers, `maxItems`, `uniqueItems`, conditions and most formats cannot be \
        compiled into a grammar. The SDKs' tool helpers send them as they are. Bounds on a \
        string's length, and keywords from outside JSON Schema, are refused only by some \
        models and get a warning.",
    mend: "Take the keyword out. `fix` moves it into the description, so check it in your own \
        code.",
    wording: &["<tool>: For '<type>' type, property '<keyword>' is not supported"],
    fragments: &[
        "For '<type>' type, properties <keywords> are not supported",
        "For 'string' type, format '<format>' is not supported",
    ],
    evidence: "Anthropic's documentation on schema rules, a recorded refusal and published live \
        tests.",
    ..Rule::ERROR
};
