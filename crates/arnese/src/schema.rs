//! Schemas as values, over the transforms of `arnese-check`.

use arnese_check::schema;
use arnese_wire::Json;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::Value;

use crate::raw;

pub(crate) fn of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft2020_12().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    // A Rust type's name tells the model nothing, and renaming it should not lose the cache.
    schema.as_object_mut().map(|root| root.shift_remove("title"));
    schema.to_value()
}

/// `schema` with its objects closed. Serde drops a field that it does not know, so a misspelt
/// optional one would silently get its default.
pub(crate) fn closed(schema: &Value) -> Value {
    let mut closed = schema.clone();
    // What a reference names may be only a part of the object at its place.
    if close(&mut closed, false) { closed } else { schema.clone() }
}

/// `is_part` if other schemas add properties to the same object. False if such a one is a reference.
fn close(schema: &mut Value, is_part: bool) -> bool {
    let Some(keywords) = schema.as_object_mut() else { return true };
    let count = |names: &[&str]| names.iter().filter(|name| keywords.contains_key(**name)).count();
    let has_parts =
        is_part || count(&["allOf"]) > 0 || count(&["properties", "anyOf", "oneOf", "$ref"]) > 1;
    if has_parts && count(&["$ref"]) > 0 {
        return false;
    }
    if !has_parts && count(&["properties"]) > count(&["unevaluatedProperties"]) {
        keywords.entry("additionalProperties").or_insert(false.into());
    }
    keywords.iter_mut().all(|(keyword, value)| match (keyword.as_str(), value) {
        ("allOf" | "anyOf" | "oneOf", Value::Array(all)) => {
            all.iter_mut().all(|it| close(it, has_parts))
        }
        ("prefixItems", Value::Array(all)) => all.iter_mut().all(|it| close(it, false)),
        ("properties" | "patternProperties" | "$defs", Value::Object(all)) => {
            all.values_mut().all(|it| close(it, false))
        }
        ("items" | "additionalProperties", inner) => close(inner, false),
        _ => true,
    })
}

/// One object schema in place of a union at the root, which the API refuses.
pub(crate) fn flattened(exact: &Value) -> Option<Value> {
    let flat = read(&schema::flatten_root(raw::value(exact).root()).ok()?).ok()?;
    (flat != *exact).then_some(flat)
}

pub(crate) fn strict(loose: &Value) -> Result<Value, String> {
    let strict = schema::to_strict(raw::value(loose).root());
    read(&strict.map_err(|error| format!("its schema can't be made strict: {error}"))?)
}

fn read(json: &Json) -> Result<Value, String> {
    json.root().deserialize().map_err(|error| error.to_string())
}
