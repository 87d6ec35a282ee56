use crate::Rule;

pub(super) static RULE: Rule = Rule {
    name: "strict-too-complex",
    summary: "The strict schemas compile to too large a grammar.",
    cause: "The limit is not published, and schemas within all the stated limits can pass it, \
        most of all with many optional or union properties in one tool.",
    mend: "Split the largest tool, require more of its properties, or send it without `strict`.",
    wording: &[
        "Schema is too complex for compilation. Try reducing the number of tools or \
         simplifying tool schemas.",
        "The compiled grammar is too large, which would cause performance issues. Simplify \
         your tool schemas or reduce the number of strict tools.",
    ],
    fragments: &["Schema is too complex", "compiled grammar is too large"],
    evidence: "Recorded refusals and public reports.",
    ..Rule::UNSEEN
};
