//! All that enters a workflow's history: ids and small facts. Content is named by a note's key.

use std::time::Duration;

use arnese::machine::{Attempt, Ending, Input, Machine, Shortfall, Skip, Start};
use arnese::{Decision, Prompt, Usage, Why};
use serde::{Deserialize, Serialize};

/// The workflow's input.
#[derive(Serialize, Deserialize)]
pub struct Opening {
    /// The keys of the [`Words`] that have yet to enter the conversation.
    pub(crate) words: Vec<String>,
    pub(crate) lost_after: Duration,
    /// The machine of a run that continues as new.
    pub(crate) machine: Option<Machine>,
}

/// The workflow's result.
#[derive(Serialize, Deserialize)]
pub struct Closing {
    /// The key of the note that holds the answer.
    pub(crate) answer: String,
    pub(crate) turns: u32,
    pub(crate) usage: Usage,
}

/// The answer to the `status` query.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Progress {
    pub(crate) turns: u32,
    pub(crate) usage: Usage,
    pub(crate) waiting: Option<Question>,
}

/// A call that needs approval.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Question {
    pub id: String,
    pub why: Why,
}

/// The input of the `decide` update.
#[derive(Clone, Serialize, Deserialize)]
pub struct Verdict {
    pub(crate) id: String,
    #[serde(flatten)]
    pub(crate) decision: Decision,
}

/// What a client leaves in a note.
#[derive(Serialize, Deserialize)]
pub(crate) enum Words {
    Say(Prompt),
    Instruct(String),
}

/// An activity's input. Its [`Report`] is noted under `key`, together with its changes.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Step<Work> {
    pub key: String,
    pub work: Work,
}

/// Work that takes its time, while the workflow goes on.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Job {
    Send(Attempt),
    Run(String),
    Ask(Question),
}

/// Work that only changes the conversation.
#[derive(Serialize, Deserialize)]
pub(crate) enum Edit {
    Begin {
        words: Vec<String>,
    },
    Say {
        words: Vec<String>,
    },
    Decide(Verdict),
    Skip(String, Skip),
    Remind(Shortfall),
    Trim,
    /// Closes a job that gave no report, under the job's own key, so that it can't give one later.
    GiveUp {
        job: Job,
        cancelled: bool,
    },
    End {
        ending: Ending,
        failure: Option<String>,
    },
}

/// An activity's result.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Report {
    Done,
    Began(Start),
    Input(Input),
    /// No approver had an answer.
    Waiting {
        id: String,
        why: Why,
    },
    Failed(String),
    /// The journal lacks a call that the machine runs, so something else has written to it.
    Foreign(String),
    Finished {
        answer: String,
    },
}
