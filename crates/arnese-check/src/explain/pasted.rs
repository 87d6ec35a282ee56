//! Finding the API's words in a pasted text.
//!
//! Terminals wrap lines mid-word, Markdown eats backticks and gateways escape once a hop, so both
//! sides are compared as their letters and digits alone.

use std::collections::BTreeSet;

use foldhash::HashMap;
use memchr::memmem;

use crate::wording::split_at_hole;

/// So many letters in a row are shared by no accident.
const RUN: usize = 16;

/// The fewest letters of a whole phrase, and of a part of one, that count as quoting it.
const LEAST_WHOLE: usize = 10;
const LEAST_PART: usize = 36;

/// The fewest letters of a text that is nothing but a part of a phrase.
const LEAST_EXCERPT: usize = 14;

pub(super) struct Pasted {
    letters: Vec<u8>,
    /// Where each run of the known phrases first stands in `letters`, if it does.
    runs: HashMap<u128, Option<usize>>,
}

/// The letters of a pasted text that a phrase accounts for.
#[derive(PartialEq, Eq)]
pub(super) struct Match {
    covered: BTreeSet<usize>,
    is_whole: bool,
}

impl Pasted {
    /// Reads `text`, which is [`unescaped`], once, however many `phrases` will be looked for.
    pub(super) fn read<'a>(text: &str, phrases: impl Iterator<Item = &'a str>) -> Self {
        let mut runs = HashMap::default();
        for piece in phrases.flat_map(pieces) {
            runs.extend(piece.array_windows().map(|run| (key(run), None)));
        }
        let letters = letters(text);
        for (at, run) in letters.array_windows().enumerate() {
            if let Some(first) = runs.get_mut(&key(run)) {
                first.get_or_insert(at);
            }
        }
        Self { letters, runs }
    }

    pub(super) fn find(&self, phrase: &str) -> Option<Match> {
        let mut found = Match { covered: BTreeSet::new(), is_whole: true };
        let mut after = 0;
        for piece in pieces(phrase) {
            if self.letters.len() >= LEAST_EXCERPT
                && piece.len() > self.letters.len()
                && memmem::find(&piece, &self.letters).is_some()
            {
                return Some(Match { covered: (0..self.letters.len()).collect(), is_whole: false });
            }
            let runs = piece.array_windows().map(|run| self.runs.get(&key(run)).copied().flatten());
            let whole = runs
                .clone()
                .all(|at| at.is_some())
                .then(|| memmem::find(&self.letters[after..], &piece));
            if let Some(start) = whole.flatten().map(|at| after + at) {
                after = start + piece.len();
                found.covered.extend(start..after);
            } else {
                found.is_whole = false;
                found.covered.extend(runs.flatten().flat_map(|at| at..at + RUN));
            }
        }
        let count = found.covered.len();
        let is_most_of_text = count >= RUN && count * 4 >= self.letters.len() * 3;
        (count >= if found.is_whole { LEAST_WHOLE } else { LEAST_PART } || is_most_of_text)
            .then_some(found)
    }
}

impl Match {
    pub(super) fn rank(&self) -> (usize, bool) {
        // A few more letters in common don't outweigh being quoted in full.
        (self.covered.len() + if self.is_whole { RUN } else { 0 }, self.is_whole)
    }

    pub(super) fn adds_to(&self, better: &Self) -> bool {
        let new = self.covered.difference(&better.covered).count();
        new * 2 > self.covered.len() && (self.is_whole || new >= LEAST_PART)
    }
}

/// A run as one number, which is quicker to hash.
fn key(run: &[u8; RUN]) -> u128 {
    u128::from_ne_bytes(*run)
}

/// The letters between a phrase's holes.
fn pieces(mut phrase: &str) -> Vec<Vec<u8>> {
    let mut pieces = Vec::new();
    while let Some((before, _, after)) = split_at_hole(phrase) {
        pieces.push(letters(before));
        phrase = after;
    }
    pieces.push(letters(phrase));
    pieces
}

fn letters(text: &str) -> Vec<u8> {
    let (mut letters, mut count) = (vec![0; text.len()], 0);
    // Every byte is written and only some are kept, since no branch could be foreseen.
    for byte in text.bytes() {
        letters[count] = byte.to_ascii_lowercase();
        count += usize::from(byte.is_ascii_alphanumeric());
    }
    letters.truncate(count);
    letters
}

/// `text` without the escapes that are spelled with letters: JSON's, HTML's and a terminal's.
pub(super) fn unescaped(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(at) = memchr::memchr3(b'\\', b'&', 0x1b, rest.as_bytes()) {
        plain.push_str(&rest[..at]);
        let through = |end: u8| rest.as_bytes()[at..].iter().take(12).position(|byte| *byte == end);
        let length = match rest.as_bytes()[at..] {
            [b'\\', b'u', a, b, c, d, ..] if [a, b, c, d].iter().all(u8::is_ascii_hexdigit) => 6,
            [b'\\', b'n' | b'r' | b't', ..] => 2,
            [b'&', ..] => through(b';').map_or(1, |end| end + 1),
            [0x1b, ..] => through(b'm').map_or(1, |end| end + 1),
            _ => 1,
        };
        rest = &rest[at + length..];
    }
    plain + rest
}

/// The first path into a request that `text`, which is [`unescaped`], names.
pub(super) fn location(text: &str) -> Option<String> {
    let is_step = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '.';
    let unwrapped: String = text.lines().map(str::trim).collect();
    let starts = ["messages.", "tools.", "system."].into_iter().filter_map(|list| {
        let is_indexed =
            |at: &usize| unwrapped[at + list.len()..].starts_with(|c: char| c.is_ascii_digit());
        memmem::find_iter(unwrapped.as_bytes(), list).find(is_indexed)
    });
    let path = unwrapped[starts.min()?..].split(|c| !is_step(c)).next()?;
    Some(path.trim_end_matches('.').to_owned())
}
