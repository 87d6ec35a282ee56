//! Schemas: validity, upgrading, flattening and the strict subset.

use arnese_check::schema::{self, Error};
use arnese_wire::{Json, Node};
use serde_json::{Value, json};

fn indexed(schema: &Value) -> Json {
    schema.to_string().parse().unwrap()
}

fn apply(rewrite: fn(Node<'_>) -> Result<Json, Error>, schema: &Value) -> Result<Value, Error> {
    let rewritten = rewrite(indexed(schema).root())?;
    schema::validate(rewritten.root()).expect("a rewritten schema is valid");
    Ok(rewritten.root().deserialize().expect("it is JSON"))
}

fn upgraded(schema: &Value) -> Value {
    apply(|schema| Ok(schema::upgrade(schema)), schema).unwrap()
}

fn object(properties: Value) -> Value {
    json!({"type": "object", "properties": properties})
}

const KEYWORDS: &str = "type properties required items prefixItems additionalProperties anyOf oneOf \
    allOf not if enum const minimum exclusiveMinimum multipleOf minItems maxLength pattern format \
    $ref $defs definitions $id $anchor dependencies dependentRequired uniqueItems examples title \
    description default patternProperties propertyNames additionalItems nullable $vocabulary";

/// A value that is often a schema and often nearly one.
fn random_schema(random: &mut fastrand::Rng, depth: usize) -> Value {
    let keywords: Vec<_> = KEYWORDS.split_whitespace().collect();
    let mut schema = serde_json::Map::new();
    for _ in 0..random.usize(..4) {
        let mut inner = || random_schema(random, depth - 1);
        let mut values = json!([
            null, true, false, 0, 1, -1, 2.0, 2.5, "object", "string", "#", "#/$defs/a", "a", [], {},
            ["a"], ["a", "a"], ["string", "null"], {"a": ["b"]}, {"a": true}
        ]);
        let values = values.as_array_mut().unwrap();
        if depth > 0 {
            let nested = [inner(), json!([inner(), inner()]), json!({"a": inner()})];
            values.extend(nested.iter().cycle().take(15).cloned());
        }
        let keyword = keywords[random.usize(..keywords.len())];
        schema.insert(keyword.into(), values.swap_remove(random.usize(..values.len())));
    }
    schema.into()
}

#[test]
fn validity_agrees_with_the_metaschema_and_rewriting_keeps_it() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut valid = 0;
    for _ in 0..2000 {
        let made = random_schema(&mut random, 2);
        let ours = schema::validate(indexed(&made).root());
        assert_eq!(
            ours.is_ok(),
            jsonschema::draft202012::meta::is_valid(&made),
            "{made}: {ours:?}"
        );
        let once = schema::upgrade(indexed(&made).root());
        assert_eq!(schema::upgrade(once.root()), once, "{made}");
        if let Ok(strict) = apply(schema::to_strict, &made) {
            assert_eq!(apply(schema::to_strict, &strict), Ok(strict), "{made}");
        }
        if ours.is_ok() {
            valid += 1;
            _ = apply(schema::flatten_root, &made);
        }
    }
    assert!((500..1500).contains(&valid), "{valid}");
}

#[test]
fn older_drafts_are_upgraded() {
    let old = json!({
        "$schema": "http://json-schema.org/draft-04/schema#",
        "type": "OBJECT",
        "properties": {
            "at": {"items": [{"type": "int"}], "additionalItems": false, "required": true},
            "n": {"minimum": 0, "exclusiveMinimum": true, "maximum": "9", "description": null},
            "items": {"default": {"items": [1]}, "properties": []},
            "first": {"$ref": "#/properties/at/items/0"}
        },
        "dependencies": {"n": ["at"]}
    });
    let new = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "properties": {
            "at": {"prefixItems": [{"type": "integer"}], "items": false},
            "n": {"exclusiveMinimum": 0, "maximum": 9},
            "items": {"default": {"items": [1]}, "properties": {}},
            "first": {"$ref": "#/$defs/shared1"}
        },
        "$defs": {"shared1": {"type": "integer"}},
        "required": ["at"],
        "dependentRequired": {"n": ["at"]}
    });
    assert_eq!(upgraded(&old), new);
}

#[test]
fn rewriting_keeps_layout_and_numbers() {
    let old: Json = "{\n  \"items\": [{}],\n  \"default\": 1.50\n}".parse().unwrap();
    assert_eq!(schema::upgrade(old.root()).as_str(), old.as_str().replace("items", "prefixItems"));
}

#[test]
fn a_tagged_enum_becomes_one_object() {
    let variant = |action: &str| json!({"type": "object", "properties": {"action": {"const": action}}, "required": ["action"]});
    let mut variants = [variant("list"), variant("get"), variant("move")];
    variants[0]["description"] = json!("List every note.");
    variants[1]["properties"]["id"] = json!({"type": "integer", "description": "The note."});
    variants[2]["$ref"] = json!("#/$defs/Move");
    let mut moved = object(json!({"id": {"type": "integer"}, "to": {"$ref": "#/$defs/Folder"}}));
    moved["required"] = json!(["id", "to"]);
    let made = json!({"oneOf": variants, "$defs": {"Move": moved, "Folder": {"type": "string"}}});
    let told = "One of:\n- \"list\": List every note. Needs nothing else.\n- \"get\": May have `id`.\n\
                - \"move\": Needs `id`, `to`.";
    let flat = json!({
        "type": "object",
        "properties": {
            "action": {"type": "string", "enum": ["list", "get", "move"], "description": told},
            "id": {"type": "integer", "description": "The note."},
            "to": {"$ref": "#/$defs/Folder"}
        },
        "required": ["action"],
        "$defs": {"Folder": {"type": "string"}}
    });
    assert_eq!(apply(schema::flatten_root, &made), Ok(flat));
}

#[test]
fn flattening_takes_every_input_that_a_branch_took() {
    let form = |value: Value, name: &str| json!({"properties": {"value": value, name: {}}, "required": [name], "additionalProperties": false});
    let made = json!({"anyOf": [form(json!({"type": "string"}), "a"), form(json!({"type": "integer"}), "b")]});
    let flat = apply(schema::flatten_root, &made).unwrap();
    for input in [json!({"a": 1, "value": "x"}), json!({"b": 1, "value": 2})] {
        assert!(jsonschema::is_valid(&flat, &input), "{input}");
    }
    assert!(!jsonschema::is_valid(&flat, &json!({"c": 1})));
    let told = flat["description"].as_str().unwrap();
    assert!(
        told.contains("Form 2: Needs `b`. May have `value` ({\"type\":\"integer\"})."),
        "{told}"
    );
}

#[test]
fn what_is_no_object_is_not_flattened() {
    let unit_variant = json!({"oneOf": [object(json!({})), {"type": "string", "enum": ["stop"]}]});
    assert_eq!(apply(schema::flatten_root, &unit_variant).unwrap_err().at, "oneOf.1");
    for made in
        [json!({"type": "string"}), json!({"$ref": "#"}), json!({"$ref": "https://example.com/a"})]
    {
        assert!(apply(schema::flatten_root, &made).is_err(), "{made}");
    }
}

#[test]
fn shared_and_chained_references_stay_cheap() {
    let chain = |length: usize, link: fn(Value) -> Value| {
        let next = |at: usize| json!({"$ref": format!("#/$defs/{}", at + 1)});
        let mut defs: serde_json::Map<_, _> =
            (0..length).map(|at| (at.to_string(), link(next(at)))).collect();
        defs.insert(length.to_string(), object(json!({"a": {"type": "string"}})));
        json!({"$ref": "#/$defs/0", "$defs": defs})
    };
    let doubling = chain(15, |next| json!({"allOf": [next, next, next, next]}));
    assert!(apply(schema::flatten_root, &doubling).unwrap_err().reason.contains("too many"));
    assert!(apply(schema::to_strict, &chain(10_000, |next| next)).is_ok());
}

#[test]
fn strict_schemas_tell_what_they_drop() {
    let made = object(json!({
        "n": {"type": "integer", "description": "How many.", "format": "uint8", "minimum": 1},
        "at": {"type": "array", "prefixItems": [{"type": "number"}], "minItems": 2},
        "id": {"type": "string", "pattern": "^[a-z]+$", "format": "uuid", "default": "a"},
        "mode": {"oneOf": [{"const": "a"}, {"const": "b"}]},
        "both": {"allOf": [object(json!({"a": {"type": "null"}})), object(json!({"b": {"type": "null"}}))]}
    }));
    let mut strict = object(json!({
        "n": {"type": "integer", "description": "How many.\n\nConstraints: format \"uint8\"; minimum 1."},
        "at": {
            "type": "array", "minItems": 1, "items": {"type": "number"},
            "description": "Constraints: prefixItems [{\"type\":\"number\"}]; minItems 2."
        },
        "id": made["properties"]["id"],
        "mode": {"anyOf": [{"const": "a"}, {"const": "b"}]},
        "both": {
            "type": "object", "properties": {"a": {"type": "null"}, "b": {"type": "null"}},
            "additionalProperties": false
        }
    }));
    strict["additionalProperties"] = json!(false);
    assert_eq!(apply(schema::to_strict, &made), Ok(strict));
}

#[test]
fn what_strict_cannot_express_is_refused_with_its_path() {
    for (property, path) in [
        (json!({"type": "object"}), "properties.p"),
        (json!({"type": "object", "additionalProperties": {"type": "string"}}), "properties.p"),
        (json!({"type": "array", "items": {}}), "properties.p.items"),
        (json!({"anyOf": [{"type": "null"}, true]}), "properties.p.anyOf.1"),
        (json!({"$ref": "#"}), "properties.p.$ref"),
        (json!({"$ref": "file:///etc/schema.json"}), "properties.p.$ref"),
        (json!({"enum": [[1]]}), "properties.p"),
    ] {
        let made = object(json!({"p": property}));
        assert_eq!(apply(schema::to_strict, &made).unwrap_err().at, path, "{made}");
    }
}

#[test]
#[ignore = "needs ARNESE_CORPUS"]
fn corpus_tools_are_valid_and_most_can_be_strict() {
    let mut outcomes = std::collections::BTreeMap::<String, usize>::new();
    for tool in arnese_testkit::tool_definitions() {
        let made = &tool["input_schema"];
        assert_eq!(schema::validate(indexed(made).root()), Ok(()), "{made}");
        assert_eq!(apply(schema::flatten_root, &upgraded(made)).as_ref(), Ok(made));
        let outcome =
            apply(schema::to_strict, made).map_or_else(|error| error.reason, |_| "strict".into());
        *outcomes.entry(outcome).or_default() += 1;
    }
    println!("{outcomes:#?}");
    assert!(outcomes["strict"] >= 450, "{outcomes:#?}");
}
