//! Edits to a JSON text, each aimed at the span of one value.

use std::ops::Range;

use arnese_wire::Node;
use arnese_wire::json::quote;

use crate::item::Place;

/// One change to one value.
#[derive(Clone, Debug)]
pub(crate) struct Edit {
    pub(super) span: Range<usize>,
    pub(super) action: Action,
}

#[derive(Clone, Debug)]
pub(super) enum Action {
    Replace(String),
    Remove,
    Before(String),
    After(String),
    Append(String),
}

/// What an edit can be aimed at.
pub(crate) trait Target {
    fn range(self) -> Range<usize>;
}

impl Target for Node<'_> {
    fn range(self) -> Range<usize> {
        self.span()
    }
}

impl Target for &Place {
    fn range(self) -> Range<usize> {
        self.span.clone()
    }
}

impl Edit {
    /// Replaces a value, or a key, with other JSON.
    pub(crate) fn replace(target: impl Target, json: impl Into<String>) -> Self {
        Self { span: target.range(), action: Action::Replace(json.into()) }
    }

    /// Removes an item, or the field that has this value. A string `content` counts as one block.
    pub(crate) fn remove(target: impl Target) -> Self {
        Self { span: target.range(), action: Action::Remove }
    }

    /// Puts an item ahead of another. Content given as a string becomes a list for it.
    pub(crate) fn before(target: impl Target, json: impl Into<String>) -> Self {
        Self { span: target.range(), action: Action::Before(json.into()) }
    }

    /// Puts an item behind another. Content given as a string becomes a list for it.
    pub(crate) fn after(target: impl Target, json: impl Into<String>) -> Self {
        Self { span: target.range(), action: Action::After(json.into()) }
    }

    /// Adds an item at the end of an array.
    pub(crate) fn push(array: Node<'_>, json: impl Into<String>) -> Self {
        Self { span: array.span(), action: Action::Append(json.into()) }
    }

    /// Replaces a field's value, or adds the field at the end of the object.
    pub(crate) fn set(object: Node<'_>, key: &str, json: impl Into<String>) -> Self {
        match object.get(key) {
            Some(value) => Self::replace(value, json),
            None => Self::push(object, format!("{}:{}", quote(key), json.into())),
        }
    }

    /// The offset that an insertion needs to be left standing; none if the edit rewrites its span.
    pub(super) fn anchor(&self) -> Option<usize> {
        match self.action {
            Action::Replace(_) | Action::Remove => None,
            Action::Before(_) | Action::After(_) => Some(self.span.start),
            Action::Append(_) => Some(self.span.end - 1),
        }
    }
}
