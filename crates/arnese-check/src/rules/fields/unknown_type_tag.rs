use crate::rules::prelude::*;
use crate::shape::{BLOCKS, RESULT_BLOCKS, Union};

pub(super) static RULE: Rule = Rule {
    name: "unknown-type-tag",
    summary: "A block, tool or setting has a `type` that the API does not take there.",
    cause: "The type belongs to another API (`image_url`, `function`), to MCP (`resource`), or to \
        another place in the request. A type that we have never met may be a new one, so that is \
        a warning. The API also refuses a type whose beta is missing.",
    mend: "Convert it to a type that the error lists. Inside a result, `fix` keeps such a block \
        as JSON text.",
    wording: &["<path>: Input tag '<tag>' found using 'type' does not match any of the expected \
        tags: <tags>"],
    evidence: "A published log of live calls, and recorded refusals.",
    stage: Stage::Shape,
    ..Rule::ERROR
};

pub(super) fn found(
    request: &Request<'_>,
    object: Node<'_>,
    union: &Union,
    in_result: bool,
    report: &mut Report<'_>,
) {
    let tag = object.tag();
    let is_misplaced =
        union.shapes[0].0 == "text" && BLOCKS.shape(&tag).or(RESULT_BLOCKS.shape(&tag)).is_some();
    let is_refused = is_misplaced || union.refused.contains(&&*tag) && request.is_for_claude();
    let message = match is_refused {
        true => format!("the API refuses the type `{tag}` here"),
        false => format!("`{tag}` is no known type here; unless it is new, the API refuses it"),
    };
    let tags: Vec<_> = union.shapes.iter().map(|(tag, _)| format!("'{tag}'")).collect();
    let finding =
        report.add(&RULE, object, message).fill(&tag).fill(tags.join(", ")).certain_if(is_refused);
    if in_result && std::ptr::eq(union, &RESULT_BLOCKS) {
        let summary = format!("kept a `{tag}` block in a result as JSON text");
        finding.safe_fix(summary, [Edit::replace(object, as_text(object))]);
    } else if let ("input_text" | "output_text", Some(text)) = (&*tag, object.get("text")) {
        finding
            .safe_fix(format!("made `{tag}` a text block"), [Edit::replace(object, as_text(text))]);
    }
}
