//! Blocks as a person reads them.

use std::borrow::Cow;

use arnese_wire::json::Kind;
use arnese_wire::{Block, BlockKind, Node};

use crate::terminal::{one_line, visible};

const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const NAME_CHARACTERS: usize = 200;

#[derive(Clone)]
pub(super) enum Part<'a> {
    Text(String),
    Image { media_type: &'static str, base64: Cow<'a, str> },
}

/// Other people's text, with its hidden characters spelled out.
pub(super) fn text(text: &str) -> String {
    visible(text.replace("\r\n", "\n").trim_end()).into_owned()
}

/// Like [`text`], for a place that holds one line.
pub(super) fn name(name: &str) -> String {
    one_line(&visible(name), NAME_CHARACTERS)
}

/// A string as its text, and any other value as it was written.
pub(super) fn value(value: Node<'_>) -> String {
    text(&value.as_str().unwrap_or(value.raw().into()))
}

pub(super) fn parts<'a>(blocks: impl IntoIterator<Item = Block<'a>>) -> Vec<Part<'a>> {
    let mut parts = Vec::new();
    blocks.into_iter().for_each(|block| add(block, &mut parts));
    parts
}

/// What a result holds. A server's result may hold one object in place of a list.
pub(super) fn inside(result: Block<'_>) -> impl Iterator<Item = Block<'_>> {
    let single = result.0.get("content").filter(|content| content.kind() == Kind::Object);
    result.content().chain(single.map(Block))
}

/// Where a text block says that its words come from.
pub(super) fn sources(block: Block<'_>) -> impl Iterator<Item = String> {
    let citations = block.0.get("citations").into_iter().flat_map(Node::items);
    citations.filter_map(|citation| {
        let mut keys = ["url", "source", "document_title"].into_iter();
        keys.find_map(|key| citation.get_str(key)).map(|source| name(&source))
    })
}

fn add<'a>(block: Block<'a>, parts: &mut Vec<Part<'a>>) {
    if let Some(words) = block.text() {
        return parts.push(Part::Text(text(&words)));
    }
    if let Some(image) = image(block) {
        return parts.push(image);
    }
    // Any other block, known or not, is its type and its readable fields.
    let mut lines = format!("[{}]", name(&block.0.tag()));
    let source = block.0.get("source").filter(|source| source.kind() == Kind::Object);
    let is_binary = source.is_some_and(|source| source.tag() == "base64");
    for (key, field) in block.0.entries().chain(source.into_iter().flat_map(Node::entries)) {
        let key = value(key);
        let is_opaque = matches!(&*key, "type" | "content" | "citations" | "cache_control")
            || key.starts_with("encrypted_")
            || key == "source" && source.is_some()
            || key == "data" && is_binary;
        if !(is_opaque || field.is_null() || field.is_empty()) {
            lines += &format!("\n{key}: {}", value(field));
        }
    }
    parts.push(Part::Text(lines));
    inside(block)
        .chain(source.map(Block).into_iter().flat_map(inside))
        .for_each(|it| add(it, parts));
}

fn image(block: Block<'_>) -> Option<Part<'_>> {
    let source = block.0.get("source").filter(|_| block.kind() == BlockKind::Image)?;
    let declared = source.get_str("media_type")?;
    let media_type = IMAGE_TYPES.into_iter().find(|known| *known == declared)?;
    Some(Part::Image { media_type, base64: source.get_str("data")? })
}
