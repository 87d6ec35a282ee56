//! The head of a request, as checks see it.

use std::borrow::Cow;
use std::collections::HashMap;

use arnese_wire::json::Kind;
use arnese_wire::{Model, Node};

use crate::Options;

/// Everything about a request but its messages.
#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub options: &'a Options,
    /// The request object, or the bare array that stands in for it.
    pub head: Node<'a>,
    /// The model's facts, if it is in the table.
    pub model: Option<&'a Model>,
    pub catalogue: &'a Catalogue,
}

/// One entry of `tools`.
pub(crate) struct Tool<'a> {
    pub index: usize,
    pub node: Node<'a>,
    /// Its name, or `""`.
    pub name: Cow<'a, str>,
    /// Its `type`; `custom` if it has none.
    pub tag: Cow<'a, str>,
}

/// What is looked up about the tools, gathered once.
#[derive(Default)]
pub(crate) struct Catalogue {
    by_name: HashMap<Box<str>, Declared>,
}

/// The first tool of a name.
pub(crate) struct Declared {
    pub index: usize,
}

impl<'a> Request<'a> {
    pub(crate) fn new(head: Node<'a>, options: &'a Options, catalogue: &'a Catalogue) -> Self {
        let model = head.get_str("model").and_then(|id| options.models.get(&id));
        Self { options, head, model, catalogue }
    }

    /// A field of the request, unless it is null.
    pub(crate) fn get(&self, key: &str) -> Option<Node<'a>> {
        self.head.get(key).filter(|value| !value.is_null())
    }

    pub(crate) fn tools(&self) -> impl Iterator<Item = Tool<'a>> + use<'a> {
        Tool::all(self.head)
    }

    /// Whether the body holds only the newest messages of a thread that the API keeps.
    pub(crate) fn continues_thread(&self) -> bool {
        self.get("thread").is_some_and(|thread| thread.tag() == "continue")
    }
}

/// The `messages` of a request, or the array itself if it is a bare list of messages.
pub(crate) fn messages_of(root: Node<'_>) -> Option<Node<'_>> {
    let is_message = |item: Node<'_>| item.get("role").or(item.get("content")).is_some();
    root.get("messages").or_else(|| root.items().take(8).any(is_message).then_some(root))
}

/// The `tools` of a request, or the array itself if it is a bare list of tools.
pub(crate) fn tools_of(root: Node<'_>) -> Option<Node<'_>> {
    let bare = root.kind() == Kind::Array && messages_of(root).is_none();
    if bare { Some(root) } else { root.get("tools") }
}

impl<'a> Tool<'a> {
    pub(crate) fn all(root: Node<'a>) -> impl Iterator<Item = Self> + use<'a> {
        tools_of(root).into_iter().flat_map(Node::items).enumerate().map(|(index, node)| Self {
            index,
            node,
            name: node.get_str("name").unwrap_or_default(),
            tag: node.get_str("type").unwrap_or("custom".into()),
        })
    }

    /// Whether the user defines it, rather than Anthropic.
    pub(crate) fn is_custom(&self) -> bool {
        self.tag == "custom"
    }

    /// Whether a field such as `strict` or `defer_loading` is true.
    pub(crate) fn flag(&self, key: &str) -> bool {
        self.node.get(key).and_then(Node::as_bool).unwrap_or(false)
    }
}

impl Catalogue {
    pub(crate) fn of(head: Node<'_>) -> Self {
        let mut catalogue = Self::default();
        for tool in Tool::all(head).filter(|tool| !tool.name.is_empty()) {
            catalogue.by_name.entry(tool.name.into()).or_insert(Declared { index: tool.index });
        }
        catalogue
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Declared> {
        self.by_name.get(name)
    }
}
