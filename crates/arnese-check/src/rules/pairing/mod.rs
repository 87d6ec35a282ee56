//! Calls, and the results that must answer them.
//!
//! Roles and ids are mended first, since the other repairs pair blocks by them.

mod assistant_document;
mod async_not_custom;
mod async_without_wait;
mod bad_tool_use_id;
mod bad_tool_use_name;
mod block_wrong_role;
mod duplicate_tool_result;
mod duplicate_tool_use_id;
mod missing_container;
mod missing_tool_result;
mod orphan_server_result;
mod orphan_tool_result;
mod pending_server_tool_undeclared;
mod programmatic_reply_not_plain;
mod result_after_final;
mod result_for_server_tool;
mod result_not_first;
mod split_results;
mod tool_input_not_object;
mod unresolved_server_tool;

use crate::Rule;

pub(super) static RULES: &[&Rule] = &[
    &block_wrong_role::RULE,
    &assistant_document::RULE,
    &bad_tool_use_id::RULE,
    &duplicate_tool_use_id::RULE,
    &missing_tool_result::RULE,
    &duplicate_tool_result::RULE,
    &orphan_tool_result::RULE,
    &result_for_server_tool::RULE,
    &result_not_first::RULE,
    &unresolved_server_tool::RULE,
    &orphan_server_result::RULE,
    &pending_server_tool_undeclared::RULE,
    &bad_tool_use_name::RULE,
    &tool_input_not_object::RULE,
    &missing_container::RULE,
    &programmatic_reply_not_plain::RULE,
    &async_not_custom::RULE,
    &async_without_wait::RULE,
    &result_after_final::RULE,
    &split_results::RULE,
];
