//! Holds values against the table of the API's fields. The rules in `rules/fields` say what each
//! mismatch means.

mod table;

use arnese_wire::Node;
use arnese_wire::json::Kind;

pub(crate) use self::table::*;

/// What a value must be.
#[derive(Clone, Copy)]
pub(crate) enum Type {
    /// Another rule judges it.
    Any,
    String,
    Integer,
    Number,
    Boolean,
    Word(&'static Words),
    AnyObject,
    Object(&'static Shape),
    OneOf(&'static Union),
    List(&'static Type),
    StringOr(&'static Type),
}

/// The strings that a field takes.
pub(crate) struct Words {
    pub known: &'static [&'static str],
    /// Whether the API is known to refuse every other.
    pub is_closed: bool,
}

/// The fields of an object.
pub(crate) struct Shape {
    /// At most 64.
    pub fields: &'static [Field],
    /// Keys that the API is known to refuse and that say nothing to the model.
    pub noise: &'static [&'static str],
    /// Keys that it is known to refuse and that the sender meant something by.
    pub refused: &'static [&'static str],
    /// Whether it has fields that the table does not list.
    pub is_open: bool,
}

/// Objects that are told apart by their `type`.
pub(crate) struct Union {
    pub shapes: &'static [(&'static str, &'static Shape)],
    /// Types that the API is known to refuse here.
    pub refused: &'static [&'static str],
}

pub(crate) struct Field {
    pub name: &'static str,
    pub expects: Type,
    pub is_required: bool,
    /// Whether `null` is known to be refused.
    pub refuses_null: bool,
    /// The betas, without their dates, of which it needs one.
    pub betas: &'static [&'static str],
}

/// One way in which a value misses its type.
pub(crate) enum Mismatch<'a> {
    UnknownField {
        object: Node<'a>,
        shape: &'static Shape,
        key: Node<'a>,
        value: Node<'a>,
    },
    /// A field that is allowed only under a beta, which may well be sent.
    BetaField {
        field: &'static Field,
        value: Node<'a>,
    },
    MissingField {
        object: Node<'a>,
        name: &'static str,
    },
    WrongType {
        value: Node<'a>,
        expects: Type,
        /// The field that holds it, unless it is an item of a list.
        field: Option<&'static Field>,
    },
    UnknownValue {
        field: &'static Field,
        value: Node<'a>,
        words: &'static Words,
    },
    UnknownTag {
        object: Node<'a>,
        union: &'static Union,
    },
}

impl Type {
    pub(crate) fn admits(self, value: Node<'_>) -> bool {
        match (self, value.kind()) {
            (Self::StringOr(other), kind) => kind == Kind::String || other.admits(value),
            (Self::Integer, Kind::Number) => !value.raw().contains(['.', 'e', 'E']),
            (Self::Word(words), _) => words.known.iter().any(|word| value.is_str(word)),
            (Self::Any, _)
            | (Self::String, Kind::String)
            | (Self::Number, Kind::Number)
            | (Self::Boolean, Kind::Bool)
            | (Self::List(_), Kind::Array)
            | (Self::AnyObject | Self::Object(_) | Self::OneOf(_), Kind::Object) => true,
            _ => false,
        }
    }

    /// Finds every mismatch in `value`.
    pub(crate) fn compare<'a>(self, value: Node<'a>, found: &mut dyn FnMut(Mismatch<'a>)) {
        if !self.admits(value) {
            return found(Mismatch::WrongType { value, expects: self, field: None });
        }
        match self {
            Self::Object(shape) => shape.compare(value, found),
            Self::OneOf(union) => union.compare(value, &value.tag(), found),
            Self::List(Self::Any) => {}
            Self::List(items) => value.items().for_each(|item| items.compare(item, found)),
            Self::StringOr(other) if value.kind() != Kind::String => other.compare(value, found),
            _ => {}
        }
    }
}

impl Union {
    pub(crate) fn shape(&self, tag: &str) -> Option<&'static Shape> {
        self.shapes.iter().find(|(known, _)| *known == tag).map(|(_, shape)| *shape)
    }

    pub(crate) fn compare<'a>(
        &'static self,
        object: Node<'a>,
        tag: &str,
        found: &mut dyn FnMut(Mismatch<'a>),
    ) {
        match self.shape(tag) {
            Some(shape) => shape.compare(object, found),
            None if tag.is_empty() => found(Mismatch::MissingField { object, name: "type" }),
            None => found(Mismatch::UnknownTag { object, union: self }),
        }
    }
}

impl Shape {
    pub(crate) fn compare<'a>(
        &'static self,
        object: Node<'a>,
        found: &mut dyn FnMut(Mismatch<'a>),
    ) {
        let (mut seen, mut settled) = (0_u64, 0_u64);
        for (key, mut value) in object.entries() {
            let name = key.as_str().unwrap_or_default();
            let Some(index) = self.fields.iter().position(|field| field.name == name) else {
                if !self.is_open || self.refused.contains(&&*name) {
                    found(Mismatch::UnknownField { object, shape: self, key, value });
                }
                continue;
            };
            let (field, bit) = (&self.fields[index], 1 << index);
            seen |= bit;
            if settled & bit != 0 {
                continue;
            }
            // Of repeated keys only the last counts, so look for it before finding fault.
            if !field.expects.admits(value) {
                (value, settled) = (object.get(field.name).unwrap_or(value), settled | bit);
            }
            field.compare(value, found);
        }
        for (index, field) in self.fields.iter().enumerate() {
            if field.is_required && seen & 1 << index == 0 {
                found(Mismatch::MissingField { object, name: field.name });
            }
        }
    }
}

impl Field {
    #[inline]
    fn compare<'a>(&'static self, value: Node<'a>, found: &mut dyn FnMut(Mismatch<'a>)) {
        let expects = self.expects;
        if value.is_null() && !self.refuses_null {
            return;
        }
        if !self.betas.is_empty() {
            found(Mismatch::BetaField { field: self, value });
        }
        if !expects.admits(value) {
            found(match expects {
                Type::Word(words) => Mismatch::UnknownValue { field: self, value, words },
                _ => Mismatch::WrongType { value, expects, field: Some(self) },
            });
        } else if matches!(value.kind(), Kind::Array | Kind::Object) {
            expects.compare(value, found);
        }
    }
}
