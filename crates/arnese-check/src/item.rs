//! Messages and blocks as checks see them: each read in one pass over its fields.

use std::borrow::Cow;
use std::ops::Range;

use arnese_wire::json::Kind;
use arnese_wire::{Block, BlockKind, Message, Node, Role};

use crate::ledger::Answer;

/// Where a message, or a block of one, lies.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Place {
    pub message: usize,
    pub block: Option<usize>,
    pub span: Range<usize>,
}

/// One item of `messages`.
#[derive(Clone)]
pub(crate) struct Entry<'a> {
    pub node: Node<'a>,
    pub place: Place,
    pub role: Option<Role>,
    pub content: Option<Node<'a>>,
}

/// One block. Its common fields are at hand, and absent if null.
#[derive(Clone)]
pub(crate) struct Item<'a> {
    pub node: Node<'a>,
    pub place: Place,
    pub kind: BlockKind,
    pub tag: Cow<'a, str>,
    pub role: Option<Role>,
    /// A call's `id` or a result's `tool_use_id`.
    pub id: Option<Node<'a>>,
    pub name: Option<Node<'a>>,
    pub content: Option<Node<'a>>,
    pub status: Option<Node<'a>>,
    /// What a result is to the calls before it.
    pub answer: Answer,
}

impl Place {
    pub(crate) fn path(&self) -> String {
        match self.block {
            Some(block) => format!("messages.{}.content.{block}", self.message),
            None => format!("messages.{}", self.message),
        }
    }
}

impl<'a> Entry<'a> {
    pub(crate) fn read(index: usize, node: Node<'a>) -> Self {
        let place = Place { message: index, block: None, span: node.span() };
        Self { node, place, role: Message(node).role(), content: node.get("content") }
    }

    pub(crate) fn items(&self) -> impl Iterator<Item = Item<'a>> + use<'a> {
        let (message, role) = (self.place.message, self.role);
        let listed = self.content.is_some_and(|content| content.kind() == Kind::Array);
        self.content.into_iter().flat_map(Block::all).enumerate().map(
            move |(index, Block(node))| {
                Item::read(
                    node,
                    role,
                    Place { message, block: listed.then_some(index), span: node.span() },
                )
            },
        )
    }
}

impl<'a> Item<'a> {
    fn read(node: Node<'a>, role: Option<Role>, place: Place) -> Self {
        let block = Block(node);
        let get = |key| node.get(key).filter(|value| !value.is_null());
        Self {
            node,
            place,
            kind: block.kind(),
            tag: node.tag(),
            role,
            id: get("tool_use_id").or_else(|| get("id")),
            name: get("name"),
            content: get("content"),
            status: get("status"),
            answer: Answer::Unknown,
        }
    }

    /// The id of a call or of a result's call, or `""`.
    pub(crate) fn id(&self) -> Cow<'a, str> {
        self.id.and_then(Node::as_str).unwrap_or_default()
    }

    /// The tool that a call names, or `""`.
    pub(crate) fn name(&self) -> Cow<'a, str> {
        self.name.and_then(Node::as_str).unwrap_or_default()
    }

    /// Whether a result says that its call goes on.
    pub(crate) fn is_running(&self) -> bool {
        self.status.is_some_and(|status| status.is_str("running"))
    }
}
