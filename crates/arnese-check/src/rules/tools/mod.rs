//! The entries of `tools`.

mod all_deferred;
mod bad_mcp;
mod bad_server_tool;
mod bad_tool_name;
mod bad_toolset_entry;
mod duplicate_tool_name;
mod programmatic_conflict;
mod tool_type_unsupported;

use crate::Rule;

pub(super) static RULES: &[&Rule] = &[
    &bad_tool_name::RULE,
    &duplicate_tool_name::RULE,
    &all_deferred::RULE,
    &tool_type_unsupported::RULE,
    &bad_toolset_entry::RULE,
    &bad_server_tool::RULE,
    &programmatic_conflict::RULE,
    &bad_mcp::RULE,
];
