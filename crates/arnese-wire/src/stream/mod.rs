//! From the bytes of an event stream to a [`Reply`], in linear time.

mod block;
mod events;
mod sse;

use crate::json;
use crate::{ApiError, Block, Node, NotAReply, Reply};

/// Builds a reply from the chunks of its stream, however they are split.
#[derive(Default)]
pub struct Assembler {
    frames: sse::Decoder,
    scanner: json::Scanner,
    draft: events::Draft,
}

/// What one event added to the reply. Pings are no progress.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Progress<'a> {
    /// More of the answer, as a JSON string.
    Text(Node<'a>),
    /// More of the visible thinking, as a JSON string.
    Thinking(Node<'a>),
    /// A block is complete.
    Block(Block<'a>),
    /// Anything else.
    Other,
}

/// Why a stream gave no reply.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The API sent an `error` event.
    #[error(transparent)]
    Api(ApiError),
    /// It ended before `message_stop`.
    #[error("the stream ended before `message_stop`")]
    Cut,
    /// It broke the protocol.
    #[error("the stream is malformed: {0}")]
    Malformed(String),
}

impl From<json::Error> for Error {
    fn from(error: json::Error) -> Self {
        Self::Malformed(error.to_string())
    }
}

impl From<NotAReply> for Error {
    fn from(error: NotAReply) -> Self {
        Self::Malformed(error.to_string())
    }
}

impl std::fmt::Debug for Assembler {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Assembler")
            .field("is_complete", &self.is_complete())
            .finish_non_exhaustive()
    }
}

impl Assembler {
    /// The reply that a whole stream holds.
    pub fn assemble(stream: &[u8]) -> Result<Reply, Error> {
        let mut assembler = Self::default();
        assembler.feed(stream, |_| {})?;
        assembler.finish()
    }

    /// Takes the next chunk, and tells `listen` of each event that it completes.
    pub fn feed(
        &mut self,
        chunk: &[u8],
        mut listen: impl FnMut(Progress<'_>),
    ) -> Result<(), Error> {
        self.frames.feed(chunk, |data| {
            if self.draft.is_complete() {
                return Ok(());
            }
            let data = str::from_utf8(data).map_err(|error| Error::Malformed(error.to_string()))?;
            self.draft.apply(self.scanner.scan(data, json::MAX_DEPTH)?, &mut listen)
        })
    }

    /// Whether `message_stop` has come.
    pub fn is_complete(&self) -> bool {
        self.draft.is_complete()
    }

    /// The message so far without its content, which tells what a broken stream had used.
    pub fn outline(&self) -> Option<Reply> {
        self.draft.outline()
    }

    /// The reply, once the stream has ended.
    pub fn finish(mut self) -> Result<Reply, Error> {
        // The last event may lack its blank line. One that is cut short adds nothing.
        if let Err(error @ Error::Api(_)) = self.feed(b"\n\n", |_| {}) {
            return Err(error);
        }
        self.draft.finish()
    }
}
