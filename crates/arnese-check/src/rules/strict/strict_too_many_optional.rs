use crate::Rule;

pub(super) static RULE: Rule = Rule {
    name: "strict-too-many-optional",
    summary: "The strict schemas have more than 24 optional properties in all.",
    cause: "Each property outside `required` enlarges the grammar, and the limit is on the whole \
        request.",
    mend: "Require more of them, or keep `strict` for fewer tools. `fix --unsafe` drops it from \
        those past the limit.",
    wording: &[
        "Schemas contains too many optional parameters (<count>), which would make grammar \
         compilation inefficient. Reduce the number of optional parameters in your tool \
         schemas (limit: 24).",
    ],
    fragments: &["too many optional parameters"],
    evidence: "A recorded refusal.",
    ..Rule::ERROR
};
