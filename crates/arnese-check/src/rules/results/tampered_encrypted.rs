use crate::Rule;

pub(super) static RULE: Rule = Rule {
    name: "tampered-encrypted",
    summary: "The encrypted part of a web search's result or citation is not what the API wrote.",
    cause: "It was cut, re-encoded, replaced by a placeholder, or made by another provider.",
    mend: "Send server results back byte for byte. If the original is lost, drop the call, its \
        result and the citations of it.",
    wording: &["<block>: Invalid `encrypted_content` in `search_result` block"],
    fragments: &["Invalid `encrypted_index`"],
    evidence: "A published log of live calls.",
    ..Rule::UNSEEN
};
