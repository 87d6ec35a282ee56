//! Cutting a text into its JSON values: one, one a line, or several printed one after another.

use std::io::{BufRead, Read};
use std::ops::Range;

use anyhow::{Context, anyhow, ensure};
use arnese_wire::json::{Error, ErrorKind, MAX_DEPTH};
use arnese_wire::{Json, MAX_REQUEST_BYTES};
use bytestring::ByteString;

use super::foreign;
use super::position::{Position, first_line};

const OPENERS: [char; 2] = ['{', '['];

/// One value, with the white space that follows it.
pub(super) struct Value {
    pub json: Json,
    pub text: ByteString,
    /// Where `json` is in `text`.
    pub span: Range<usize>,
    /// Where `text` is in the input.
    pub start: Position,
    pub is_last: bool,
}

/// Holds one value at a time. After a damaged line of JSON lines it goes on; after any other
/// damage it ends.
pub(super) struct Values<R> {
    reader: R,
    /// What has been read and not yet given.
    rest: ByteString,
    position: Position,
    has_more_to_read: bool,
    is_lines: bool,
    has_ended: bool,
}

impl<R: BufRead> Iterator for Values<R> {
    type Item = anyhow::Result<Value>;

    fn next(&mut self) -> Option<Self::Item> {
        if std::mem::replace(&mut self.has_ended, true) {
            return None;
        }
        Some(self.fill().and_then(|()| self.cut()))
    }
}

impl<R: BufRead> Values<R> {
    pub(super) fn new(reader: R) -> Self {
        Self {
            reader,
            rest: ByteString::new(),
            position: Position::START,
            has_more_to_read: true,
            is_lines: false,
            has_ended: false,
        }
    }

    /// Reads up to a bracket that opens a line right after a closing one, as none does in a value.
    fn fill(&mut self) -> anyhow::Result<()> {
        if !self.rest.is_empty() {
            return Ok(());
        }
        let mut bytes = Vec::new();
        let most = MAX_REQUEST_BYTES + "\r\n".len();
        loop {
            let room = (most + 1 - bytes.len()) as u64;
            self.reader.by_ref().take(room).read_until(b'\n', &mut bytes)?;
            ensure!(
                bytes.len() <= most,
                "a request is larger than 128 MB, the most that the API takes"
            );
            let is_closed = || matches!(bytes.trim_ascii_end().last(), Some(b'}' | b']'));
            let next = self.reader.fill_buf()?.first();
            self.has_more_to_read = next.is_some();
            if next.is_none_or(|next| b"{[".contains(next) && is_closed()) {
                break;
            }
        }
        self.rest = bytes.try_into().ok().context("it is not valid UTF-8; save it as UTF-8")?;
        Ok(())
    }

    fn cut(&mut self) -> anyhow::Result<Value> {
        let (rest, start) = (self.rest.clone(), self.position);
        let lead = rest.len() - rest.trim_start().len();
        let all = rest.trim();
        let parse = |text| Json::from_text(rest.slice_ref(text));
        let (mut own, mut parsed) = (all, parse(all));
        let mut goes_on = parsed.is_ok();
        if let Err(error) = parsed
            && let Some(first) = self.first_of_several(all, error)
        {
            (own, parsed, goes_on) = (first, parse(first), true);
        }
        let span = lead..lead + own.len();
        let text;
        (text, self.rest) = rest.split_at(rest.len() - rest[span.end..].trim_start().len());
        let is_last = self.rest.is_empty() && !self.has_more_to_read;
        if goes_on && !is_last {
            self.has_ended = false;
            self.position = start.after(&text);
            self.is_lines |= own.starts_with("{\"")
                && self.position.column == 1
                && first_line(own).len() == own.len();
        }
        let json = parsed.map_err(|error| describe(own, start.after(&rest[..lead]), error))?;
        Ok(Value { json, text, span, start, is_last })
    }

    /// The value or damaged line that opens `text`, if that is no one value because more follow.
    fn first_of_several<'a>(&self, text: &'a str, error: Error) -> Option<&'a str> {
        let (before, after) = text.split_at(text.floor_char_boundary(error.offset));
        if error.kind == ErrorKind::TrailingText
            && text.starts_with(OPENERS)
            && (after.starts_with(OPENERS)
                || before.trim_end_matches([' ', '\t']).ends_with(['\n', '\r']))
        {
            return Some(before.trim_end());
        }
        let line = first_line(text);
        let next = text[line.len()..].trim_start_matches(['\n', '\r']);
        let is_followed = next.starts_with('{') || next.is_empty();
        let is_inside = error.offset < line.len();
        let is_damaged_line = match self.is_lines {
            true => is_followed || is_inside,
            false => is_followed && is_inside && line.starts_with("{\""),
        };
        is_damaged_line.then(|| line.trim_end())
    }
}

fn describe(text: &str, start: Position, error: Error) -> anyhow::Error {
    let (before, after) = text.split_at(text.floor_char_boundary(error.offset));
    if let Some(reason) = foreign::text(before, after) {
        return anyhow!(reason);
    }
    let Position { line, column } = start.after(before);
    let place = format!("line {line}, column {column}");
    match error.kind {
        ErrorKind::Cut => anyhow!(
            "the JSON is cut off at {place}. Logs and terminals shorten long lines; write the body \
             straight to a file, or record it with `arnese proxy --record FILE`"
        ),
        ErrorKind::TooDeep => anyhow!("it nests more than {MAX_DEPTH} levels deep at {place}"),
        ErrorKind::Expected(_)
            if before.trim_end().ends_with(',') && after.starts_with(['}', ']']) =>
        {
            anyhow!("JSON allows no comma before the closing bracket at {place}; remove it")
        }
        _ if after.starts_with(['/', '#']) => {
            anyhow!("JSON allows no comment, as at {place}; remove it")
        }
        _ if after.starts_with(['“', '”']) => {
            anyhow!("there is a curly quote at {place}; use `\"`")
        }
        kind => anyhow!("it is not JSON: {kind} at {place}"),
    }
}
