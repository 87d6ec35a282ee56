//! A request reduced to what the cache and bound thinking depend on.

use std::hash::{BuildHasher, Hash};
use std::ops::Range;

use arnese_wire::json::Kind;
use arnese_wire::{Binding, Block, BlockKind, Message, Models, Node, Role};
use foldhash::quality::FixedState;

use super::Section;
use super::digest::{self, Digest};
use crate::request::messages_of;
use crate::tool::Tool;

/// A digest of each tool and block of a request. It holds none of their content.
///
/// Spacing, escapes, markers and deferred tools make no difference to it. The digests are not
/// cryptographic, and may differ between releases.
#[derive(Clone, Debug)]
pub struct Fingerprint {
    pub(super) parts: Vec<Part>,
    pub(super) settings: Vec<Setting>,
    pub(super) binds_thinking: bool,
    /// Whether the API holds the start of the prompt, so that there is nothing to compare.
    pub(super) continues_thread: bool,
    has_image: bool,
    has_citations: bool,
}

/// A tool or a block.
#[derive(Clone, Debug)]
pub(super) struct Part {
    pub section: Section,
    pub origin: Origin,
    pub span: Range<usize>,
    pub digest: u64,
    pub order: u64,
    pub bytes: usize,
    pub is_marked: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Origin {
    Tool {
        index: usize,
        name: u64,
    },
    /// The index is that of a block, unless the content is a string.
    System(Option<usize>),
    Message {
        index: usize,
        block: Option<usize>,
        role: Option<Role>,
        kind: BlockKind,
    },
}

/// A parameter that changes the prompt from some section on.
#[derive(Clone, Debug)]
pub(super) struct Setting {
    pub name: &'static str,
    pub section: Section,
    pub digest: u64,
}

impl Fingerprint {
    /// Reads a request body, or a bare `messages` or `tools` array.
    pub fn of(request: Node<'_>, models: &Models) -> Self {
        let model = request.get_str("model").and_then(|id| models.get(&id));
        let mut print = Self {
            parts: Vec::new(),
            settings: Vec::new(),
            binds_thinking: model
                .and_then(|model| model.binding)
                .is_some_and(|it| it != Binding::Unchecked),
            continues_thread: request
                .get("thread")
                .is_some_and(|thread| thread.tag() == "continue"),
            has_image: false,
            has_citations: false,
        };
        print.read_parts(request);
        if request.get("cache_control").is_some_and(|marker| !marker.is_null())
            && let Some(last) = print.parts.iter_mut().rfind(|part| !part.is_thinking())
        {
            last.is_marked = true;
        }

        let text =
            |outer: &str, key: &str, default: &str| {
                let stated =
                    request.get(outer).and_then(|outer| outer.get(key)).filter(|it| !it.is_null());
                hash(stated.map_or(default.into(), |it| {
                    it.as_str().unwrap_or_else(|| it.canonical().into())
                }))
            };
        let id = model.map(|model| model.id.as_str().into()).or(request.get_str("model"));
        let effort = model.and_then(|model| model.default_effort.as_deref()).unwrap_or("high");
        let thinks = model.is_some_and(|model| model.thinks_by_default == Some(true));
        let thinking = text("thinking", "type", if thinks { "adaptive" } else { "disabled" });
        let parallel = text("tool_choice", "disable_parallel_tool_use", "false");
        let choice = (text("tool_choice", "type", "auto"), text("tool_choice", "name", ""));
        let settings = [
            ("model", Section::Tools, hash(id)),
            (
                "speed",
                Section::System,
                hash(request.get("speed").is_some_and(|it| it.is_str("fast"))),
            ),
            ("output_config.format", Section::System, text("output_config", "format", "")),
            ("citations", Section::System, hash(print.has_citations)),
            ("tool_choice", Section::Messages, hash(choice)),
            ("tool_choice.disable_parallel_tool_use", Section::Messages, parallel),
            (
                "thinking",
                Section::Messages,
                hash((thinking, text("thinking", "budget_tokens", ""))),
            ),
            ("output_config.effort", Section::Messages, text("output_config", "effort", effort)),
            ("images", Section::Messages, hash(print.has_image)),
        ];
        print.settings =
            settings.map(|(name, section, digest)| Setting { name, section, digest }).into();
        print
    }

    /// A digest of the first block of the first message: a key to file a conversation under.
    pub fn opening(&self) -> Option<u64> {
        self.section(Section::Messages).first().map(|part| part.digest)
    }

    fn read_parts(&mut self, request: Node<'_>) {
        for tool in Tool::all(request).filter(|tool| !tool.flag("defer_loading")) {
            // The web tools are switched on in the system prompt, and leave the others cached.
            let section =
                if tool.tag.starts_with("web_") { Section::System } else { Section::Tools };
            let name = hash(if tool.name.is_empty() { &tool.tag } else { &tool.name });
            self.add(section, Origin::Tool { index: tool.index, name }, tool.node);
        }
        self.parts.sort_by_key(|part| part.section);
        let listed = |index, block: Block<'_>| (block.0.kind() != Kind::String).then_some(index);
        let system = request.get("system").filter(|system| !system.is_empty());
        for (index, block) in system.into_iter().flat_map(Block::all).enumerate() {
            self.add(Section::System, Origin::System(listed(index, block)), block.0);
        }
        for (index, message) in messages_of(request).into_iter().flat_map(Node::items).enumerate() {
            let role = Message(message).role();
            for (at, block) in Message(message).blocks().enumerate() {
                let origin =
                    Origin::Message { index, block: listed(at, block), role, kind: block.kind() };
                self.add(Section::Messages, origin, block.0);
            }
        }
    }

    fn add(&mut self, section: Section, origin: Origin, node: Node<'_>) {
        let role =
            if let Origin::Message { role, .. } = origin { role.map(Role::as_str) } else { None };
        let Digest { meaning, order, bytes, is_marked, has_image, has_citations } =
            Digest::of(node);
        let digest = hash((role, meaning));
        self.has_image |= has_image;
        self.has_citations |= has_citations;
        self.parts.push(Part {
            section,
            origin,
            span: node.span(),
            digest,
            order,
            bytes,
            is_marked,
        });
    }

    /// How many parts come before `section`.
    pub(super) fn start_of(&self, section: Section) -> usize {
        self.parts.partition_point(|part| part.section < section)
    }

    pub(super) fn section(&self, section: Section) -> &[Part] {
        &self.parts
            [self.start_of(section)..self.parts.partition_point(|part| part.section <= section)]
    }

    /// How many parts the request writes to the cache.
    pub(super) fn cached(&self) -> usize {
        self.parts.iter().rposition(|part| part.is_marked).map_or(0, |last| last + 1)
    }
}

impl Part {
    pub(super) fn path(&self) -> String {
        let (list, index) = match self.origin {
            Origin::Tool { index, .. } => ("tools".into(), Some(index)),
            Origin::System(index) => ("system".into(), index),
            Origin::Message { index, block, .. } => (format!("messages.{index}.content"), block),
        };
        index.map_or(list.clone(), |index| format!("{list}.{index}"))
    }

    pub(super) fn kind(&self) -> Option<BlockKind> {
        if let Origin::Message { kind, .. } = self.origin { Some(kind) } else { None }
    }

    pub(super) fn tool_name(&self) -> Option<u64> {
        if let Origin::Tool { name, .. } = self.origin { Some(name) } else { None }
    }

    pub(super) fn is_thinking(&self) -> bool {
        self.kind() == Some(BlockKind::Thinking)
    }

    pub(super) fn is_reply(&self) -> bool {
        matches!(self.origin, Origin::Message { role: Some(Role::Assistant), .. })
    }
}

pub(super) fn tokens(parts: &[Part]) -> u64 {
    digest::tokens(parts.iter().map(|part| part.bytes).sum())
}

fn hash(value: impl Hash) -> u64 {
    FixedState::default().hash_one(value)
}
