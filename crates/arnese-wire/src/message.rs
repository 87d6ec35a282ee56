//! Typed views of messages and their blocks.

use std::borrow::Cow;

use crate::json::{Kind, Node, Object};

/// The one key of the object that holds a call's input when that was no JSON object.
const MALFORMED_INPUT: &str = "INVALID_JSON";

/// Who a message is from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// The person, and the results of tools.
    User,
    /// The model.
    Assistant,
    /// The operator, in the middle of a conversation.
    System,
}

impl Role {
    /// The role's name on the wire.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Assistant => "assistant",
            Self::System => "system",
        }
    }
}

/// An item of `messages`, or a reply.
#[derive(Clone, Copy, Debug)]
pub struct Message<'a>(pub Node<'a>);

impl<'a> Message<'a> {
    /// The role, if it is one that the API knows.
    pub fn role(self) -> Option<Role> {
        let role = self.0.get("role")?;
        [Role::User, Role::Assistant, Role::System].into_iter().find(|r| role.is_str(r.as_str()))
    }

    /// The blocks of its content.
    pub fn blocks(self) -> impl Iterator<Item = Block<'a>> + Clone {
        self.0.get("content").into_iter().flat_map(Block::all)
    }

    /// Its text blocks, joined.
    pub fn text(self) -> String {
        self.blocks().filter_map(Block::text).collect()
    }
}

/// What a block is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BlockKind {
    /// `text`, or content given as a string.
    Text,
    /// `image`.
    Image,
    /// `document`.
    Document,
    /// `search_result`.
    SearchResult,
    /// `thinking` or `redacted_thinking`.
    Thinking,
    /// `tool_use`: a call that the client must answer.
    Call,
    /// `tool_result`.
    Result,
    /// `server_tool_use` or `mcp_tool_use`: a call that the API answers itself.
    ServerCall,
    /// The API's answer to its own call, such as `web_search_tool_result`.
    ServerResult,
    /// `compaction`: the API's summary of the history before it.
    Compaction,
    /// `fallback`: the point at which another model took over.
    Fallback,
    /// Any other block; see [`Node::tag`].
    Other,
}

impl BlockKind {
    /// The kind of a block with this `type`.
    #[inline]
    pub fn of(tag: &str) -> Self {
        match tag {
            "text" => Self::Text,
            "image" => Self::Image,
            "document" => Self::Document,
            "search_result" => Self::SearchResult,
            "thinking" | "redacted_thinking" => Self::Thinking,
            "tool_use" => Self::Call,
            "tool_result" => Self::Result,
            "server_tool_use" | "mcp_tool_use" => Self::ServerCall,
            "compaction" => Self::Compaction,
            "fallback" => Self::Fallback,
            tag if tag.ends_with("_tool_result") => Self::ServerResult,
            _ => Self::Other,
        }
    }
}

/// One content block. Content given as a bare string is one text block.
#[derive(Clone, Copy, Debug)]
pub struct Block<'a>(pub Node<'a>);

impl<'a> Block<'a> {
    /// Opens the id of a call that arnese wrote, so that an attachment could enter as its result.
    pub const STAND_IN_PREFIX: &'static str = "toolu_arnese_";

    /// The blocks of a `content` or `system` value.
    pub fn all(content: Node<'a>) -> impl Iterator<Item = Self> + Clone {
        let bare = (content.kind() == Kind::String).then_some(content);
        bare.into_iter().chain(content.items()).map(Block)
    }

    /// What the block is.
    pub fn kind(self) -> BlockKind {
        if self.0.kind() == Kind::String { BlockKind::Text } else { BlockKind::of(&self.0.tag()) }
    }

    /// The string of a text block, not yet decoded.
    pub fn text_node(self) -> Option<Node<'a>> {
        (self.kind() == BlockKind::Text).then(|| self.0.get("text").unwrap_or(self.0))
    }

    /// The text of a text block.
    pub fn text(self) -> Option<Cow<'a, str>> {
        self.text_node()?.as_str()
    }

    /// The id of a call, or of the call that a result answers.
    pub fn call_id(self) -> Option<Cow<'a, str>> {
        self.0.get_str("tool_use_id").or_else(|| self.0.get_str("id"))
    }

    /// The tool that a call names.
    pub fn name(self) -> Option<Cow<'a, str>> {
        self.0.get_str("name")
    }

    /// The toolset of a member's call or result.
    pub fn toolset_name(self) -> Option<Cow<'a, str>> {
        self.0.get_str("toolset_name")
    }

    /// A call's input.
    pub fn input(self) -> Option<Node<'a>> {
        self.0.get("input")
    }

    /// Whether a call was made by code in the API's container rather than by the model itself.
    pub fn is_called_from_code(self) -> bool {
        self.0.get("caller").is_some_and(|caller| caller.tag().starts_with("code_execution"))
    }

    /// Whether it is a call that the model did not make, or the result of one.
    pub fn is_stand_in(self) -> bool {
        self.call_id().is_some_and(|id| id.starts_with(Self::STAND_IN_PREFIX))
    }

    /// The text in an `input` that [`wrap_malformed_input`](Self::wrap_malformed_input) made.
    pub fn unwrap_malformed_input(input: Node<'a>) -> Option<Cow<'a, str>> {
        input.get_str(MALFORMED_INPUT)
    }

    /// An input that the API takes back and that holds `text`, which is no JSON object.
    pub fn wrap_malformed_input(text: &str) -> String {
        Object::new().str(MALFORMED_INPUT, text).finish()
    }

    /// The blocks inside a result.
    pub fn content(self) -> impl Iterator<Item = Self> + Clone {
        Message(self.0).blocks()
    }

    /// Whether a result reports a failure.
    pub fn is_error(self) -> bool {
        self.0.get("is_error").and_then(Node::as_bool).unwrap_or(false)
            || self.0.get("status").is_some_and(|status| status.is_str("failed"))
    }
}
