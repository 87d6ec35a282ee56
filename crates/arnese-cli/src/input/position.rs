//! Lines and columns. A line ends with LF, CRLF or CR.

use memchr::{memchr2, memchr2_iter, memrchr2};

/// A line, and a column in characters, both from 1.
#[derive(Clone, Copy)]
pub(crate) struct Position {
    pub line: usize,
    pub column: usize,
}

impl Position {
    pub(super) const START: Self = Self { line: 1, column: 1 };

    /// The position behind `text`, which starts here.
    pub(super) fn after(self, text: &str) -> Self {
        let bytes = text.as_bytes();
        let Some(last) = memrchr2(b'\n', b'\r', bytes) else {
            return Self { column: self.column + text.chars().count(), ..self };
        };
        let ends =
            memchr2_iter(b'\n', b'\r', bytes).filter(|&at| !bytes[at..].starts_with(b"\r\n"));
        Self { line: self.line + ends.count(), column: 1 + text[last + 1..].chars().count() }
    }
}

/// Turns offsets into positions. Asked in rising order, it reads the text once.
pub(crate) struct Locator<'a> {
    text: &'a str,
    start: Position,
    latest: (usize, Position),
}

impl<'a> Locator<'a> {
    pub(super) fn new(text: &'a str, start: Position) -> Self {
        Self { text, start, latest: (0, start) }
    }

    pub(crate) fn locate(&mut self, offset: usize) -> Position {
        let (from, position) = if offset < self.latest.0 { (0, self.start) } else { self.latest };
        self.latest = (offset, position.after(&self.text[from..offset]));
        self.latest.1
    }
}

/// `text` up to the end of its first line.
pub(super) fn first_line(text: &str) -> &str {
    &text[..memchr2(b'\n', b'\r', text.as_bytes()).unwrap_or(text.len())]
}
