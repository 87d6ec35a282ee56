use arnese_wire::{Json, Node};
use serde_json::Value;

pub(crate) fn parse(value: &Value) -> Json {
    value.to_string().parse().expect("serde writes JSON")
}

/// Every string and key in a value.
pub(crate) fn strings(node: Node<'_>) -> Vec<String> {
    let inside = node.items().chain(node.entries().flat_map(|(key, value)| [key, value]));
    node.as_str().map(Into::into).into_iter().chain(inside.flat_map(strings)).collect()
}
