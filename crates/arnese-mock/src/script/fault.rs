//! What can go wrong with one attempt.

use std::time::Duration;

use arnese_wire::ApiError;

use super::Step;

/// What an attempt at a [`Step`] gets in place of its reply.
///
/// A stream breaks in the middle of its last block, unless [`after_blocks`](Self::after_blocks)
/// says otherwise.
#[derive(Clone, Debug)]
#[must_use]
pub struct Fault {
    pub(crate) trouble: Trouble,
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) after_blocks: Option<usize>,
}

#[derive(Clone, Debug)]
pub(crate) enum Trouble {
    Status { status: u16, error: ApiError },
    Body { status: u16, body: String },
    Silence,
    Break(Break),
    MaxTokens,
    Refusal,
    PauseTurn,
    Instead(Box<Step>),
}

/// How a stream that has begun goes wrong.
#[derive(Clone, Debug)]
pub(crate) enum Break {
    Error(ApiError),
    Cut,
    End,
    Stall { ping: Option<Duration> },
}

impl Fault {
    /// An error with this status, and the type that the API gives it.
    pub fn status(status: u16) -> Self {
        Self::error(status, wording(status))
    }

    /// An error with this status and text.
    pub fn error(status: u16, message: impl Into<String>) -> Self {
        Self::new(Trouble::Status { status, error: ApiError::new(status, message) })
    }

    /// Any status with any body, as from a gateway.
    pub fn body(status: u16, body: impl Into<String>) -> Self {
        Self::new(Trouble::Body { status, body: body.into() })
    }

    /// An `error` event in the stream, of the type that goes with `status`. A plain request gets
    /// the status itself.
    pub fn error_event(status: u16) -> Self {
        Self::new(Trouble::Break(Break::Error(ApiError::new(status, wording(status)))))
    }

    /// The connection closes in the middle of the body.
    pub fn cut() -> Self {
        Self::new(Trouble::Break(Break::Cut))
    }

    /// The body ends cleanly but early, with no `message_stop`.
    pub fn unfinished() -> Self {
        Self::new(Trouble::Break(Break::End))
    }

    /// The body stops coming, and the connection stays open.
    pub fn stall() -> Self {
        Self::new(Trouble::Break(Break::Stall { ping: None }))
    }

    /// The stream goes on with nothing but a `ping` at each `interval`.
    pub fn stall_with_pings(interval: Duration) -> Self {
        Self::new(Trouble::Break(Break::Stall { ping: Some(interval) }))
    }

    /// No answer at all, not even a status.
    pub fn silence() -> Self {
        Self::new(Trouble::Silence)
    }

    /// The reply stops at `max_tokens`, halfway through its last call or text.
    pub fn max_tokens() -> Self {
        Self::new(Trouble::MaxTokens)
    }

    /// The whole reply, calls included, but stopped by `refusal`.
    pub fn refusal() -> Self {
        Self::new(Trouble::Refusal)
    }

    /// A web search and `pause_turn`. Sending that back is the next attempt at the same step.
    pub fn pause_turn() -> Self {
        Self::new(Trouble::PauseTurn)
    }

    /// Another reply, for a client that leaves it out and asks again.
    pub fn instead(step: Step) -> Self {
        Self::new(Trouble::Instead(Box::new(step)))
    }

    /// Adds a response header.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Adds `retry-after`, in seconds.
    pub fn retry_after(self, time: Duration) -> Self {
        self.header("retry-after", time.as_secs_f64().to_string())
    }

    /// Gives an error its `details.error_code`.
    pub fn code(mut self, code: impl Into<String>) -> Self {
        if let Trouble::Status { error, .. } | Trouble::Break(Break::Error(error)) =
            &mut self.trouble
        {
            error.code = Some(code.into());
        }
        self
    }

    /// Breaks the stream after `count` whole blocks and half of the next, if there is one.
    pub fn after_blocks(mut self, count: usize) -> Self {
        self.after_blocks = Some(count);
        self
    }

    fn new(trouble: Trouble) -> Self {
        Self { trouble, headers: Vec::new(), after_blocks: None }
    }
}

fn wording(status: u16) -> &'static str {
    match status {
        429 => "This request would exceed your rate limit.",
        500 => "Internal server error",
        529 => "Overloaded",
        _ => "arnese mock: a scripted fault",
    }
}
