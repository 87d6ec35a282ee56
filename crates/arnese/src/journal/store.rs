//! Where a journal's lines are kept.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use tokio::sync::Mutex;

/// A list of lines that only grows.
pub trait Store: Send + Sync + 'static {
    /// The file that holds the lines, if one does. Tools that write files keep off it.
    fn path(&self) -> Option<&std::path::Path> {
        None
    }

    /// Every line but the first `position`, exactly as it was appended.
    fn read(&self, position: u64) -> BoxFuture<'_, Result<Vec<String>, JournalError>>;

    /// Adds `lines` if the store holds exactly `position` lines, and otherwise fails with
    /// [`JournalError::Conflict`]. If `durable`, they must outlast a power cut once this returns.
    fn append(
        &self,
        position: u64,
        lines: Vec<String>,
        durable: bool,
    ) -> BoxFuture<'_, Result<(), JournalError>>;
}

/// Why a journal can't be used. What it holds is left untouched.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum JournalError {
    /// Another run has added to it.
    #[error("another run has written to this journal")]
    Conflict,
    /// Another process holds its file.
    #[error("the journal {0} is in use by another process")]
    InUse(String),
    /// A new journal was asked for where there is a file.
    #[error(
        "{0} already exists, and a journal never overwrites a file; resume it, or name another"
    )]
    Exists(String),
    /// It holds no conversation.
    #[error("the journal is empty: its run ended before anything was recorded")]
    Empty,
    /// It is something else.
    #[error("this is not an arnese journal: its first line names no format")]
    NotAJournal,
    /// A later release wrote it.
    #[error("the journal is in format {0}, which needs a newer arnese")]
    NewerFormat(u64),
    /// A line was changed, moved or lost.
    #[error("the journal is damaged at line {line}: {reason}")]
    #[non_exhaustive]
    Damaged {
        /// Counted from 1.
        line: u64,
        /// What is wrong with it.
        reason: String,
    },
    /// The store failed.
    #[error("the journal can't be read or written: {0}")]
    Storage(String),
}

/// A store in memory, for tests. Clones share their lines.
#[derive(Clone, Debug, Default)]
pub struct MemoryStore(Arc<Mutex<Vec<String>>>);

impl Store for MemoryStore {
    fn read(&self, position: u64) -> BoxFuture<'_, Result<Vec<String>, JournalError>> {
        Box::pin(async move {
            Ok(self.0.lock().await.iter().skip(position as usize).cloned().collect())
        })
    }

    fn append(
        &self,
        position: u64,
        lines: Vec<String>,
        _: bool,
    ) -> BoxFuture<'_, Result<(), JournalError>> {
        Box::pin(async move {
            let mut kept = self.0.lock().await;
            (kept.len() as u64 == position)
                .then(|| kept.extend(lines))
                .ok_or(JournalError::Conflict)
        })
    }
}
