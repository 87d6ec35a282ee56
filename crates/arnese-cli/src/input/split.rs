//! Cutting a text into its JSON values: one, one a line, or several printed one after another.

use anyhow::anyhow;
use arnese_wire::json::{Error, ErrorKind, MAX_DEPTH};
use arnese_wire::{Json, MAX_REQUEST_BYTES};
use bytestring::ByteString;

use super::foreign;

pub(super) const TOO_LARGE: &str = "a request is larger than 128 MB, the most that the API takes";

pub(super) struct Value {
    pub json: anyhow::Result<Json>,
    pub start: usize,
    pub line: usize,
    pub is_last: bool,
}

/// After a damaged line of JSON lines it goes on; after any other damage it ends.
pub(super) fn values(text: &ByteString) -> impl Iterator<Item = Value> {
    let skip_space = |at: usize| text.len() - text[at..].trim_start().len();
    let (mut next, mut line, mut counted) = (Some(skip_space(0)), 1, 0);
    let mut is_lines = false;
    std::iter::from_fn(move || {
        let start = next?;
        line += text[counted..start].matches('\n').count();
        counted = start;
        let rest = &text[start..];
        let parse = |length: usize| Json::parse(text.as_bytes().slice(start..start + length));
        let line_length = rest.find('\n').unwrap_or(rest.len());
        let mut length = rest[..line_length].trim_end().len();
        let mut parsed = parse(length);
        let goes_on =
            |parsed: &Result<Json, Error>| parsed.as_ref().is_err_and(|e| e.kind == ErrorKind::Cut);
        let is_followed_by_line = rest[line_length..].starts_with("\n{");
        if goes_on(&parsed) && !(is_lines && is_followed_by_line) {
            // Printed values end with a bracket at the margin, so the whole rest is seldom read.
            let mut breaks = rest.match_indices('\n').map(|(at, _)| at + 1);
            length = breaks
                .find(|at| rest[*at..].starts_with(['}', ']']))
                .map_or(rest.len(), |at| at + 1);
            parsed = parse(length);
            if goes_on(&parsed) {
                length = rest.trim_end().len();
                parsed = parse(length);
            }
        }
        if let Err(Error { kind: ErrorKind::TrailingText, offset, .. }) = parsed
            && rest.starts_with(['{', '['])
            && rest[offset..].starts_with(['{', '['])
        {
            // The rest of a line is scanned anew for each value, so only a few may share one.
            if rest[offset..length].len() <= 64 * offset {
                length = rest[..offset].trim_end().len();
                parsed = parse(length);
            }
        }
        let is_one_line = length <= line_length;
        is_lines |= is_one_line && is_followed_by_line && rest.starts_with("{\"");
        let end = skip_space(start + length);
        next = (end < text.len() && (parsed.is_ok() || is_lines && is_one_line)).then_some(end);
        let json = match parsed {
            _ if length > MAX_REQUEST_BYTES => Err(anyhow!(TOO_LARGE)),
            parsed => parsed.map_err(|error| describe(&rest[..length], line, error)),
        };
        Some(Value { json, start, line, is_last: next.is_none() })
    })
}

fn describe(text: &str, first_line: usize, error: Error) -> anyhow::Error {
    let (before, after) = text.split_at(text.floor_char_boundary(error.offset));
    if let Some(reason) = foreign::text(before, after) {
        return anyhow!(reason);
    }
    let line = first_line + before.matches('\n').count();
    let column = before.chars().rev().take_while(|c| *c != '\n').count() + 1;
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
