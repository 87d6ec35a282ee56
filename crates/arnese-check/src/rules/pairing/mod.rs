//! Calls, and the results that must answer them.

mod bad_tool_use_id;
mod duplicate_tool_result;
mod duplicate_tool_use_id;
mod missing_tool_result;
mod orphan_tool_result;
mod result_not_first;

use crate::Rule;

/// Ids are mended first, since the other repairs pair blocks by them.
pub(super) static RULES: &[&Rule] = &[
    &bad_tool_use_id::RULE,
    &duplicate_tool_use_id::RULE,
    &missing_tool_result::RULE,
    &duplicate_tool_result::RULE,
    &orphan_tool_result::RULE,
    &result_not_first::RULE,
];
