//! Values as JSON Schema sees them.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::fmt;

use arnese_wire::json::{self, Kind, quote};
use arnese_wire::{Json, Node};
use foldhash::HashSet;

use crate::schema::keyword::fields;

/// Up to this many keys are compared one by one, which costs less than hashing them.
const FEW_KEYS: usize = 8;

/// A number, which is exact if it is written as an integer of up to 38 digits.
#[derive(Clone, Copy, Debug)]
pub(super) enum Number {
    Exact(i128),
    Near(f64),
}

impl Number {
    pub(super) fn of(value: Node<'_>) -> Self {
        value.as_number().map(Self::Exact).unwrap_or_else(|| {
            let near: f64 = value.as_number().unwrap_or_default();
            let is_whole = near.fract() == 0.0 && near.abs() < i128::MAX as f64;
            if is_whole { Self::Exact(near as i128) } else { Self::Near(near) }
        })
    }

    pub(super) fn compare(self, other: Self) -> Ordering {
        match (self, other) {
            (Self::Exact(one), Self::Exact(other)) => one.cmp(&other),
            _ => self.near().total_cmp(&other.near()),
        }
    }

    /// Decimal fractions are not exact in binary, so their quotient may be off by its rounding.
    pub(super) fn is_multiple_of(self, step: Self) -> Option<bool> {
        if let (Self::Exact(number), Self::Exact(step)) = (self, step) {
            return Some(number.checked_rem(step)? == 0);
        }
        let quotient = self.near() / step.near();
        quotient
            .is_finite()
            .then(|| (quotient - quotient.round()).abs() <= quotient.abs() * 2.0 * f64::EPSILON)
    }

    fn near(self) -> f64 {
        match self {
            Self::Exact(number) => number as f64,
            Self::Near(number) => number,
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exact(number) => number.fmt(f),
            Self::Near(number) => write!(f, "{number:?}"),
        }
    }
}

pub(super) fn is_of_type(value: Node<'_>, name: &str) -> bool {
    match (value.kind(), name) {
        (Kind::Number, "integer") => {
            let near = Number::of(value).near();
            near.trunc() == near
        }
        (Kind::Number, "number")
        | (Kind::String, "string")
        | (Kind::Object, "object")
        | (Kind::Array, "array")
        | (Kind::Bool, "boolean")
        | (Kind::Null, "null") => true,
        _ => false,
    }
}

/// An array's items, or an object's values.
pub(super) fn parts(value: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    value.items().chain(value.entries().map(|(_, part)| part))
}

pub(super) fn size(value: Node<'_>) -> usize {
    value.as_str().map_or_else(|| parts(value).count(), |text| text.chars().count())
}

/// One text for all values that are equal, `1` and `1.0` included.
pub(super) fn meaning(value: Node<'_>) -> Cow<'_, str> {
    match (value.kind(), value.as_str()) {
        (_, Some(Cow::Owned(unescaped))) => quote(&unescaped).into(),
        (Kind::Number, _) if value.raw().contains(['.', 'e', 'E']) || value.raw() == "-0" => {
            Number::of(value).to_string().into()
        }
        (Kind::Array, _) => json::array(value.items().map(meaning)).into(),
        (Kind::Object, _) => {
            let sorted: BTreeMap<_, _> =
                fields(value).map(|(key, it)| (key, meaning(it))).collect();
            sorted
                .iter()
                .fold(json::Object::new(), |all, (key, it)| all.raw(key, it))
                .finish()
                .into()
        }
        _ => value.raw().into(),
    }
}

/// Those of `names` that `object` lacks.
pub(super) fn missing<'a>(object: Node<'a>, names: &'a [String]) -> impl Iterator<Item = &'a str> {
    let keys: Option<HashSet<_>> =
        (names.len() > FEW_KEYS).then(|| fields(object).map(|(key, _)| key).collect());
    names.iter().map(String::as_str).filter(move |name| match &keys {
        Some(keys) => !keys.contains(*name),
        None => object.get(name).is_none(),
    })
}

/// Readers disagree on which of two equal keys counts, so a value that has some is rewritten.
pub(super) fn without_repeated_keys(value: Node<'_>) -> Option<Json> {
    fn repeats_a_key(value: Node<'_>) -> bool {
        let mut keys = HashSet::default();
        fields(value).any(|(key, _)| !keys.insert(key)) || parts(value).any(repeats_a_key)
    }
    repeats_a_key(value).then(|| Json::parse(value.canonical()).ok())?
}

/// `value` with each of `strings` that holds JSON text replaced by that JSON, if any does.
pub(super) fn unwrap_strings<'a>(
    value: &Json,
    strings: impl Iterator<Item = Node<'a>>,
) -> Option<Json> {
    let unwrap = |string: Node<'_>| {
        let inner: Json = string.as_str()?.parse().ok()?;
        Some((string.span().start, (string.span().end, inner)))
    };
    let in_order: BTreeMap<_, _> = strings.filter_map(unwrap).collect();
    let (whole, mut text, mut copied) = (value.as_str(), String::new(), 0);
    for (start, (end, inner)) in in_order {
        text.extend([&whole[copied..start], inner.root().raw()]);
        copied = end;
    }
    (copied > 0).then(|| Json::parse(text + &whole[copied..]).ok())?
}
