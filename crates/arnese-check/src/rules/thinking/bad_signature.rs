use crate::rules::prelude::*;

const MISSING: &str = "<field>.signature: Field required";
const BAD_DATA: &str = "<block>: Invalid `data` in `redacted_thinking` block";
const NO_THINKING: &str = "<field>: each thinking block must contain thinking";

pub(super) static RULE: Rule = Rule {
    name: "bad-signature",
    summary: "A thinking block has no valid signature.",
    cause: "The stream was cut before the signature, a store dropped it, or another provider's \
        model wrote the block. Offline, only a missing or empty signature can be seen.",
    mend: "Keep thinking blocks exactly as they came, and leave out any that are unsigned. `fix` \
        drops them.",
    wording: &["<block>: Invalid `signature` in `thinking` block", MISSING, BAD_DATA, NO_THINKING],
    evidence: "A published log of live calls.",
    checks: &[Check::Block(BlockKind::Thinking, check)],
    ..Rule::ERROR
};

fn check(context: &Context<'_>, block: &Item<'_>, report: &mut Report<'_>) {
    let is_redacted = block.tag != "thinking";
    let signature = block.node.get(if is_redacted { "data" } else { "signature" });
    if signature.is_some_and(|it| it.kind() == Kind::String && !it.is_empty()) {
        return;
    }
    let finding = report
        .add(&RULE, block.node, "this thinking is not signed")
        .certain_if(context.request.is_for_claude())
        .safe_fix("dropped unsigned thinking", [Edit::remove(block.node)]);
    if is_redacted {
        finding.worded(BAD_DATA);
    } else if signature.is_none() {
        finding.worded(MISSING).stage(Stage::Shape);
    } else if block.node.get("thinking").is_some_and(Node::is_empty) {
        finding.worded(NO_THINKING).stage(Stage::Shape);
    }
}
