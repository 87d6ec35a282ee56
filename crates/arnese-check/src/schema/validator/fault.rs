//! What is wrong with a value, and the words for it.

use std::cmp::Ordering;

use arnese_wire::Node;
use arnese_wire::json::{Kind, quote};

use super::compile::{Constraint, Logic, Properties};
use crate::schema::Error;

const MAX_REASON_BYTES: usize = 1000;

#[derive(Clone)]
pub(super) struct Fault<'a> {
    pub value: Node<'a>,
    pub problem: Problem<'a>,
}

#[derive(Clone)]
pub(super) enum Problem<'a> {
    Breaks(&'a Constraint),
    /// The object lacks this property.
    Lacks(&'a str),
    /// The value is under a key that is none of these.
    Unknown(&'a Properties),
    /// The value is none of the constants that tell a union's branches apart.
    NoBranch(Vec<&'a str>),
}

impl<'a> Fault<'a> {
    /// The value, if it is its type that is wrong.
    pub(super) fn mistyped(&self) -> Option<Node<'a>> {
        matches!(self.problem, Problem::Breaks(Constraint::Type(_))).then_some(self.value)
    }

    pub(super) fn to_error(&self, root: Node<'_>) -> Error {
        let mut reason = match &self.problem {
            Problem::Breaks(constraint) => demand(constraint),
            Problem::Lacks(name) => format!("the property {} is required", quote(name)),
            Problem::Unknown(properties) if properties.named.is_empty() => {
                "there is no such property".to_owned()
            }
            Problem::Unknown(properties) => {
                let known: Vec<_> = properties.named.keys().map(|name| quote(name)).collect();
                format!("there is no such property; these exist: {}", known.join(", "))
            }
            Problem::NoBranch(constants) => format!("must be one of [{}]", constants.join(",")),
        };
        reason.truncate(reason.floor_char_boundary(MAX_REASON_BYTES));
        Error::inside(root, self.value, reason)
    }

    fn is_at(&self, value: Node<'_>) -> bool {
        self.value.span() == value.span()
    }

    /// The one value that was wanted here, if only one would do.
    fn constant(&self) -> Option<&'a str> {
        match self.problem {
            Problem::Breaks(Constraint::Literals(_, only)) if only.len() == 1 => Some(&only[0]),
            _ => None,
        }
    }
}

/// The faults of the branch that seems to have been meant, or else the constants that choose one.
pub(super) fn of_union<'a>(value: Node<'a>, branches: Vec<Vec<Fault<'a>>>) -> Vec<Fault<'a>> {
    let is_other_type =
        |faults: &[Fault<'_>]| faults.iter().any(|it| it.mistyped().is_some() && it.is_at(value));
    let has_constant = |faults: &Vec<Fault<'_>>| faults.iter().any(|it| it.constant().is_some());
    let (tagged, others): (Vec<_>, Vec<_>) = branches.into_iter().partition(has_constant);
    let nearest = others.into_iter().min_by_key(|faults| (is_other_type(faults), faults.len()));
    let misses = tagged.iter().flatten().filter(|fault| fault.constant().is_some());
    match misses.clone().next() {
        Some(first) if nearest.as_deref().is_none_or(is_other_type) => {
            let constants = misses.filter(|it| it.is_at(first.value)).filter_map(Fault::constant);
            vec![Fault { value: first.value, problem: Problem::NoBranch(constants.collect()) }]
        }
        _ => nearest.unwrap_or_default(),
    }
}

fn demand(constraint: &Constraint) -> String {
    match constraint {
        Constraint::Type(names) => format!("must be of type {}", names.join(" or ")),
        Constraint::Literals(_, values) => format!("must be one of [{}]", values.join(",")),
        Constraint::Bound(allowed, limit) => format!("must be {} {limit}", relation(allowed)),
        Constraint::MultipleOf(step) => format!("must be a multiple of {step}"),
        Constraint::Size(kind, allowed, limit) => {
            let unit = match kind {
                Kind::String => "characters",
                Kind::Array => "items",
                _ => "properties",
            };
            format!("the number of its {unit} must be {} {limit}", relation(allowed))
        }
        Constraint::Pattern(pattern) => format!("must match the pattern {}", pattern.written),
        Constraint::Format(format) => format!("must have the format {}", format.name),
        Constraint::Schema => "must be a valid JSON Schema".to_owned(),
        Constraint::Unique => "must not hold the same item twice".to_owned(),
        Constraint::PropertyNames(_) => "its name does not fit `propertyNames`".to_owned(),
        Constraint::Contains { least, most: usize::MAX, .. } => {
            format!("at least {least} of its items must fit `contains`")
        }
        Constraint::Contains { least, most, .. } => {
            format!("from {least} to {most} of its items must fit `contains`")
        }
        Constraint::Logic(Logic::OneOf(_)) => {
            "fits several branches of `oneOf`, and must fit one".to_owned()
        }
        Constraint::Logic(Logic::Not(_)) => "fits the schema under `not`".to_owned(),
        _ => "is not allowed here".to_owned(),
    }
}

fn relation(allowed: &[Ordering]) -> &'static str {
    match allowed {
        [Ordering::Greater] => "more than",
        [Ordering::Less] => "less than",
        [Ordering::Greater, ..] => "at least",
        _ => "at most",
    }
}
