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
