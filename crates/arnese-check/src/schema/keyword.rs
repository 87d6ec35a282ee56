//! The keywords of draft 2020-12, and the way through a schema that they give.

use std::borrow::Cow;

use arnese_wire::Node;
use arnese_wire::json::Kind;

pub(crate) const COMBINATORS: [&str; 3] = ["oneOf", "anyOf", "allOf"];

/// The keywords that hold schemas for a `$ref` to name.
pub(super) const DEFINITIONS: [&str; 2] = ["$defs", "definitions"];

pub(super) const TYPES: [&str; 7] =
    ["object", "array", "string", "integer", "number", "boolean", "null"];

/// What a keyword's value must be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Takes {
    Schema,
    SchemaList,
    SchemaMap,
    /// A map whose values are schemas or lists of names.
    Dependencies,
    Types,
    Names,
    NamesMap,
    FlagMap,
    Text,
    Id,
    Anchor,
    Number,
    Positive,
    Count,
    Flag,
    List,
    Anything,
}

/// What `keyword` takes, if the draft knows it.
pub(super) fn takes(keyword: &str) -> Option<Takes> {
    Some(match keyword {
        "type" => Takes::Types,
        "description" | "title" | "format" | "pattern" | "$ref" | "$schema" | "$comment"
        | "$dynamicRef" | "$recursiveRef" | "contentEncoding" | "contentMediaType" => Takes::Text,
        "properties" | "patternProperties" | "dependentSchemas" | "$defs" | "definitions" => {
            Takes::SchemaMap
        }
        "required" => Takes::Names,
        "items"
        | "additionalProperties"
        | "contains"
        | "propertyNames"
        | "if"
        | "then"
        | "else"
        | "not"
        | "unevaluatedItems"
        | "unevaluatedProperties"
        | "contentSchema" => Takes::Schema,
        "allOf" | "anyOf" | "oneOf" | "prefixItems" => Takes::SchemaList,
        "enum" | "examples" => Takes::List,
        "const" | "default" => Takes::Anything,
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => Takes::Number,
        "multipleOf" => Takes::Positive,
        "minLength" | "maxLength" | "minItems" | "maxItems" | "minContains" | "maxContains"
        | "minProperties" | "maxProperties" => Takes::Count,
        "uniqueItems" | "deprecated" | "readOnly" | "writeOnly" => Takes::Flag,
        "dependencies" => Takes::Dependencies,
        "dependentRequired" => Takes::NamesMap,
        "$vocabulary" => Takes::FlagMap,
        "$id" => Takes::Id,
        "$anchor" | "$dynamicAnchor" | "$recursiveAnchor" => Takes::Anchor,
        _ => return None,
    })
}

/// An object's entries, with their keys decoded.
pub(crate) fn fields(object: Node<'_>) -> impl Iterator<Item = (Cow<'_, str>, Node<'_>)> + Clone {
    object.entries().map(|(key, value)| (key.as_str().unwrap_or_default(), value))
}

/// The schemas in the value of `keyword`, older drafts' included, each with its key if it has one.
pub(super) fn held<'a>(
    keyword: &str,
    value: Node<'a>,
) -> impl Iterator<Item = (Option<Node<'a>>, Node<'a>)> + use<'a> {
    let takes = if keyword == "additionalItems" { Some(Takes::Schema) } else { takes(keyword) };
    let one = (takes == Some(Takes::Schema)).then_some(value);
    let list = (takes == Some(Takes::SchemaList) || keyword == "items").then_some(value);
    let map = matches!(takes, Some(Takes::SchemaMap | Takes::Dependencies)).then_some(value);
    let unnamed = one.into_iter().chain(list.into_iter().flat_map(Node::items));
    let named = map.into_iter().flat_map(Node::entries).map(|(key, schema)| (Some(key), schema));
    unnamed.map(|schema| (None, schema)).chain(named).filter(|(_, schema)| is_schema(*schema))
}

/// Visits `schema` and every schema written inside it.
pub(crate) fn walk<'a>(schema: Node<'a>, visit: &mut impl FnMut(Node<'a>)) {
    visit(schema);
    for (keyword, value) in fields(schema) {
        if !matches!(value.kind(), Kind::String | Kind::Number) {
            held(&keyword, value).for_each(|(_, inner)| walk(inner, visit));
        }
    }
}

pub(super) fn is_schema(value: Node<'_>) -> bool {
    matches!(value.kind(), Kind::Object | Kind::Bool)
}

/// The names under `type`.
pub(crate) fn types(schema: Node<'_>) -> impl Iterator<Item = Cow<'_, str>> {
    let stated = schema.get("type").into_iter();
    stated.flat_map(|types| types.items().chain([types])).filter_map(Node::as_str)
}

pub(crate) fn has_type(schema: Node<'_>, name: &str) -> bool {
    types(schema).any(|own| own == name)
}

pub(crate) fn has_any(schema: Node<'_>, keywords: &[&str]) -> bool {
    schema.entries().any(|(key, _)| keywords.iter().any(|keyword| key.is_str(keyword)))
}

pub(crate) fn properties(schema: Node<'_>) -> impl Iterator<Item = (Cow<'_, str>, Node<'_>)> {
    schema.get("properties").into_iter().flat_map(fields)
}

pub(crate) fn required(schema: Node<'_>) -> impl Iterator<Item = Cow<'_, str>> {
    schema.get("required").into_iter().flat_map(Node::items).filter_map(Node::as_str)
}

/// The values of `const` or `enum`.
pub(super) fn literals(schema: Node<'_>) -> Vec<Node<'_>> {
    match schema.get("const") {
        Some(value) => vec![value],
        None => schema.get("enum").into_iter().flat_map(Node::items).collect(),
    }
}

/// Whether `schema` says what kind of value it takes, rather than only narrowing one.
pub(crate) fn is_typed(schema: Node<'_>) -> bool {
    has_any(schema, &["type", "enum", "const", "$ref", "anyOf", "oneOf", "allOf"])
}
