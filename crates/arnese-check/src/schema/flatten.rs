//! One object at the root, which is all that the API takes there.

use arnese_wire::json::Kind;
use arnese_wire::{Json, Node};

use super::draft::Draft;
use super::keyword::{COMBINATORS, has_any, is_typed};
use super::merge::Merger;
use super::{Error, refs, reread};

/// Makes `schema` one schema of `"type": "object"`, as an `input_schema` must be.
///
/// A root `oneOf`, `anyOf`, `allOf` or `$ref` is merged into it: it lists the properties of every
/// branch, and requires those that all of them require. A property that tells the branches apart,
/// such as the tag of an enum, gets all its values as an `enum` and a description of what each
/// needs; without one, the schema's own description says so. A schema that is already such an
/// object comes back byte for byte.
///
/// # Errors
///
/// If the schema or one of its branches describes something other than an object, or a reference
/// that must be followed leads nowhere or in a circle.
pub fn flatten_root(schema: Node<'_>) -> Result<Json, Error> {
    if !has_any(schema, &COMBINATORS) && schema.get("type").is_some_and(|own| own.is_str("object"))
    {
        return Ok(schema.into());
    }
    if schema.kind() == Kind::Object && !is_typed(schema) {
        let mut draft = Draft::of(schema);
        draft.set("type", r#""object""#);
        return reread(draft.finish());
    }
    let schema = refs::hoist(schema, refs::points_inside)?;
    let merged = Merger::new(schema.root()).object(schema.root())?;
    refs::prune(merged.root())
}
