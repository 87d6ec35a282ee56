//! A request body that shares its bytes with the conversation.

use std::sync::Arc;

use bytes::Bytes;

/// A list of slices of known total length, which can be sent again without copying.
#[derive(Clone, Debug)]
pub struct Body {
    slices: Arc<[Bytes]>,
    length: usize,
}

impl Body {
    /// The slices, in order.
    pub fn slices(&self) -> &[Bytes] {
        &self.slices
    }

    /// The value of `content-length`.
    pub fn content_length(&self) -> usize {
        self.length
    }

    /// The body in one piece.
    pub fn to_bytes(&self) -> Bytes {
        self.slices.concat().into()
    }
}

impl FromIterator<Bytes> for Body {
    fn from_iter<I: IntoIterator<Item = Bytes>>(slices: I) -> Self {
        let slices: Arc<[Bytes]> = slices.into_iter().collect();
        Self { length: slices.iter().map(Bytes::len).sum(), slices }
    }
}
