#![doc = include_str!("../README.md")]

mod activities;
mod driver;
mod error;
mod ledger;
mod protocol;
mod queue;
mod workflow;

pub use error::Error;
pub use queue::{Finished, Queue, Run, Status};
pub use temporalio_client;
pub use temporalio_sdk;
pub use workflow::AgentWorkflow;

/// The id of the run that a call belongs to. Tools, hooks and approvers get it as context.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunId(pub String);

/// Gives the journal of the run with an id.
type Journals = std::sync::Arc<dyn Fn(&str) -> arnese::Journal + Send + Sync>;
