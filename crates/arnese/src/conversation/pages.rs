//! Messages packed for sending. Every request resends them all, and a system call for each small
//! one would cost more than everything else in a turn.

use std::sync::Arc;

use arnese_wire::Json;
use bytes::Bytes;

const PAGE_BYTES: usize = 32 * 1024;

#[derive(Clone, Default)]
pub(super) struct Pages {
    full: Vec<Bytes>,
    /// How many messages those hold.
    messages: usize,
}

impl Pages {
    /// The pages of `messages`, which have only grown since the last call. Only the last page is
    /// ever packed again.
    pub(super) fn of(&mut self, messages: &mut [Json]) -> Arc<[Bytes]> {
        let mut last = None;
        if self.messages < messages.len() {
            last = Some(Json::pack(&mut messages[self.messages..]));
        }
        if let Some(full) = last.take_if(|page| page.len() >= PAGE_BYTES) {
            self.full.push(full);
            self.messages = messages.len();
        }
        self.full.iter().cloned().chain(last).collect()
    }
}
