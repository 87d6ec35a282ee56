//! Changing parts of a text and keeping every other byte.

use std::ops::Range;

/// `text` with each span replaced. The spans are in order and don't overlap.
pub(crate) fn splice(
    text: &str,
    edits: impl IntoIterator<Item = (Range<usize>, String)>,
) -> String {
    let mut spliced = String::with_capacity(text.len());
    let mut copied = 0;
    for (span, replacement) in edits {
        spliced.push_str(&text[copied..span.start]);
        spliced.push_str(&replacement);
        copied = span.end;
    }
    spliced + &text[copied..]
}
