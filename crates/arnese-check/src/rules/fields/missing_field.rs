use crate::rules::prelude::*;

pub(crate) static RULE: Rule = Rule {
    name: "missing-field",
    summary: "An object lacks a field that it must have.",
    cause: "A serialiser left out an empty value, or a block of another format was passed on as \
        it was.",
    mend: "Add the field. `fix` adds an empty `input` or `thinking`, turns an MCP image into an \
        image block, and keeps a result's plain objects as JSON text.",
    wording: &["<field>.<name>: Field required"],
    evidence: "A published log of live calls.",
    stage: Stage::Shape,
    checks: super::SHAPE_CHECKS,
    ..Rule::ERROR
};

pub(super) fn found(
    request: &Request<'_>,
    object: Node<'_>,
    name: &str,
    in_result: bool,
    report: &mut Report<'_>,
) {
    let is_excused = object.raw().as_ptr() == request.head.raw().as_ptr()
        && match name {
            "messages" => request.is_split,
            "max_tokens" => request.only_counts_tokens(),
            // The clouds have it in the URL.
            _ => request.get("anthropic_version").is_some(),
        };
    if is_excused {
        return;
    }
    let finding = report.add(&RULE, object, format!("the field `{name}` is missing")).fill(name);
    let is_text = object.get_str("text").is_some() && object.entries().count() == 1;
    let empty = match name {
        "input" => "{}",
        "thinking" | "text"
            if object.entries().all(|(key, _)| key.is_str("type") || key.is_str("signature")) =>
        {
            r#""""#
        }
        "type" if is_text => r#""text""#,
        "type" if in_result && object.get("data").or(object.get("url")).is_none() => {
            finding.safe_fix(
                "kept an object in a result as JSON text",
                [Edit::replace(object, as_text(object))],
            );
            return;
        }
        "source" => {
            if let Some(image) = from_mcp(object) {
                finding.safe_fix(
                    "turned an MCP image into an image block",
                    [Edit::replace(object, image)],
                );
            }
            return;
        }
        _ => return,
    };
    finding.safe_fix(format!("added `\"{name}\": {empty}`"), [Edit::set(object, name, empty)]);
}

fn from_mcp(image: Node<'_>) -> Option<String> {
    let source = Object::tagged("base64")
        .raw("media_type", image.get("mimeType")?.raw())
        .raw("data", image.get("data")?.raw());
    Some(Object::without(image, &["mimeType", "data"]).raw("source", source.finish()).finish())
}
