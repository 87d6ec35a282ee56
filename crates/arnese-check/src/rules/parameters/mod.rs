//! The request's own settings.

mod bad_compaction;
mod bad_context_edit;
mod bad_resumption;
mod bad_stop_sequences;
mod bad_thread;
mod bad_user_id;
mod choice_unknown_tool;
mod choice_without_tools;
mod feature_unsupported;
mod forced_choice_unsupported;
mod forced_choice_with_thinking;
mod legacy_output_format;
mod max_tokens_range;
mod sampling_conflict;
mod sampling_deprecated;
mod sampling_removed;
mod zero_max_tokens;

use crate::rules::prelude::*;

pub(super) static RULES: &[&Rule] = &[
    &forced_choice_unsupported::RULE,
    &forced_choice_with_thinking::RULE,
    &choice_unknown_tool::RULE,
    &choice_without_tools::RULE,
    &sampling_removed::RULE,
    &sampling_deprecated::RULE,
    &sampling_conflict::RULE,
    &max_tokens_range::RULE,
    &zero_max_tokens::RULE,
    &bad_stop_sequences::RULE,
    &bad_user_id::RULE,
    &legacy_output_format::RULE,
    &bad_context_edit::RULE,
    &bad_compaction::RULE,
    &bad_thread::RULE,
    &bad_resumption::RULE,
    &feature_unsupported::RULE,
];

/// The sampling parameters that a request sets.
fn sampling<'a>(request: &Request<'a>) -> impl Iterator<Item = (&'static str, Node<'a>)> {
    ["temperature", "top_p", "top_k"]
        .into_iter()
        .filter_map(|name| Some((name, request.get(name)?)))
}

/// Whether a sampling parameter only states its default.
fn is_default(name: &str, value: Node<'_>) -> bool {
    matches!((name, value.as_number::<f64>()), ("temperature", Some(1.0)) | ("top_k", Some(-1.0)))
}

/// `tool_choice` with `auto` in place of what it forces.
fn relaxed(choice: Node<'_>) -> Edit {
    Edit::replace(choice, Object::without(choice, &["type", "name"]).str("type", "auto").finish())
}

/// Asks in words for the call that `tool_choice` forced.
fn ask_instead(planner: &mut Planner<'_>, _: &Finding) -> Option<Fix> {
    let choice = planner.root.get("tool_choice")?;
    let tool = choice
        .get_str("name")
        .map_or("one of the tools".to_owned(), |name| format!("the `{name}` tool"));
    let words = planner
        .open_user_block()
        .map(|last| Edit::after(last.node, text_block(&format!("Answer by calling {tool}."))));
    let also = if words.is_some() { " and asked for the call in words" } else { "" };
    Some(Fix::new(
        format!("changed `tool_choice` to `auto`{also}; the call is no longer certain"),
        words.into_iter().chain([relaxed(choice)]),
    ))
}
