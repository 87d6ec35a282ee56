//! The rules, one to a file, in folders by subject.

mod pairing;
mod tools;

use crate::Rule;

/// Every rule, under its subject's title. Planned repairs are made in this order.
pub(crate) static SUBJECTS: &[(&str, &[&Rule])] =
    &[("Calls and results", pairing::RULES), ("Tool definitions", tools::RULES)];

/// What nearly every rule needs.
#[allow(unused_imports)]
mod prelude {
    pub(super) use arnese_wire::json::{Kind, Object, array, quote};
    pub(super) use arnese_wire::{Block, BlockKind, Node, Role};

    pub(super) use crate::engine::Context;
    pub(super) use crate::item::{Entry, Item};
    pub(super) use crate::ledger::Answer;
    pub(super) use crate::repair::{Edit, Fix, Planner};
    pub(super) use crate::report::Report;
    pub(super) use crate::request::{Request, Tool};
    pub(super) use crate::rule::{Check, Stage};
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
