use crate::Rule;

pub(super) static RULE: Rule = Rule {
    name: "strict-too-many-unions",
    summary: "The strict schemas have more than 16 properties with `anyOf` or a list of types.",
    cause: "Nullable properties count, and the limit is on the whole request.",
    mend: "Give more of them one type, or keep `strict` for fewer tools. `fix --unsafe` drops \
        it from those past the limit.",
    wording: &[
        "Schemas contains too many parameters with union types (<count> parameters with type \
         arrays or anyOf). This causes exponential compilation cost. Reduce the number of \
         nullable or union-typed parameters (limit: 16 parameters with unions).",
    ],
    fragments: &["too many parameters with union types"],
    evidence: "A recorded refusal.",
    ..Rule::ERROR
};
