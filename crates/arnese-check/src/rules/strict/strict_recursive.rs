use crate::Rule;

pub(super) static RULE: Rule = Rule {
    name: "strict-recursive",
    summary: "A strict schema refers to itself.",
    cause: "A type that holds itself, such as a tree, has no finite grammar.",
    mend: "Write out a fixed number of levels, or use a flat list with parent ids. `fix \
        --unsafe` drops `strict`.",
    wording: &[
        "<tool>: Invalid schema: Circular reference detected in schema definitions: <name> -> \
         <name>. Self-referencing or mutually-referencing definitions are not supported.",
    ],
    fragments: &["Too many recursive definitions in schema"],
    evidence: "A recorded refusal.",
    ..Rule::ERROR
};
