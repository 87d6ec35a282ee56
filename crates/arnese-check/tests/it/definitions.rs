//! The rules on schemas, strict schemas and tool design.

use arnese_check::{Mode, Options, Safety, Severity, check, fix};
use serde_json::{Value, json};

use crate::support::parse;

fn tool(name: &str, schema: Value) -> Value {
    json!({"name": name, "description": format!("Look {name} up in the ledger."), "input_schema": schema})
}

fn taking(property: Value) -> Value {
    json!({"type": "object", "properties": {"p": property}, "required": ["p"], "additionalProperties": false})
}

fn with(mut tool: Value, key: &str, value: Value) -> Value {
    tool[key] = value;
    tool
}

fn strict(name: &str, property: Value) -> Value {
    with(tool(name, taking(property)), "strict", json!(true))
}

/// The tools have just this error, and the repair that is offered leaves none.
#[track_caller]
fn refused(tools: Value, rule: &str, at: &str, safety: Option<Safety>) {
    let (tools, options) = (parse(&tools), Options::errors_only());
    let found: Vec<_> =
        check(&tools, &options).into_iter().map(|it| (it.rule.name, it.at, it.fix)).collect();
    assert_eq!(found, [(rule, at.to_owned(), safety)]);
    assert_eq!(fix(&tools, &options, Mode::Safe).left.is_empty(), safety == Some(Safety::Safe));
    assert_eq!(fix(&tools, &options, Mode::Unsafe).left.is_empty(), safety.is_some());
}

const SAFE: Option<Safety> = Some(Safety::Safe);
const UNSAFE: Option<Safety> = Some(Safety::Unsafe);

#[test]
fn faults_of_any_schema() {
    let one = |schema| json!([tool("a", schema)]);
    refused(json!([{"name": "a"}]), "missing-field", "tools.0", SAFE);
    refused(one(json!({})), "schema-not-object", "tools.0.input_schema", SAFE);
    refused(one(json!(r#"{"type":"object"}"#)), "schema-not-object", "tools.0.input_schema", SAFE);
    refused(
        one(json!({"type": "string"})),
        "schema-not-object",
        "tools.0.input_schema.type",
        UNSAFE,
    );
    refused(
        one(taking(json!({"type": "int"}))),
        "schema-invalid",
        "tools.0.input_schema.properties.p.type",
        SAFE,
    );
    refused(
        one(taking(json!({"type": "date"}))),
        "schema-invalid",
        "tools.0.input_schema.properties.p.type",
        None,
    );
    let keys = json!({"type": "object", "properties": {"$a": {}, "a": {}}, "required": ["$a"]});
    let renamed = fix(&parse(&one(keys.clone())), &Options::default(), Mode::Unsafe).json;
    assert!(renamed.as_str().contains(r#"{"a_2":{},"a":{}},"required":["a_2"]"#), "{renamed}");
    refused(one(keys), "bad-property-key", "tools.0.input_schema.properties.$a", UNSAFE);
    let examples = with(
        tool("a", taking(json!({"type": "string"}))),
        "input_examples",
        json!([{"p": "x"}, {"p": 1}]),
    );
    refused(json!([examples]), "bad-input-example", "tools.0.input_examples.1", UNSAFE);
}

#[test]
fn faults_of_strict_schemas() {
    let list =
        |key: &str, count: u8| json!({"type": "array", "items": {"type": "null"}, key: count});
    for (property, rule, at, safety) in [
        (json!({"type": "object"}), "strict-open-object", "", UNSAFE),
        (
            with(taking(json!({"type": "null"})), "additionalProperties", json!(true)),
            "strict-open-object",
            ".additionalProperties",
            SAFE,
        ),
        (list("maxItems", 3), "strict-keyword", ".maxItems", SAFE),
        (json!({"type": "string", "format": "byte"}), "strict-keyword", ".format", SAFE),
        (json!(true), "strict-keyword", "", UNSAFE),
        (list("minItems", 2), "strict-min-items", ".minItems", SAFE),
        (json!({"oneOf": [{"type": "null"}, {"type": "string"}]}), "strict-one-of", ".oneOf", SAFE),
        (json!({}), "strict-empty-schema", "", UNSAFE),
        (json!({"$ref": "#"}), "strict-recursive", ".$ref", UNSAFE),
        (json!({"type": "string", "pattern": "^(?!x)"}), "strict-regex", ".pattern", SAFE),
    ] {
        refused(
            json!([strict("a", property)]),
            rule,
            &format!("tools.0.input_schema.properties.p{at}"),
            safety,
        );
    }
    let contested = check(
        &parse(&json!([strict("a", json!({"type": "string", "minLength": 1}))])),
        &Options::default(),
    );
    assert_eq!(Vec::from_iter(contested.iter().map(|it| it.severity)), [Severity::Warning]);
}

#[test]
fn limits_are_summed_over_the_request() {
    let many = |count, property: Value| {
        Value::from_iter((0..count).map(|n| strict(&format!("t{n}"), property.clone())))
    };
    let nullable = json!({"type": ["string", "null"]});
    assert!(check(&parse(&many(16, nullable.clone())), &Options::errors_only()).is_empty());
    refused(many(17, nullable), "strict-too-many-unions", "tools.16.strict", UNSAFE);
    let two = json!({"type": "object", "properties": {"a": {"const": 1}, "b": {"const": 1}}, "additionalProperties": false});
    assert!(check(&parse(&many(12, two.clone())), &Options::errors_only()).is_empty());
    refused(many(14, two), "strict-too-many-optional", "tools.12.strict", UNSAFE);
}

#[test]
fn no_schema_makes_an_example_costly() {
    let doubling = json!({"anyOf": [{"$ref": "#/properties/p"}, {"$ref": "#/properties/p"}]});
    let backtracking = json!({"type": "string", "pattern": "^(a+)+\\1$"});
    for property in [doubling, backtracking] {
        let tool = with(
            tool("a", taking(property)),
            "input_examples",
            json!([{"p": "a".repeat(60) + "!"}]),
        );
        assert!(check(&parse(&json!([tool])), &Options::errors_only()).is_empty());
    }
}

#[test]
fn advice_on_design() {
    let text = || taking(json!({"type": "string"}));
    let described =
        |name, description: &str| with(tool(name, text()), "description", json!(description));
    let numbered =
        |count| Vec::from_iter((0..count).map(|n| tool(&format!("item{n}_of{n}"), text())));
    let search = json!({"type": "tool_search_tool_bm25_20251119", "name": "tool_search_tool_bm25", "defer_loading": true});
    for (tools, rules) in [
        (numbered(30), &[][..]),
        (vec![described("a", " ")], &["missing-description"]),
        (
            vec![described("listOrders", "List the orders."), tool("b", text())],
            &["thin-description"],
        ),
        (
            vec![described("a", "Finds things."), described("b", "Finds things.")],
            &["ambiguous-tools"],
        ),
        (vec![tool("a", taking(json!({"type": "object"})))], &["loose-schema"]),
        (vec![tool("a", taking(json!({"enum": Vec::from_iter(0..51)})))], &["large-enum"]),
        (
            (0..8).map(|n| tool(&format!("weather_{n}"), text())).collect(),
            &["near-identical-tools"],
        ),
        ([numbered(14), vec![tool("search", text())]].concat(), &["unprefixed-tools"]),
        (vec![search, tool("a", text())], &["deferred-search-tool"]),
    ] {
        let found = check(&parse(&tools.into()), &Options::default());
        assert_eq!(Vec::from_iter(found.iter().map(|it| it.rule.name)), rules);
    }
}

#[test]
fn any_number_of_bad_parameters_get_names_of_their_own() {
    let names = Vec::from_iter(('一'..).take(13_000).map(String::from));
    let properties = serde_json::Map::from_iter(names.iter().map(|name| (name.clone(), json!({}))));
    let schema = json!({"type": "object", "properties": properties, "required": names});
    let tools = parse(&json!([{"name": "a", "input_schema": schema}]));
    let fixed = fix(&tools, &Options::errors_only(), Mode::Unsafe);
    assert_eq!((fixed.done.len(), fixed.left.len()), (13_000, 0));
    assert_eq!(fixed.json.as_str().matches("\"parameter_13000\"").count(), 2);
}
