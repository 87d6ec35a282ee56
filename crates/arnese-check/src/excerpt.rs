//! Finding one long text inside another without keeping it.

use std::hash::BuildHasher;

use arnese_wire::Node;
use foldhash::fast::FixedState;

/// How many bytes are hashed at each end. A shorter text than two ends may repeat by chance.
const END: usize = 40;

/// The length and end of a text. It is filed under the hash of its start.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Excerpt {
    length: usize,
    end: u64,
}

impl Excerpt {
    pub(crate) fn of(text: Node<'_>) -> Option<(u64, Self)> {
        let text = text.raw_str()?.as_bytes();
        Some((key(text)?, Self { length: text.len(), end: hash(text.last_chunk()?) }))
    }

    /// Whether `text`, whose start has this excerpt's key, goes on to end as it does.
    pub(crate) fn opens(self, text: &[u8]) -> bool {
        text.get(..self.length)
            .and_then(<[u8]>::last_chunk)
            .is_some_and(|end| hash(end) == self.end)
    }
}

/// The places at which a pasted text would start, each with its key and all that follows: the
/// start of `text`, of a line, and after a colon or a tag.
pub(crate) fn openings(text: Node<'_>) -> impl Iterator<Item = (u64, &[u8])> {
    let text = text.raw_str().unwrap_or_default().as_bytes();
    let starts = memchr::memchr3_iter(b'\\', b':', b'>', text).filter_map(|at| match text[at..] {
        [b'\\', b'n', ..] | [b':', b' ', ..] => Some(at + 2),
        [b'>', ..] => Some(at + 1),
        _ => None,
    });
    std::iter::once(0).chain(starts).map_while(|at| Some((key(&text[at..])?, &text[at..])))
}

fn key(text: &[u8]) -> Option<u64> {
    text.first_chunk().filter(|_| text.len() >= 2 * END).map(hash)
}

fn hash(bytes: &[u8; END]) -> u64 {
    FixedState::default().hash_one(bytes)
}
