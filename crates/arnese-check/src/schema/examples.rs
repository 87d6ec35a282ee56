//! Checking a tool's examples against its schema, within a bound on the work.

use arnese_wire::Node;

use super::refs::reach;
use super::{Error, Validator};

/// Each may hold a pattern, and compiling one is the slowest step.
const MAX_SCHEMAS: usize = 2000;

/// The most bytes of schema times bytes of examples.
const MAX_WORK: u64 = 1 << 32;

/// Each example that doesn't fit `schema`, and why. A schema too costly to apply has none.
pub(crate) fn misfits<'a>(schema: Node<'_>, examples: Node<'a>) -> Vec<(Node<'a>, Error)> {
    let work = (schema.raw().len() as u64).saturating_mul(examples.raw().len() as u64);
    if work > MAX_WORK || reach(schema).schemas.len() > MAX_SCHEMAS {
        return Vec::new();
    }
    let Ok(validator) = Validator::wary(schema) else { return Vec::new() };
    examples.items().filter_map(|it| Some((it, validator.first_fault(it)?))).collect()
}
