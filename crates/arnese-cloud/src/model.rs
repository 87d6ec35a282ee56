//! Model ids, as the clouds spell them.

use std::borrow::Cow;

use arnese::{ClientError, Request};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

/// The API version before the current one. Each cloud has a name of its own for it.
pub(crate) const OLD_API_VERSION: &str = "2023-06-01";

/// The clouds know these models only by date. Later ones have none.
const DATES: [(&str, &str); 3] = [
    ("claude-opus-4-5", "20251101"),
    ("claude-sonnet-4-5", "20250929"),
    ("claude-haiku-4-5", "20251001"),
];

const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b':').remove(b'@');

pub(crate) fn of(request: &Request) -> Cow<'_, str> {
    request.parameters().get_str("model").unwrap_or_default()
}

/// The undated name and the date of an id, unless it is spelled for a cloud already.
pub(crate) fn split(id: &str) -> Option<(&str, Option<&str>)> {
    if !id.starts_with("claude-") || id.contains('@') {
        return None;
    }
    Some(match id.rsplit_once('-') {
        Some((name, date)) if date.len() == 8 && date.parse::<u32>().is_ok() => (name, Some(date)),
        _ => (id, DATES.iter().find(|(name, _)| *name == id).map(|(_, date)| *date)),
    })
}

/// The major and minor version in any spelling of an id.
pub(crate) fn version(id: &str) -> Option<(u8, u8)> {
    let (_, rest) = id.split_once("claude-")?;
    let mut numbers = rest.split(['-', '@']).filter_map(|word| word.parse().ok());
    Some((numbers.next()?, numbers.next().unwrap_or(0)))
}

/// An id as one segment of a path.
pub(crate) fn segment(id: &str) -> Result<String, ClientError> {
    if matches!(id, "" | "." | "..") {
        return Err(ClientError::Setup(format!("{id:?} is no id")));
    }
    Ok(utf8_percent_encode(id, ESCAPED).to_string())
}
