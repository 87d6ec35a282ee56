//! Digests of what the model is shown, however the JSON is spaced and escaped.

use std::hash::{BuildHasher, Hash};

use arnese_wire::json::Kind;
use arnese_wire::{Block, Node};
use foldhash::quality::FixedState;

/// What an image or file counts for. Its bytes say little about its tokens.
const MEDIA_BYTES: usize = 6000;

/// What is learned in one pass over a block or a tool.
#[derive(Default)]
pub(super) struct Reading {
    /// The order of keys in its schema or input, which the model sees as written.
    pub order: u64,
    pub bytes: usize,
    pub is_marked: bool,
    pub has_image: bool,
    pub has_citations: bool,
}

pub(super) fn hash(value: impl Hash) -> u64 {
    FixedState::default().hash_one(value)
}

impl Reading {
    /// The digest of a block or tool, less its marker and the fields that only state a default.
    pub(super) fn block(&mut self, block: Node<'_>) -> u64 {
        let field = |key: &str, digest: u64| hash((key, digest));
        if block.kind() == Kind::String {
            return field("type", hash("text")).wrapping_add(field("text", self.value(block)));
        }
        let mut digest = 0_u64;
        for (key, value) in
            block.entries().filter(|(_, value)| !matches!(value.raw(), "null" | "false"))
        {
            let key = key.as_str().unwrap_or_default();
            let order = self.order;
            let of_value = match &*key {
                "cache_control" => {
                    self.is_marked = true;
                    continue;
                }
                "caller" if value.tag() == "direct" => continue,
                "type" if value.is_str("custom") => continue,
                "citations" if value.is_empty() => continue,
                "content" if value.kind() != Kind::Object => {
                    Block::all(value).fold(0, |all, inner| hash((all, self.block(inner.0))))
                }
                "source" if value.tag() == "base64" => {
                    self.bytes += MEDIA_BYTES;
                    Self::default().value(value)
                }
                _ => self.value(value),
            };
            if !matches!(&*key, "input" | "input_schema") {
                self.order = order;
            }
            self.has_image |= key == "type" && value.is_str("image");
            self.has_citations |=
                key == "citations" && value.get("enabled").is_some_and(|on| on.raw() == "true");
            digest = digest.wrapping_add(field(&key, of_value));
        }
        digest
    }

    pub(super) fn value(&mut self, value: Node<'_>) -> u64 {
        match value.kind() {
            Kind::Array => value.items().fold(1, |all, item| hash((all, self.value(item)))),
            Kind::Object => value.entries().fold(2, |all: u64, (key, value)| {
                let key = self.value(key);
                self.order = hash((self.order, key));
                all.wrapping_add(hash((key, self.value(value))))
            }),
            _ => {
                self.bytes += value.raw().len();
                value.as_str().map_or_else(|| !hash(value.raw()), |text| hash(&*text))
            }
        }
    }
}
