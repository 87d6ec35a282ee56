//! Checking a tool's examples against its schema, within a bound on the work.

use arnese_wire::Node;
use jsonschema::PatternOptions;
use serde_json::Value;

use super::keyword::{DEFINITIONS, fields, held};
use super::refs::Resolver;

/// The most schemas, and levels of them, that a value is checked against with references followed.
const MAX_SCHEMAS: usize = 2000;
const MAX_LEVELS: usize = 64;

/// The most bytes of schema times bytes of examples.
const MAX_WORK: u64 = 1 << 32;

/// The most memory for one compiled `pattern`.
const MAX_REGEX_BYTES: usize = 256 * 1024;

/// Keywords whose cost the bound above doesn't cover.
const UNBOUNDED: [&str; 4] = ["unevaluated", "$dynamicRef", "$recursiveRef", "$id"];

/// Each example that doesn't fit `schema`, and why. A schema too costly to apply has none.
pub(crate) fn misfits<'a>(schema: Node<'_>, examples: Node<'a>) -> Vec<(Node<'a>, String)> {
    let mut allowance = MAX_SCHEMAS;
    let work = (schema.raw().len() as u64).saturating_mul(examples.raw().len() as u64);
    if work > MAX_WORK
        || !is_bounded(schema, &mut Resolver::new(schema), &mut allowance, MAX_LEVELS)
    {
        return Vec::new();
    }
    // This engine takes linear time. A pattern that needs backtracking fails to build.
    let patterns = PatternOptions::regex().size_limit(MAX_REGEX_BYTES);
    let options = jsonschema::draft202012::options().with_pattern_options(patterns);
    let built = schema.deserialize::<Value>().ok().and_then(|schema| options.build(&schema).ok());
    let Some(validator) = built else { return Vec::new() };
    let fault = |example: Node<'a>| {
        let value = example.deserialize::<Value>().ok()?;
        Some((example, validator.validate(&value).err()?.to_string()))
    };
    examples.items().filter_map(fault).collect()
}

fn is_bounded<'a>(
    schema: Node<'a>,
    resolver: &mut Resolver<'a>,
    allowance: &mut usize,
    levels: usize,
) -> bool {
    *allowance = allowance.saturating_sub(1 + schema.entries().count() / 16);
    *allowance > 0
        && levels > 0
        && fields(schema).all(|(keyword, value)| match &*keyword {
            "$ref" => {
                let target = value.as_str().and_then(|reference| resolver.resolve(&reference));
                target.is_some_and(|target| is_bounded(target, resolver, allowance, levels - 1))
            }
            keyword if DEFINITIONS.contains(&keyword) => true,
            keyword if UNBOUNDED.iter().any(|start| keyword.starts_with(start)) => false,
            keyword => held(keyword, value)
                .all(|(_, inner)| is_bounded(inner, resolver, allowance, levels - 1)),
        })
}
