//! Edits to a JSON text, each aimed at the span of one value. Commas are taken care of here.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use arnese_wire::json::{Kind, Object, quote};
use arnese_wire::{Json, Node};

use crate::item::Place;

/// One change to one value.
#[derive(Clone, Debug)]
pub(crate) struct Edit {
    span: Range<usize>,
    action: Action,
}

#[derive(Clone, Debug)]
enum Action {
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
    fn anchor(&self) -> Option<usize> {
        match self.action {
            Action::Replace(_) | Action::Remove => None,
            Action::Before(_) | Action::After(_) => Some(self.span.start),
            Action::Append(_) => Some(self.span.end - 1),
        }
    }
}

/// Edits that do not collide.
#[derive(Default)]
pub(super) struct Patch {
    /// By the start of their value, which no other value shares.
    actions: BTreeMap<usize, Vec<Action>>,
    rewritten: BTreeMap<usize, usize>,
    anchors: BTreeSet<usize>,
}

impl Patch {
    /// Takes all of `edits`, or none if one collides with an edit already taken.
    pub(super) fn add(&mut self, edits: Vec<Edit>) -> bool {
        if edits.is_empty() || edits.iter().any(|edit| self.collides(edit)) {
            return false;
        }
        for edit in edits {
            if let Some(anchor) = edit.anchor() {
                self.anchors.insert(anchor);
            } else {
                self.rewritten.insert(edit.span.start, edit.span.end);
            }
            self.actions.entry(edit.span.start).or_default().push(edit.action);
        }
        true
    }

    fn collides(&self, edit: &Edit) -> bool {
        let Range { start, end } = edit.anchor().map_or(edit.span.clone(), |at| at..at);
        self.rewritten.range(..end).next_back().is_some_and(|(_, &until)| until > start)
            || self.anchors.range(start..end).any(|&anchor| anchor > start)
    }

    pub(super) fn apply(&self, json: &Json) -> String {
        let (text, root) = (json.as_str(), json.root());
        let mut out = String::with_capacity(text.len() + 256);
        out.push_str(&text[..root.span().start]);
        self.write(text, root, &mut out);
        out + &text[root.span().end..]
    }

    fn on(&self, node: Node<'_>) -> impl Iterator<Item = &Action> + Clone {
        self.actions.get(&node.span().start).into_iter().flatten()
    }

    fn write(&self, text: &str, node: Node<'_>, out: &mut String) {
        let replacement = self.on(node).find_map(|action| match action {
            Action::Replace(json) => Some(json.as_str()),
            _ => None,
        });
        let is_container = matches!(node.kind(), Kind::Array | Kind::Object);
        if replacement.is_some()
            || !is_container
            || self.actions.range(node.span()).next().is_none()
        {
            return out.push_str(replacement.unwrap_or(node.raw()));
        }
        let Range { start, end } = node.span();
        out.push_str(&text[start..=start]);
        let mut list = List { out, is_empty: true, indent: "" };
        let mut cursor = start + 1;
        let entries = node.entries().map(|(key, value)| (Some(key), value));
        for (key, value) in entries.chain(node.items().map(|item| (None, item))) {
            let gap = &text[cursor..key.unwrap_or(value).span().start];
            cursor = value.span().end;
            match key {
                Some(key) => self.write_field(text, key, value, gap, &mut list),
                None => self.write_item(value, gap, &mut list, |out| self.write(text, value, out)),
            }
        }
        for action in self.on(node) {
            if let Action::Append(json) = action {
                list.separate(list.indent).push_str(json);
            }
        }
        out.push_str(&text[cursor..end]);
    }

    fn write_item<'t>(
        &self,
        item: Node<'_>,
        gap: &'t str,
        list: &mut List<'_, 't>,
        write: impl FnOnce(&mut String),
    ) {
        for action in self.on(item) {
            if let Action::Before(json) = action {
                list.separate(gap).push_str(json);
            }
        }
        if !self.on(item).any(|action| matches!(action, Action::Remove)) {
            write(list.separate(gap));
        }
        for action in self.on(item) {
            if let Action::After(json) = action {
                list.separate(gap).push_str(json);
            }
        }
    }

    fn write_field<'t>(
        &self,
        text: &str,
        key: Node<'_>,
        value: Node<'_>,
        gap: &'t str,
        list: &mut List<'_, 't>,
    ) {
        let removed = self.on(value).any(|action| matches!(action, Action::Remove));
        let becomes_list = (removed && key.is_str("content") && value.kind() == Kind::String)
            || self.on(value).any(|action| matches!(action, Action::Before(_) | Action::After(_)));
        if removed && !becomes_list {
            return;
        }
        let out = list.separate(gap);
        self.write(text, key, out);
        out.push_str(&text[key.span().end..value.span().start]);
        if !becomes_list {
            return self.write(text, value, out);
        }
        out.push('[');
        self.write_item(value, "", &mut List { out, is_empty: true, indent: "" }, |out| {
            let mut string = String::new();
            self.write(text, value, &mut string);
            out.push_str(&Object::tagged("text").raw("text", string).finish());
        });
        out.push(']');
    }
}

/// The inside of an array or object that is being written.
struct List<'o, 't> {
    out: &'o mut String,
    is_empty: bool,
    /// The white space ahead of the latest member.
    indent: &'t str,
}

impl<'t> List<'_, 't> {
    /// Starts a member that had `gap` ahead of it, adding or dropping the comma as needed.
    fn separate(&mut self, gap: &'t str) -> &mut String {
        let (before, after) = gap.split_once(',').unwrap_or(("", gap));
        if !std::mem::take(&mut self.is_empty) {
            self.out.push_str(before);
            self.out.push(',');
        }
        self.out.push_str(after);
        self.indent = after;
        self.out
    }
}
