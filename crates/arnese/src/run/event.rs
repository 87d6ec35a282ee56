//! What a run reports as it goes.

use arnese_wire::{StopReason, Usage};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::mpsc;

use super::{Hooks, Pending};

/// One thing that happened in a run. It serialises as an object with a `type`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event {
    /// A request is on its way.
    #[non_exhaustive]
    Request {
        /// Counted from 1.
        turn: u32,
    },
    /// More of the model's text.
    #[non_exhaustive]
    Text {
        /// The new piece.
        text: String,
    },
    /// More of the model's visible thinking.
    #[non_exhaustive]
    Thinking {
        /// The new piece.
        text: String,
    },
    /// A whole block that no other event tells of: a server tool's call or result, text with
    /// citations, a summary, or something new.
    #[non_exhaustive]
    Block {
        /// As the API sent it.
        block: Value,
    },
    /// All since the last `request` is void: its text, and any calls that it started.
    #[non_exhaustive]
    Discard {
        /// Why.
        reason: String,
        /// The pause before the request is tried again, if it is.
        retry_in_ms: Option<u64>,
    },
    /// A reply is whole.
    #[non_exhaustive]
    Reply {
        /// Why the model stopped.
        stop_reason: StopReason,
        /// What this reply used.
        usage: Usage,
    },
    /// A call begins, or is about to get an error result without running.
    #[non_exhaustive]
    Call {
        /// Its id.
        id: String,
        /// Its tool, as `toolset.member` for a member.
        name: String,
        /// Its input.
        input: Value,
    },
    /// A call has its result.
    #[non_exhaustive]
    CallResult {
        /// Its id.
        id: String,
        /// Its tool.
        name: String,
        /// Whether it failed.
        is_error: bool,
        /// Its text.
        text: String,
        /// How long it ran.
        ms: u64,
    },
    /// A call needs approval.
    Ask(Pending),
    /// Something that the user should know, such as a repair or a lost cache.
    #[non_exhaustive]
    Notice {
        /// In a sentence.
        message: String,
    },
    /// The run is over. This is always the last event.
    #[non_exhaustive]
    Result {
        /// `finished`, or the [name](crate::Cause::name) of what ended it.
        status: String,
        /// The text of the model's last turn.
        text: String,
        /// Why it did not finish.
        error: Option<String>,
        /// The calls that wait for approval.
        pending: Vec<Pending>,
        /// The replies that it had.
        turns: u32,
        /// What it used.
        usage: Usage,
    },
}

#[derive(Clone)]
pub(super) struct Listeners {
    pub hooks: Hooks,
    pub stream: Option<mpsc::UnboundedSender<Event>>,
}

impl Listeners {
    /// Makes the event only if someone listens.
    pub(super) fn emit(&self, event: impl FnOnce() -> Event) {
        if self.stream.is_none() && self.hooks.iter().len() == 0 {
            return;
        }
        let event = event();
        self.hooks.iter().for_each(|hook| hook.on_event(&event));
        if let Some(stream) = &self.stream {
            // A dropped stream has already asked the run to stop.
            let _ = stream.send(event);
        }
    }

    pub(super) fn notice(&self, message: impl Into<String>) {
        self.emit(|| Event::Notice { message: message.into() });
    }
}
