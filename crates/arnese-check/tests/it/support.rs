use arnese_wire::Json;
use serde_json::Value;

pub(crate) fn parse(value: &Value) -> Json {
    value.to_string().parse().expect("serde writes JSON")
}
