//! What can go wrong.

use arnese::journal::JournalError;

/// Why a worker can't work, or a run can't be reached or did not finish.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The agent has these tools, whose state would be lost when a run moves to another worker.
    #[error("a run moves between workers, so it can't use tools that keep state in one or run in the background: `{}`", .0.join("`, `"))]
    LocalTools(Vec<String>),
    /// A tool needs a context that is neither the agent's nor the [`RunId`](crate::RunId).
    #[error("{0}")]
    MissingContext(String),
    /// The run was cancelled.
    #[error("the run was cancelled")]
    Cancelled,
    /// The run ended for this reason before the model finished. Its conversation can go on.
    #[error("{0}")]
    Unfinished(String),
    /// The run refused a decision.
    #[error("{0}")]
    Refused(String),
    /// The journal could not be read or written.
    #[error(transparent)]
    Journal(#[from] JournalError),
    /// Temporal's client or worker failed.
    #[error(transparent)]
    Temporal(Box<dyn std::error::Error + Send + Sync>),
}

impl Error {
    pub(crate) fn temporal(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::Temporal(error.into())
    }
}
