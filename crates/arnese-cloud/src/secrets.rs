//! Keeping credentials out of errors. AWS quotes the session token when a signature does not match,
//! and a gateway may quote any key.

use arnese::client::Chunks;
use arnese::wire::ApiError;
use arnese::wire::stream::{Assembler, Error};
use futures_util::{StreamExt, TryStreamExt, stream};
use http::HeaderMap;
use memchr::memmem;

/// A shorter value is no credential, and would match ordinary words.
const MIN_SECRET_BYTES: usize = 8;
/// A longer event is content, and is not held back.
const MAX_ERROR_BYTES: usize = 1024 * 1024;

/// The values of a request's sensitive headers.
pub(crate) struct Secrets(Vec<String>);

impl Secrets {
    pub(crate) fn of(sent: &HeaderMap) -> Self {
        let values = sent.values().filter(|value| value.is_sensitive());
        let values = values.filter_map(|value| value.to_str().ok()?.rsplit(' ').next());
        Self(values.filter(|value| value.len() >= MIN_SECRET_BYTES).map(Into::into).collect())
    }

    pub(crate) fn redact(&self, text: String) -> String {
        self.0.iter().fold(text, |text, secret| text.replace(secret, "[redacted]"))
    }

    /// Works on the decoded text, since JSON may spell a token's `/` or `+` as an escape.
    pub(crate) fn redact_error(&self, mut error: ApiError) -> ApiError {
        error.message = self.redact(error.message);
        error.code = error.code.map(|code| self.redact(code));
        error
    }

    /// Redacts a stream's error events. All other bytes pass as they are, an event at a time.
    pub(crate) fn redact_stream(self, chunks: Chunks) -> Chunks {
        let mut event = Vec::new();
        let chunks_then_end = chunks.map_ok(Some).chain(stream::iter([Ok(None)]));
        let redacted = chunks_then_end.map_ok(move |chunk| {
            let Some(chunk) = chunk else {
                return self.redact_event(std::mem::take(&mut event)).into();
            };
            let mut passed = Vec::with_capacity(chunk.len());
            for line in chunk.split_inclusive(|byte| *byte == b'\n') {
                event.extend_from_slice(line);
                let is_whole = event.ends_with(b"\n\n") || event.ends_with(b"\n\r\n");
                if is_whole || event.len() > MAX_ERROR_BYTES {
                    event = self.redact_event(std::mem::take(&mut event));
                    passed.append(&mut event);
                }
            }
            passed.into()
        });
        redacted.boxed()
    }

    fn redact_event(&self, event: Vec<u8>) -> Vec<u8> {
        match memmem::find(&event, b"\"error\"").map(|_| Assembler::assemble(&event)) {
            Some(Err(Error::Api(error))) => {
                format!("event: error\ndata: {}\n\n", self.redact_error(error).to_json()).into()
            }
            _ => event,
        }
    }
}
