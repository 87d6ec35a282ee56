use crate::Rule;

pub(super) static RULE: Rule = Rule {
    name: "strict-too-many-tools",
    summary: "More than 20 tools are strict.",
    cause: "All strict tools of a request, deferred ones too, are compiled into one grammar. \
        Those that messages define probably count too, here and in the next two limits, so a limit \
        that only they pass is a warning.",
    mend: "Keep `strict` for the tools that need it most. `fix --unsafe` drops it from those \
        past the limit.",
    wording: &[
        "Too many strict tools (<count>). The maximum number of strict tools supported is 20. \
         Try reducing the number of tools marked as strict.",
    ],
    fragments: &["Too many strict tools"],
    evidence: "A recorded refusal.",
    ..Rule::ERROR
};
