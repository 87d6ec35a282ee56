//! What a `tool_result` holds.

mod bad_member_result;
mod bad_result_content;
mod bare_error_result;
mod bloated_result;
mod empty_error_result;
mod instructions_in_result;
mod missing_toolset_name;
mod mixed_search_result;
mod mixed_tool_reference;
mod non_text_error_result;
mod repeated_result_text;
mod status_with_is_error;
mod tampered_encrypted;
mod unknown_tool_reference;

use crate::rules::prelude::*;

pub(super) static RULES: &[&Rule] = &[
    &bad_result_content::RULE,
    &empty_error_result::RULE,
    &non_text_error_result::RULE,
    &status_with_is_error::RULE,
    &mixed_tool_reference::RULE,
    &unknown_tool_reference::RULE,
    &mixed_search_result::RULE,
    &missing_toolset_name::RULE,
    &bad_member_result::RULE,
    &tampered_encrypted::RULE,
    &instructions_in_result::RULE,
    &repeated_result_text::RULE,
    &bare_error_result::RULE,
    &bloated_result::RULE,
];

/// Reports a result that holds a block of type `tag` beside others.
///
/// The repair makes the others a second result of the call, which the pairing rules then give a
/// stand-in call. As text after the results, tool output would gain the user's authority.
fn check_unmixed(rule: &'static Rule, tag: &str, result: &Item<'_>, report: &mut Report<'_>) {
    let Some(content) = result.content.filter(|content| content.items().nth(1).is_some()) else {
        return;
    };
    let (tagged, others): (Vec<_>, Vec<_>) = content.items().partition(|block| block.tag() == tag);
    if tagged.is_empty() || others.is_empty() {
        return;
    }
    let second = Object::without(result.node, &["content", "cache_control"])
        .raw("content", array(others.iter().map(|block| block.raw())));
    let edits =
        others.into_iter().map(Edit::remove).chain([Edit::after(result.node, second.finish())]);
    let id = result.id();
    let finding =
        report.add(rule, content, format!("the result of `{id}` mixes `{tag}` with other blocks"));
    finding.safe_fix(format!("gave the other blocks of `{id}` a result of their own"), edits);
}
