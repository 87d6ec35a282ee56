//! Reading and writing string literals.

use std::borrow::Cow;

/// A run of plain bytes this long is likely to go on much longer, as base64 does.
const LONG: usize = 128;

/// Each byte's value as a hex digit. Any other byte makes a `\u` escape overflow.
static HEX: [u32; 256] = {
    let (mut values, mut byte) = ([0x10000; 256], 0);
    while byte < 128 {
        if let Some(digit) = (byte as u8 as char).to_digit(16) {
            values[byte] = digit;
        }
        byte += 1;
    }
    values
};

/// The offset of the first quote, backslash or control byte from `at`, or the length.
#[inline]
pub(super) fn next_special(bytes: &[u8], mut at: usize) -> usize {
    const ONES: u64 = u64::MAX / 255;
    // Python writes all but ASCII as escapes, one after another.
    if bytes.get(at) == Some(&b'\\') {
        return at;
    }
    let start = at;
    let below = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word;
    // Eight bytes at a time. A borrow can flag a wrong byte, but only after a right one.
    while let Some(chunk) = bytes[at..].first_chunk() {
        let word = u64::from_le_bytes(*chunk);
        let equal = |byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
        let found = (below(word, b' ') | equal(b'"') | equal(b'\\')) & (ONES << 7);
        if found != 0 {
            return at + found.trailing_zeros() as usize / 8;
        }
        at += 8;
        if at - start == LONG {
            at += plain_blocks(&bytes[at..]);
        }
    }
    let plain = |byte: &&u8| !matches!(byte, b'"' | b'\\' | ..b' ');
    at + bytes[at..].iter().take_while(plain).count()
}

/// The length of the whole blocks at the start that hold no quote, backslash or control byte.
fn plain_blocks(bytes: &[u8]) -> usize {
    // Without an early exit the compiler tests many bytes of a block at once.
    let is_special =
        |byte: u8| u8::from(byte < b' ') | u8::from(byte == b'"') | u8::from(byte == b'\\');
    let is_plain =
        |block: &&[u8; 64]| block.iter().fold(0, |any, &byte| any | is_special(byte)) == 0;
    bytes.as_chunks().0.iter().take_while(is_plain).count() * 64
}

/// Reads the escape that opens `bytes`: its character (none for a lone surrogate) and its length.
#[inline]
pub(super) fn escape(bytes: &[u8]) -> Option<(Option<char>, usize)> {
    let character = match *bytes.get(1)? {
        byte @ (b'"' | b'\\' | b'/') => char::from(byte),
        b'n' => '\n',
        b't' => '\t',
        b'r' => '\r',
        b'b' => '\x08',
        b'f' => '\x0c',
        _ => return unicode_escape(bytes),
    };
    Some((Some(character), 2))
}

#[inline]
fn unicode_escape(bytes: &[u8]) -> Option<(Option<char>, usize)> {
    let unit = |at: usize| {
        let [b'\\', b'u', digits @ ..] = bytes.get(at..)?.first_chunk::<6>()? else { return None };
        let unit = digits.iter().fold(0, |sum, &digit| sum << 4 | HEX[usize::from(digit)]);
        (unit <= 0xFFFF).then_some(unit)
    };
    let first = unit(0)?;
    if let 0xD800..0xDC00 = first
        && let Some(second @ 0xDC00..0xE000) = unit(6)
    {
        return Some((char::from_u32(0x10000 + ((first - 0xD800) << 10) + (second - 0xDC00)), 12));
    }
    Some((char::from_u32(first), 6))
}

/// Decodes the inside of a valid literal. A lone surrogate becomes U+FFFD.
pub(crate) fn unescape(inside: &str) -> String {
    let bytes = inside.as_bytes();
    let mut text = String::with_capacity(inside.len());
    let mut at = 0;
    loop {
        let special = next_special(bytes, at);
        if special > at {
            text.push_str(&inside[at..special]);
        }
        let Some((character, length)) = escape(&bytes[special..]) else { return text };
        text.push(character.unwrap_or(char::REPLACEMENT_CHARACTER));
        at = special + length;
    }
}

/// Valid JSON with each lone surrogate escape, which the API refuses, turned into `\ufffd`.
pub fn replace_lone_surrogates(json: &str) -> Cow<'_, str> {
    let mut mended = Cow::Borrowed(json);
    let mut at = 0;
    while let Some(skipped) = memchr::memchr(b'\\', &json.as_bytes()[at..]) {
        at += skipped;
        let Some((character, length)) = escape(&json.as_bytes()[at..]) else { break };
        if character.is_none() {
            mended.to_mut().replace_range(at..at + length, "\\ufffd");
        }
        at += length;
    }
    mended
}

/// `text` as a JSON string literal.
pub fn quote(text: &str) -> String {
    let mut literal = String::new();
    push_quoted(&mut literal, text);
    literal
}

pub(super) fn push_quoted(out: &mut String, text: &str) {
    out.reserve(text.len() + text.len() / 8 + 2);
    out.push('"');
    let mut at = 0;
    loop {
        let special = next_special(text.as_bytes(), at);
        out.push_str(&text[at..special]);
        match text.as_bytes().get(special) {
            None => return out.push('"'),
            Some(b'"') => out.push_str("\\\""),
            Some(b'\\') => out.push_str("\\\\"),
            Some(b'\n') => out.push_str("\\n"),
            Some(b'\r') => out.push_str("\\r"),
            Some(b'\t') => out.push_str("\\t"),
            Some(control) => out.push_str(&format!("\\u{control:04x}")),
        }
        at = special + 1;
    }
}
