//! Making many edits in one pass over a text. Commas are taken care of here.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use arnese_wire::json::{Kind, Object};
use arnese_wire::{Json, Node};

use super::edit::{Action, Edit};

/// Edits that do not collide.
#[derive(Default)]
pub(super) struct Patch {
    edits: Vec<Edit>,
    rewritten: BTreeMap<usize, usize>,
    anchors: BTreeSet<usize>,
}

impl Patch {
    /// Takes all of `edits`, or none if one collides with an edit already taken.
    pub(super) fn add(&mut self, edits: Vec<Edit>) -> bool {
        if edits.is_empty() || edits.iter().any(|edit| self.collides(edit)) {
            return false;
        }
        for edit in &edits {
            if let Some(anchor) = edit.anchor() {
                self.anchors.insert(anchor);
            } else {
                self.rewritten.insert(edit.span.start, edit.span.end);
            }
        }
        self.edits.extend(edits);
        true
    }

    fn collides(&self, edit: &Edit) -> bool {
        let Range { start, end } = edit.anchor().map_or(edit.span.clone(), |at| at..at);
        self.rewritten.range(..end).next_back().is_some_and(|(_, &until)| until > start)
            || self.anchors.range(start..end).any(|&anchor| anchor > start)
    }

    pub(super) fn apply(mut self, json: &Json) -> String {
        self.edits.sort_by_key(|edit| edit.span.start);
        let (text, root) = (json.as_str(), json.root());
        let mut out = String::with_capacity(text.len() + text.len() / 2);
        out.push_str(&text[..root.span().start]);
        Edited::take(text, root, &mut &self.edits[..]).write(&mut out);
        out + &text[root.span().end..]
    }
}

/// A value or key, with the edits that are aimed at it and into it.
#[derive(Clone, Copy)]
struct Edited<'a> {
    text: &'a str,
    node: Node<'a>,
    own: &'a [Edit],
    inner: &'a [Edit],
}

impl<'a> Edited<'a> {
    /// Takes the share of `node` from the front of `edits`. No two values start at one offset.
    fn take(text: &'a str, node: Node<'a>, edits: &mut &'a [Edit]) -> Self {
        let mut before = |end: usize| {
            let count = edits.iter().take_while(|edit| edit.span.start < end).count();
            edits.split_off(..count).unwrap_or_default()
        };
        Self { text, node, own: before(node.span().start + 1), inner: before(node.span().end) }
    }

    fn actions(self) -> impl Iterator<Item = &'a Action> {
        self.own.iter().map(|edit| &edit.action)
    }

    fn is_removed(self) -> bool {
        self.actions().any(|action| matches!(action, Action::Remove))
    }

    fn write(self, out: &mut String) {
        let Self { text, node, own, mut inner } = self;
        for action in self.actions() {
            if let Action::Replace(json) = action {
                return out.push_str(json);
            }
        }
        if own.is_empty() && inner.is_empty() || !matches!(node.kind(), Kind::Array | Kind::Object)
        {
            return out.push_str(node.raw());
        }
        let Range { start, end } = node.span();
        out.push_str(&text[start..=start]);
        let mut list = List { out, is_empty: true, indent: "" };
        let mut cursor = start + 1;
        let entries = node.entries().map(|(key, value)| (Some(key), value));
        for (key, value) in entries.chain(node.items().map(|item| (None, item))) {
            let gap = &text[cursor..key.unwrap_or(value).span().start];
            cursor = value.span().end;
            let key = key.map(|key| Self::take(text, key, &mut inner));
            let value = Self::take(text, value, &mut inner);
            match key {
                Some(key) => value.write_field(key, gap, &mut list),
                None => value.write_item(gap, &mut list, Self::write),
            }
        }
        for action in self.actions() {
            if let Action::Append(json) = action {
                list.separate(list.indent).push_str(json);
            }
        }
        out.push_str(&text[cursor..end]);
    }

    fn write_item(self, gap: &'a str, list: &mut List<'_, 'a>, write: fn(Self, &mut String)) {
        for action in self.actions() {
            if let Action::Before(json) = action {
                list.separate(gap).push_str(json);
            }
        }
        if !self.is_removed() {
            write(self, list.separate(gap));
        }
        for action in self.actions() {
            if let Action::After(json) = action {
                list.separate(gap).push_str(json);
            }
        }
    }

    fn write_field(self, key: Self, gap: &'a str, list: &mut List<'_, 'a>) {
        let is_removed = self.is_removed();
        let becomes_list =
            (is_removed && key.node.is_str("content") && self.node.kind() == Kind::String)
                || self.actions().any(|it| matches!(it, Action::Before(_) | Action::After(_)));
        if is_removed && !becomes_list {
            return;
        }
        let out = list.separate(gap);
        key.write(out);
        out.push_str(&self.text[key.node.span().end..self.node.span().start]);
        if !becomes_list {
            return self.write(out);
        }
        out.push('[');
        self.write_item("", &mut List { out, is_empty: true, indent: "" }, Self::write_as_block);
        out.push(']');
    }

    fn write_as_block(self, out: &mut String) {
        let mut string = String::new();
        self.write(&mut string);
        out.push_str(&Object::tagged("text").raw("text", string).finish());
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
