use crate::Rule;

pub(super) static RULE: Rule = Rule {
    name: "thinking-prefix-mismatch",
    summary: "Something before a thinking block has changed since the model wrote it.",
    cause: "On the newest models a signature covers `system`, `tools` and every earlier block. \
        Editing the prompt, changing a tool, or trimming an old result makes all later thinking \
        invalid.",
    mend: "Only ever append. Otherwise remove that block and all later thinking for good, or set \
        `thinking.block_binding.prefix_mismatch_behavior` to `drop_block`. `fix` removes the \
        thinking that follows its own repairs.",
    wording: &[
        "<block>: Invalid `signature` in `thinking` block. The block is bound to a different \
         conversation. Remove the block, or set `thinking.block_binding.prefix_mismatch_behavior` \
         to \"drop_block\".",
    ],
    fragments: &[
        "The block is bound to a different conversation",
        "That setting requires the `thinking-binding-controls-2026-08-01` value in the \
         `anthropic-beta` header.",
    ],
    evidence: "Anthropic's documentation on errors and on preserved thinking.",
    ..Rule::UNSEEN
};
