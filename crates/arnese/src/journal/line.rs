//! The journal's format: a header, then one record a line, each closed by a checksum.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Change, JournalError, Span};

const FORMAT: u64 = 1;
const SUM: &str = r#","sum":""#;

/// One line of a journal.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Record {
    /// When it was written, in milliseconds since 1970.
    pub at_ms: u64,
    /// What happened.
    #[serde(flatten)]
    pub change: Change,
}

pub(super) fn header() -> String {
    format!(r#"{{"arnese_journal":{FORMAT}}}"#)
}

pub(super) fn encode(position: u64, change: Change) -> Result<String, JournalError> {
    let record = Record { at_ms: Span::since(SystemTime::now()).start_ms, change };
    let mut line =
        serde_json::to_string(&record).map_err(|error| JournalError::Storage(error.to_string()))?;
    line.pop();
    let closing = closing(position, &line);
    Ok(line + &closing)
}

/// The position seeds the sum, so that a lost or moved line shows too.
fn closing(position: u64, fields: &str) -> String {
    format!(r#"{SUM}{:016x}"}}"#, xxh3_64_with_seed(fields.as_bytes(), position))
}

pub(super) fn is_whole(position: u64, line: &str) -> bool {
    let end = line.rfind(SUM).map(|at| line.split_at(at));
    end.is_some_and(|(fields, end)| end == closing(position, fields))
}

/// The records in `lines`, which are a journal's from `position` on.
pub(super) fn decode(position: u64, lines: &[String]) -> Result<Vec<Record>, JournalError> {
    if position > 0 {
        return (position..).zip(lines).map(|(position, line)| record(position, line)).collect();
    }
    let (header, records) = lines.split_first().ok_or(JournalError::Empty)?;
    let header: serde_json::Value = serde_json::from_str(header).unwrap_or_default();
    match header["arnese_journal"].as_u64() {
        Some(FORMAT) if records.is_empty() => Err(JournalError::Empty),
        Some(FORMAT) => decode(1, records),
        Some(newer) if newer > FORMAT => Err(JournalError::NewerFormat(newer)),
        _ => Err(JournalError::NotAJournal),
    }
}

fn record(position: u64, line: &str) -> Result<Record, JournalError> {
    let damaged = |reason: String| JournalError::Damaged { line: position + 1, reason };
    if !is_whole(position, line) {
        return Err(damaged("it was changed, or a line before it is missing".to_owned()));
    }
    serde_json::from_str(line).map_err(|error| damaged(error.to_string()))
}
