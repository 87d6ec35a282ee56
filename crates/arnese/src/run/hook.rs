//! Taking part in a run.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};

use crate::{Call, Conversation, Event, Output, Why};

/// Watches a run, vets its calls and answers for approvals. Every method has a default.
pub trait Hook: Send + Sync + 'static {
    /// Sees each event. It must not block.
    fn on_event(&self, _event: &Event) {}

    /// Decides a call that needs approval. The first hook with an answer decides, and with none
    /// the run pauses.
    fn approve<'a>(&'a self, _call: &'a Call, _why: Why) -> BoxFuture<'a, Decision> {
        Box::pin(async { Decision::Later })
    }

    /// Runs just before a call, within its timeout. An `Err` stops the call, and tells the model why.
    fn before_call<'a>(&'a self, _call: &'a Call) -> BoxFuture<'a, Result<(), String>> {
        Box::pin(async { Ok(()) })
    }

    /// Can change a call's output before it is recorded, such as to redact it.
    fn after_call<'a>(&'a self, _call: &'a Call, output: Output) -> BoxFuture<'a, Output> {
        Box::pin(async { output })
    }

    /// Sees the conversation as the run leaves it, even if nobody waits for the run any more.
    fn on_end<'a>(&'a self, _conversation: &'a Conversation) -> BoxFuture<'a, ()> {
        Box::pin(async {})
    }
}

/// An answer to a request for approval.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "decision", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Decision {
    /// The call may run, once, with exactly this input.
    Approve,
    /// The call gets an error result.
    Deny {
        /// Follows the results as the user's own words.
        reason: Option<String>,
    },
    /// Nobody can say now. The run pauses, and can be resumed with the answer.
    Later,
}

/// A hook that only approves.
pub(crate) struct Approver<F>(pub F);

impl<F, Answer> Hook for Approver<F>
where
    F: Fn(Call, Why) -> Answer + Send + Sync + 'static,
    Answer: Future<Output = Decision> + Send + 'static,
{
    fn approve<'a>(&'a self, call: &'a Call, why: Why) -> BoxFuture<'a, Decision> {
        Box::pin(self.0(call.clone(), why))
    }
}

/// Hooks, in the order added.
#[derive(Clone, Default)]
pub(crate) struct Hooks(Arc<Vec<Arc<dyn Hook>>>);

impl Hooks {
    pub(crate) fn add(&mut self, hook: impl Hook) {
        Arc::make_mut(&mut self.0).push(Arc::new(hook));
    }

    pub(crate) fn iter(&self) -> impl ExactSizeIterator<Item = &Arc<dyn Hook>> {
        self.0.iter()
    }

    pub(crate) async fn approve(&self, call: &Call, why: Why) -> Decision {
        for hook in self.iter() {
            match hook.approve(call, why).await {
                Decision::Later => {}
                decision => return decision,
            }
        }
        Decision::Later
    }

    pub(crate) async fn before_call(&self, call: &Call) -> Result<(), String> {
        for hook in self.iter() {
            hook.before_call(call).await?;
        }
        Ok(())
    }

    pub(crate) async fn after_call(&self, call: &Call, mut output: Output) -> Output {
        for hook in self.iter() {
            output = hook.after_call(call, output).await;
        }
        output
    }
}
