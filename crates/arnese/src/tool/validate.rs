//! A schema's verdict on a value, as a list for the model.

use arnese_check::schema;
use arnese_wire::Json;
use serde_json::Value;

pub(crate) struct Validator(schema::Validator);

impl Validator {
    pub(crate) fn new(schema: &Value, formats: bool) -> Result<Self, schema::Error> {
        let validator = schema::Validator::new(crate::raw::value(schema).root())?;
        Ok(Self(validator.with_formats(formats)))
    }

    /// The input that the tool gets, or a list of its faults.
    pub(crate) fn accept(&self, input: &Json) -> Result<Json, String> {
        let line = |fault: &schema::Error| match &*fault.at {
            "" => format!("- {}", fault.reason),
            path => format!("- `{path}`: {}", fault.reason),
        };
        self.0
            .accept(input)
            .map_err(|faults| faults.iter().map(line).collect::<Vec<_>>().join("\n"))
    }
}
