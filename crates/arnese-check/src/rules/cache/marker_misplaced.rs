use crate::rules::prelude::*;

const ON_THINKING: &str = "<block>.<type>.cache_control: Extra inputs are not permitted";

pub(super) static RULE: Rule = Rule {
    name: "marker-misplaced",
    summary: "A cache marker is on a block that cannot have one.",
    cause: "Code that marks the last block of a message may hit thinking or an empty text. A \
        marker inside a result's content has been refused once and is allowed by the SDKs, so \
        that is a warning.",
    mend: "Mark a neighbouring block, or the result itself. `fix` drops the marker.",
    wording: &[
        "<field>: cache_control cannot be set for empty text blocks",
        ON_THINKING,
        "cache_control may not be specified within `tool_result.content`. Instead, place it \
         directly on `tool_result`",
    ],
    fragments: &["thinking.cache_control: Extra inputs are not permitted"],
    evidence: "A published log of live calls, and public reports.",
    stage: Stage::Shape,
    checks: &[Check::MarkedBlock(check)],
    ..Rule::ERROR
};

fn check(_: &Context<'_>, block: &Item<'_>, report: &mut Report<'_>) {
    let Some(marker) = block.marker else { return };
    let finding = if block.kind == BlockKind::Thinking {
        report
            .add(&RULE, marker, "thinking cannot have a cache marker")
            .worded(ON_THINKING)
            .fill(&block.tag)
    } else if block.text.is_some_and(Node::is_empty) {
        report.add(&RULE, block.node, "an empty text cannot have a cache marker")
    } else if block.in_result {
        report
            .add(&RULE, marker, "this marker belongs on the `tool_result` itself")
            .certain_if(false)
    } else {
        return;
    };
    super::offer_to_drop(marker, finding);
}
