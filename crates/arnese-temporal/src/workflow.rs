//! The workflow as clients see it: its signals, its update and its query.

#![allow(missing_docs, reason = "the SDK's macros add items without any")]

use arnese::machine::Urgency;
use arnese::{Decision, NotWaiting};
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::{SyncWorkflowContext, WorkflowContext, WorkflowContextView, WorkflowResult};

use crate::driver;
use crate::protocol::{Closing, Opening, Progress, Verdict};

/// The workflow of every run, for a replay test or a worker of your own. Its fields are what
/// clients have sent and the driver has yet to take.
#[workflow]
#[derive(Default)]
pub struct AgentWorkflow {
    pub(crate) words: Vec<String>,
    pub(crate) cancel: Option<Urgency>,
    pub(crate) verdict: Option<Verdict>,
    pub(crate) progress: Progress,
}

#[workflow_methods]
impl AgentWorkflow {
    #[run(name = "arnese.run")]
    pub async fn run(ctx: &mut WorkflowContext<Self>, opening: Opening) -> WorkflowResult<Closing> {
        driver::drive(ctx.clone(), opening).await
    }

    #[signal]
    pub fn steer(&mut self, _ctx: &mut SyncWorkflowContext<Self>, key: String) {
        self.words.push(key);
    }

    #[signal]
    pub fn cancel(&mut self, _ctx: &mut SyncWorkflowContext<Self>, urgency: Urgency) {
        if self.cancel != Some(Urgency::Now) {
            self.cancel = Some(urgency);
        }
        self.progress.waiting = None;
    }

    #[update_validator(decide)]
    fn check_verdict(
        &self,
        _ctx: &WorkflowContextView,
        verdict: &Verdict,
    ) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
        match &self.progress.waiting {
            Some(question) if question.id == verdict.id => Ok(()),
            _ => Err(NotWaiting(verdict.id.clone()).into()),
        }
    }

    #[update]
    pub fn decide(&mut self, _ctx: &mut SyncWorkflowContext<Self>, verdict: Verdict) {
        if verdict.decision != Decision::Later {
            (self.progress.waiting, self.verdict) = (None, Some(verdict));
        }
    }

    #[query]
    pub fn status(&self, _ctx: &WorkflowContextView) -> Progress {
        self.progress.clone()
    }
}
