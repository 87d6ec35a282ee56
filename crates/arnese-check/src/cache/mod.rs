//! Why a request can't read from the prompt cache what the one before it wrote.
//!
//! ```
//! use arnese_check::cache::{Cause, Fingerprint};
//! use arnese_wire::{Json, Models};
//!
//! let at = |time: &str| -> Result<Fingerprint, arnese_wire::json::Error> {
//!     let request = format!(r#"{{"system": "It is {time}.", "cache_control": {{"type": "ephemeral"}}}}"#);
//!     Ok(Fingerprint::of(request.parse::<Json>()?.root(), Models::builtin()))
//! };
//! let change = at("9:05")?.change_from(&at("9:00")?).expect("the prompt changed");
//! assert_eq!((change.cause, &*change.at), (Cause::SystemChanged, "system"));
//! # Ok::<(), arnese_wire::json::Error>(())
//! ```

mod compare;
pub mod digest;
mod fingerprint;

use std::ops::Range;

pub use fingerprint::Fingerprint;

/// The first thing that keeps a request from reading all that an earlier one cached.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Change {
    /// What kind of change it is.
    pub cause: Cause,
    /// Its dotted path in the later request; in the earlier one, for something removed.
    pub at: String,
    /// The bytes that differ, in the earlier request and in the later, if one replaced the other.
    pub spans: Option<[Range<usize>; 2]>,
    /// The section in which the cache is lost, together with all that follows.
    pub lost_from: Section,
    /// About how many tokens of the earlier request are paid for again, at four bytes a token.
    pub lost_tokens: u64,
    /// Whether the later request holds thinking that is bound to a prefix it no longer has.
    pub breaks_thinking: bool,
    /// Whether the first message that differs is one of the model's own.
    pub edits_reply: bool,
}

/// The parts of a prompt, in the order in which they are cached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Section {
    /// The tools that are not deferred.
    Tools,
    /// The system prompt.
    System,
    /// The history.
    Messages,
}

/// A kind of [`Change`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// Another model is asked.
    ModelChanged,
    /// The same tools are in another order.
    ToolsReordered,
    /// A tool is new.
    ToolAdded,
    /// A tool is gone.
    ToolRemoved,
    /// A tool's definition differs.
    ToolEdited,
    /// The system prompt differs.
    SystemChanged,
    /// A parameter that is part of the prompt differs.
    SettingChanged,
    /// An earlier message differs.
    MessageEdited,
    /// Earlier messages are left out.
    HistoryTrimmed,
    /// A thinking block is left out.
    ThinkingDropped,
    /// The keys of a schema or an input are in another order.
    KeysReordered,
    /// Nothing has a `cache_control`.
    NoMarker,
    /// The nearest marker is too far past what was cached.
    MarkerOutOfReach,
    /// The last marker has not moved on with the history.
    MarkerStuck,
}

impl Section {
    /// `tools`, `system` or `messages`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Tools => "tools",
            Self::System => "system",
            Self::Messages => "messages",
        }
    }
}

impl Cause {
    /// Its name, such as `tools-reordered`.
    pub fn name(self) -> &'static str {
        self.entry()[0]
    }

    /// What happened, in a clause.
    pub fn summary(self) -> &'static str {
        self.entry()[1]
    }

    /// How to keep the cache.
    pub fn mend(self) -> &'static str {
        self.entry()[2]
    }

    fn entry(self) -> [&'static str; 3] {
        match self {
            Self::ModelChanged => [
                "model-changed",
                "the model changed, and each model has its own cache",
                "Keep one model for a conversation; give other work a conversation of its own.",
            ],
            Self::ToolsReordered => [
                "tools-reordered",
                "the same tools are listed in another order",
                "Sort the tools by name. A hash map or a server's listing gives no steady order.",
            ],
            Self::ToolAdded => [
                "tool-added",
                "a tool was added",
                "Declare it from the start, or add it with `defer_loading` or a `tool_addition` block.",
            ],
            Self::ToolRemoved => [
                "tool-removed",
                "a tool was removed",
                "Leave it declared, and use `tool_choice: none` or a `tool_removal` block.",
            ],
            Self::ToolEdited => [
                "tool-edited",
                "a tool's definition changed",
                "Keep dates, counts and lists that vary out of descriptions and schemas.",
            ],
            Self::SystemChanged => [
                "system-changed",
                "the system prompt changed",
                "Keep it fixed, and put what varies, such as the time, in the newest message.",
            ],
            Self::SettingChanged => [
                "setting-changed",
                "a setting that is part of the prompt changed",
                "Give it one value for the whole conversation, or change it seldom.",
            ],
            Self::MessageEdited => [
                "message-edited",
                "an earlier message changed",
                "Only append: resend each message as it was first sent or received.",
            ],
            Self::HistoryTrimmed => [
                "history-trimmed",
                "part of the history was left out",
                "Trim seldom and by a lot, or let the API do it with `context_management`.",
            ],
            Self::ThinkingDropped => [
                "thinking-dropped",
                "a thinking block was left out",
                "Resend every thinking block, those with empty text too.",
            ],
            Self::KeysReordered => [
                "keys-reordered",
                "the keys of a schema or of a call's input are in another order",
                "Keep such JSON as text, or in maps that keep their order.",
            ],
            Self::NoMarker => [
                "no-marker",
                "there is no `cache_control`, so nothing is cached",
                "Add `\"cache_control\": {\"type\": \"ephemeral\"}` at the top level of every request.",
            ],
            Self::MarkerOutOfReach => [
                "marker-out-of-reach",
                "no marker is at the end of what was cached, or within 20 blocks after it",
                "Keep a marker on the block that the request before marked last.",
            ],
            Self::MarkerStuck => [
                "marker-stuck",
                "the last marker stayed where it was, so newer messages are never cached",
                "Move it to the last block on each turn, or use a top-level `cache_control`.",
            ],
        }
    }
}
