//! Messages packed for sending. Every request resends them all, and a system call or even a clone
//! for each small one would cost more than everything else in a turn.

use std::sync::Arc;

use arnese_wire::Json;
use bytes::Bytes;

const PAGE_BYTES: usize = 32 * 1024;

/// A run of messages.
pub(crate) struct Page {
    /// All of them, each after a comma.
    pub bytes: Bytes,
    pub messages: Vec<Bytes>,
}

#[derive(Clone, Default)]
pub(super) struct Pages {
    full: Vec<Arc<Page>>,
    /// How many messages those hold.
    messages: usize,
}

impl Page {
    pub(crate) fn with_message(&self, index: usize, json: Bytes) -> Self {
        let mut messages = self.messages.clone();
        messages[index] = json;
        let pieces: Vec<_> = messages.iter().flat_map(|message| [b",", &message[..]]).collect();
        Self { bytes: pieces.concat().into(), messages }
    }
}

impl Pages {
    /// The pages of `messages`, which have only grown since the last call. Only the last page is
    /// ever packed again.
    pub(super) fn of(&mut self, messages: &mut [Json]) -> Arc<[Arc<Page>]> {
        let rest = &mut messages[self.messages..];
        let mut last = (!rest.is_empty()).then(|| {
            let bytes = Json::pack(rest);
            Arc::new(Page { bytes, messages: rest.iter().map(Json::as_bytes).cloned().collect() })
        });
        if let Some(full) = last.take_if(|page| page.bytes.len() >= PAGE_BYTES) {
            self.messages += full.messages.len();
            self.full.push(full);
        }
        self.full.iter().cloned().chain(last).collect()
    }
}
