//! The `input_schema` of any tool, strict or not.

mod bad_input_example;
mod bad_property_key;
mod schema_invalid;
mod schema_not_object;
mod schema_root_combinator;

use crate::report::Draft;
use crate::rules::prelude::*;

pub(super) static RULES: &[&Rule] = &[
    &schema_not_object::RULE,
    &schema_root_combinator::RULE,
    &schema_invalid::RULE,
    &bad_property_key::RULE,
    &bad_input_example::RULE,
];

/// The most findings of one kind in one schema. Each has a path, which may be as long as the schema.
pub(super) const MOST_FINDINGS: usize = 200;

pub(super) fn input_schema<'a>(tool: &Tool<'a>) -> Option<Node<'a>> {
    tool.schema.filter(|_| tool.is_custom())
}

/// Offers a repair that mends several findings at once. The first of them carries it.
pub(super) fn offer_once(finding: &mut Draft, safety: Safety, fix: &mut Option<Fix>) {
    match fix.take() {
        Some(fix) => finding.fix(safety, fix),
        None => finding.planned(safety),
    };
}
