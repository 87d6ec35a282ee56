use crate::rules::fields::MISSING_FIELD;
use crate::rules::prelude::*;
use crate::schema::{flatten_root, upgrade};

pub(super) static RULE: Rule = Rule {
    name: "schema-not-object",
    summary: "A tool's `input_schema` does not say `\"type\": \"object\"` at its root.",
    cause: "Input is always an object. Generators leave the type out for a root `$ref` or union, \
        and MCP servers for a tool without arguments.",
    mend: "Add the type, as `fix` does. A string or list has to go under a property: `fix \
        --unsafe` puts it under `value`.",
    wording: &[
        "<tool>.input_schema.type: Field required",
        "<tool>.input_schema.type: Input should be 'object'",
        "<tool>.input_schema: Input does not match the expected shape.",
    ],
    evidence: "Recorded refusals.",
    stage: Stage::Shape,
    checks: &[Check::Tool(check), Check::InlineTool(check)],
    ..Rule::ERROR
};

const NO_ARGUMENTS: &str = r#"{"type":"object"}"#;

fn check(request: &Request<'_>, tool: &Tool<'_>, report: &mut Report<'_>) {
    let name = &tool.name;
    let Some(schema) = super::input_schema(tool) else {
        return check_absent(request, tool, report);
    };
    let stated = schema.get("type");
    if stated.is_some_and(|stated| stated.is_str("object")) {
        return;
    }
    let (wording, fault) = match (schema.kind(), stated) {
        (Kind::Object, None) => (0, "has no `type`"),
        (Kind::Object, Some(_)) => (1, "has another `type` than `object`"),
        _ => (2, "is no JSON object"),
    };
    let finding =
        report.add(&RULE, stated.unwrap_or(schema), format!("the schema of `{name}` {fault}"));
    finding.worded(RULE.wording[wording]).certain_if(request.is_for_claude());

    // A schema that was serialized once too often is a string.
    let decoded = schema.as_str().and_then(|text| text.parse::<arnese_wire::Json>().ok());
    let meant = upgrade(decoded.as_ref().map_or(schema, |json| json.root()));
    let summary = format!("made the schema of `{name}` an object");
    if schema.is_null() || schema.is_empty() {
        finding.safe_fix(summary, [Edit::replace(schema, NO_ARGUMENTS)]);
    } else if let Ok(object) = flatten_root(meant.root()) {
        finding.safe_fix(summary, [Edit::replace(schema, object.as_str())]);
    } else if stated.is_some() && !schema.raw().contains("\"$ref\"") {
        let value = Object::new().raw("value", schema.raw()).finish();
        let wrapped =
            Object::tagged("object").raw("properties", value).raw("required", r#"["value"]"#);
        let summary = format!("put the input of `{name}` under a property `value`");
        finding.unsafe_fix(summary, [Edit::replace(schema, wrapped.finish())]);
    }
}

fn check_absent(request: &Request<'_>, tool: &Tool<'_>, report: &mut Report<'_>) {
    // A schema under another name is an unknown field, and is mended as one.
    let is_misnamed = ["inputSchema", "parameters"].iter().any(|key| tool.node.get(key).is_some());
    if tool.is_custom() && !tool.name.is_empty() && !is_misnamed {
        let summary = format!("gave `{}` a schema without properties", tool.name);
        report
            .add(&MISSING_FIELD, tool, format!("`{}` has no `input_schema`", tool.name))
            .worded("<tool>.input_schema: Field required")
            .certain_if(request.is_for_claude())
            .safe_fix(summary, [Edit::set(tool.node, "input_schema", NO_ARGUMENTS)]);
    }
}
