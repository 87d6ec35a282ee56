//! A few columns of a text around one place, however long its line is.

use std::ops::Range;

use unicode_width::UnicodeWidthStr;

use crate::terminal::visible;

/// How many characters are shown ahead of the place, and from it on.
const BEFORE: usize = 32;
const FROM: usize = 64;

/// One line to print, and the columns of it to underline.
pub(super) struct Snippet {
    pub line: String,
    pub indent: usize,
    pub width: usize,
}

impl Snippet {
    pub(super) fn of(text: &str, span: &Range<usize>) -> Self {
        let is_break = |c: char| c == '\n' || c == '\r';
        let (before, from) = text.split_at(span.start);
        let ahead = before.char_indices().rev().take_while(|(_, c)| !is_break(*c)).take(BEFORE);
        let start = ahead.last().map_or(span.start, |(at, _)| at);
        let shown = from.chars().take_while(|c| !is_break(*c)).take(FROM);
        let end = span.start + shown.map(char::len_utf8).sum::<usize>();
        let ellipsis = |beyond: Option<char>| if beyond.is_none_or(is_break) { "" } else { "..." };
        let plain = |range: Range<usize>| visible(&text[range]).replace('\t', "    ");
        let lead =
            ellipsis(text[..start].chars().next_back()).to_owned() + &plain(start..span.start);
        Self {
            indent: lead.width(),
            width: plain(span.start..span.end.min(end)).width().max(1),
            line: lead + &plain(span.start..end) + ellipsis(text[end..].chars().next()),
        }
    }
}

/// Other people's text as one short line.
pub(super) fn one_line(text: &str) -> String {
    const LONGEST: usize = 400;
    let (shown, cut) = text.split_at(text.floor_char_boundary(LONGEST));
    visible(shown).replace('\n', "\\n") + if cut.is_empty() { "" } else { "..." }
}
