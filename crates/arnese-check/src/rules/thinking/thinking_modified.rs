use crate::Rule;

pub(super) static RULE: Rule = Rule {
    name: "thinking-modified",
    summary: "The thinking blocks of a reply are not as the API sent them.",
    cause: "They were reordered, repeated or partly dropped, or two replies were merged into one \
        message. Storing thinking, text and calls in separate lists does this, and so does \
        filtering out blocks with empty text.",
    mend: "Store and resend each reply's `content` as it came. If the original is lost, remove \
        all of that message's thinking.",
    wording: &[
        "<block>: `thinking` or `redacted_thinking` blocks in the latest assistant message \
        cannot be modified. These blocks must remain as they were in the original response.",
    ],
    evidence: "Anthropic's documentation on errors, and a published log of live calls.",
    ..Rule::UNSEEN
};
