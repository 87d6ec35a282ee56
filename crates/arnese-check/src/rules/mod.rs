//! The rules, one to a file, in folders by subject.

mod cache;
mod definitions;
mod fields;
mod media;
mod messages;
mod pairing;
mod parameters;
mod results;
mod schemas;
mod strict;
mod system;
mod thinking;
mod tools;

use arnese_wire::Node;
use arnese_wire::json::{Kind, Object, quote};

pub(crate) use self::messages::EMPTY_ASSISTANT_CONTENT;
pub(crate) use self::thinking::THINKING_PREFIX_MISMATCH;
use crate::Rule;

/// Every rule, under its subject's title. Planned repairs are made in this order.
pub(crate) static SUBJECTS: &[(&str, &[&Rule])] = &[
    ("Calls and results", pairing::RULES),
    ("What results hold", results::RULES),
    ("Messages", messages::RULES),
    ("System messages", system::RULES),
    ("Images and documents", media::RULES),
    ("Thinking", thinking::RULES),
    ("Parameters", parameters::RULES),
    ("Tool definitions", tools::RULES),
    ("Schemas", schemas::RULES),
    ("Strict schemas", strict::RULES),
    ("Tool design", definitions::RULES),
    ("Cache markers", cache::RULES),
    ("Syntax and fields", fields::RULES),
];

/// What nearly every rule needs.
mod prelude {
    pub(super) use arnese_wire::json::{Kind, Object, array, quote};
    pub(super) use arnese_wire::{Block, BlockKind, Node, Role};

    pub(super) use super::{as_text, text_block};
    pub(super) use crate::echo::Half;
    pub(super) use crate::engine::Context;
    pub(super) use crate::item::{Entry, Item};
    pub(super) use crate::ledger::Answer;
    pub(super) use crate::repair::{Edit, Fix, Planner};
    pub(super) use crate::report::Report;
    pub(super) use crate::request::Request;
    pub(super) use crate::rule::{Check, Stage};
    pub(super) use crate::tool::Tool;
    pub(super) use crate::{Finding, Rule, Safety};
}

/// Whether a byte may be in a tool's name or a call's id.
fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-')
}

/// `text` with `_` for each character that may not be in a name.
fn to_name(text: &str) -> String {
    text.chars().map(|c| if u8::try_from(c).is_ok_and(is_name_byte) { c } else { '_' }).collect()
}

fn text_block(text: &str) -> String {
    Object::tagged("text").str("text", text).finish()
}

/// A text block that holds a string as it is, or the JSON of any other value.
fn as_text(value: Node<'_>) -> String {
    let text = if value.kind() == Kind::String { value.raw().into() } else { quote(value.raw()) };
    Object::tagged("text").raw("text", text).finish()
}
