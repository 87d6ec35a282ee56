//! What a driver and the machine say to each other.

use arnese_wire::{StopReason, Usage};
use serde::{Deserialize, Serialize};

use super::Limits;
use crate::{Limit, Policy, Turn, Why};

/// Where a run begins. [`Steps::begin`](super::Steps::begin) gives it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Start {
    pub(crate) limits: Limits,
    pub(crate) calls: Vec<CallFacts>,
    pub(crate) has_news: bool,
    pub(crate) awaits_call: bool,
}

/// What happened.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Input {
    /// A call is whole, though its reply still streams; `None` if it can't be judged yet. Only the
    /// tokio driver reports these.
    CallStreamed(Option<CallFacts>),
    /// The request is being tried again.
    Restarted {
        /// What the failed attempt used.
        wasted: Usage,
    },
    /// The reply is in the conversation.
    Replied(ReplyFacts),
    /// The API refused the prompt as too long.
    Overflowed,
    /// The API refused the request for something that has since been taken out of it.
    Mended,
    /// The request, or the driver itself, failed for good.
    Failed,
    /// A call's result is in the conversation. For a call that started early, this waits until
    /// its reply is.
    Finished(ResultFacts),
    /// The answer to an [`Command::Ask`] is in the conversation.
    Answered {
        /// The call.
        id: String,
        /// The answer.
        answer: Answered,
    },
    /// Steering or an instruction waits in the conversation.
    Queued,
    /// The run is to end.
    Cancel(Urgency),
}

/// What to do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Command {
    /// Send the conversation.
    Send(Attempt),
    /// Give up the request in flight.
    DropRequest,
    /// Run this call, and report it as [`Input::Finished`].
    Run(String),
    /// Interrupt this call. It is still reported as [`Input::Finished`].
    Abort(String),
    /// Interrupt this call, which started early in a reply that was not kept, and drop its result.
    Forget(String),
    /// Record that this call goes on in the background.
    Detach(String),
    /// Give this call an error result without running it.
    Skip(String, Skip),
    /// Ask for approval, and report it as [`Input::Answered`].
    Ask(String, Why),
    /// Tell the model what its answer lacked.
    Remind(Shortfall),
    /// Drop the oldest turns.
    Trim,
    /// The run is over.
    Finish(Ending),
}

/// What sets one request apart from the others of its run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attempt {
    pub(crate) force_call: bool,
    /// How often `max_tokens` has cut a call.
    pub(crate) cuts: u32,
}

/// All that the machine knows of a reply.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReplyFacts {
    pub(crate) turn: Turn,
    pub(crate) stop: StopReason,
    pub(crate) usage: Usage,
    pub(crate) calls: Vec<CallFacts>,
    /// The conversation holds something that the model has yet to answer.
    pub(crate) has_news: bool,
    pub(crate) answer_fits: bool,
}

/// All that the machine knows of a call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallFacts {
    pub(crate) id: String,
    pub(crate) digest: u64,
    pub(crate) kind: CallKind,
    pub(crate) policy: Policy,
    /// Calls of one group run in order, and stop at the first failure.
    pub(crate) group: Option<String>,
    pub(crate) after_untrusted: bool,
    pub(crate) repeats_unknown: bool,
    pub(crate) is_required: bool,
    pub(crate) progress: Progress,
    /// The model has been told that it runs in the background.
    pub(crate) detached: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum CallKind {
    Ordinary,
    /// Its tool is unknown or its input unfit.
    Invalid,
    Background,
    /// The model waits for a background call.
    Wait,
}

/// How far a call had come in an earlier run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Progress {
    Fresh,
    Approved,
    Started,
    Done { failed: bool },
}

/// All that the machine knows of a result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ResultFacts {
    pub(crate) id: String,
    pub(crate) digest: u64,
    pub(crate) failed: bool,
    pub(crate) outcome_unknown: bool,
}

/// How a request for approval was answered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Answered {
    /// The call may run.
    Approved,
    /// It may not.
    Denied,
    /// Nobody can say now, so the run pauses.
    Later,
}

/// How soon a cancelled run ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Urgency {
    /// Every call is interrupted.
    Now,
    /// A call that can write, once started, may finish.
    FinishWrites,
}

/// Why a call does not run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Skip {
    /// Its tool is unknown or its input unfit.
    Invalid,
    /// Its tool is set to deny.
    Forbidden,
    /// An earlier call of its toolset failed.
    GroupFailed,
    /// The run was cancelled first.
    Cancelled,
    /// It started in a process that has ended, and may have taken effect.
    Lost,
}

/// What a finished turn lacked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Shortfall {
    /// The required call.
    RequiredCall,
    /// An answer that fits the schema.
    Answer,
}

/// How a run ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Ending {
    /// The model finished.
    Finished,
    /// These calls wait for approval.
    Paused(Vec<(String, Why)>),
    /// It was cancelled.
    Cancelled,
    /// It reached a limit.
    Limit(Limit),
    /// The model stopped short, for this reason.
    Stopped(StopReason),
    /// The conversation no longer fits the model.
    ContextFull,
    /// Reminders did not help.
    FellShort(Shortfall),
    /// The driver reported a failure.
    Failed,
}
