//! Definitions that the API takes and the model uses badly.

mod ambiguous_tools;
mod deferred_search_tool;
mod large_enum;
mod loose_schema;
mod missing_description;
mod near_identical_tools;
mod thin_description;
mod unprefixed_tools;

use crate::rules::prelude::*;

pub(super) static RULES: &[&Rule] = &[
    &missing_description::RULE,
    &thin_description::RULE,
    &ambiguous_tools::RULE,
    &loose_schema::RULE,
    &large_enum::RULE,
    &near_identical_tools::RULE,
    &unprefixed_tools::RULE,
    &deferred_search_tool::RULE,
];

/// The user's tools that the model sees from the start.
fn loaded<'a>(request: &Request<'a>) -> impl Iterator<Item = Tool<'a>> + use<'a> {
    request.tools().filter(|tool| tool.is_custom() && !tool.flag("defer_loading"))
}

/// The schema of a tool that has neither `strict` nor examples to keep the model to it.
fn unguided_schema<'a>(tool: &Tool<'a>) -> Option<Node<'a>> {
    let is_guided = tool.flag("strict") || tool.option("input_examples").is_some();
    super::schemas::input_schema(tool).filter(|_| !is_guided)
}

/// The words of a name or sentence, in lower case. A capital after a small letter starts one.
fn words(text: &str) -> impl Iterator<Item = String> {
    let runs = text.split(|character: char| !character.is_alphanumeric());
    let humps = |one: &u8, next: &u8| !(one.is_ascii_lowercase() && next.is_ascii_uppercase());
    let words = runs.flat_map(move |run| run.as_bytes().chunk_by(humps));
    words.map(|word| String::from_utf8_lossy(word).to_lowercase())
}
