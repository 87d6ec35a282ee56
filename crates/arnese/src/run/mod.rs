//! One run of an agent, on tokio.

mod driver;
mod event;
mod handle;
mod hook;
mod outcome;
mod request;
mod setup;

use std::pin::Pin;
use std::task::{Context, Poll};

use futures_util::Stream;
use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::de::{DeserializeOwned, IgnoredAny};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

pub use event::Event;
pub use handle::{Ended, Handle};
pub(crate) use hook::{Approver, Hooks};
pub use hook::{Decision, Hook};
pub use outcome::{Cause, Finished, Pending, RunError};
use setup::Addition;
pub use setup::Saved;

use crate::machine::Steps;
use crate::{Agent, Call, Journal, Output, Prompt, Why};

/// A run that has not started. Await it, or take its [`events`](Self::events).
///
/// It runs on a task of its own. Dropping its future or its stream stops it, once a write that has
/// started has finished and been recorded.
#[must_use = "a run does nothing until it is awaited or its events are taken"]
pub struct Run {
    agent: Agent,
    steps: Steps,
    saved: Saved,
    journal: Option<Journal>,
    additions: Vec<Addition>,
    handle: Handle,
    mistake: Option<String>,
}

impl Run {
    pub(crate) fn new(agent: &Agent, saved: Saved) -> Self {
        Self {
            agent: agent.clone(),
            steps: Steps::new(agent),
            saved,
            journal: None,
            additions: Vec::new(),
            handle: Handle::default(),
            mistake: None,
        }
    }

    /// Adds the user's words.
    pub fn say(mut self, prompt: impl Into<Prompt>) -> Self {
        self.additions.push(Addition::Prompt(prompt.into()));
        self
    }

    /// Adds third-party content; see [`Conversation::attach`](crate::Conversation::attach).
    pub fn attach(mut self, name: &str, content: Output) -> Self {
        self.additions.push(Addition::Attachment(name.to_owned(), content));
        self
    }

    /// Answers for a call that an earlier run left waiting for approval.
    pub fn decide(mut self, call_id: &str, decision: Decision) -> Self {
        self.additions.push(Addition::Decision(call_id.to_owned(), decision));
        self
    }

    /// Adds a value that tools, hooks and approvers see, and the model and journal never do.
    pub fn context<T: Send + Sync + 'static>(mut self, value: T) -> Self {
        self.steps.contexts.insert(value);
        self
    }

    /// Records the run in `journal`, which must be new.
    pub fn journal(mut self, journal: Journal) -> Self {
        self.journal = Some(journal);
        self
    }

    /// Adds a hook for this run, after the agent's.
    pub fn hook(mut self, hook: impl Hook) -> Self {
        self.steps.hooks.add(hook);
        self
    }

    /// Asks `approver` about the calls that need approval.
    pub fn approver<F>(self, approver: impl Fn(Call, Why) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Decision> + Send + 'static,
    {
        self.hook(Approver(approver))
    }

    /// Makes the model call `tool` before it finishes: by force where the model allows that, and
    /// otherwise by telling it, checking and asking again.
    pub fn require(mut self, tool: &str) -> Self {
        self.steps.goal.required = Some(tool.to_owned());
        self
    }

    /// Makes the final answer a JSON text that fits `schema`.
    pub fn answer_schema(mut self, schema: &serde_json::Value) -> Self {
        self.mistake = self.steps.goal.answer_as::<IgnoredAny>(schema).err();
        self
    }

    /// Runs to a final answer of type `T`.
    pub async fn answer<T: JsonSchema + DeserializeOwned>(
        mut self,
    ) -> Result<(T, Finished), RunError> {
        self.mistake = self.steps.goal.answer_as::<T>(&crate::schema::of::<T>()).err();
        let finished = self.await?;
        match serde_json::from_str(finished.text()) {
            Ok(answer) => Ok((answer, finished)),
            Err(error) => {
                Err(RunError(Box::new((Cause::UnfitAnswer(error.to_string()), finished))))
            }
        }
    }

    /// A handle to steer or cancel the run.
    pub fn handle(&self) -> Handle {
        self.handle.clone()
    }

    /// Starts the run, and gives its events. Call it within a tokio runtime.
    pub fn events(self) -> Events {
        let (sender, events) = mpsc::unbounded_channel();
        Events { events, task: self.spawn(Some(sender)) }
    }

    fn spawn(self, stream: Option<mpsc::UnboundedSender<Event>>) -> Task {
        let (handle, agent) = (self.handle(), self.agent.clone());
        Task { handle, outcome: tokio::spawn(crate::trace::run(&agent, self.perform(stream))) }
    }
}

impl IntoFuture for Run {
    type Output = Result<Finished, RunError>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async { self.spawn(None).join().await })
    }
}

/// The events of a run in progress. Await it for the outcome, at any point.
#[must_use = "dropping the events stops the run"]
pub struct Events {
    events: mpsc::UnboundedReceiver<Event>,
    task: Task,
}

impl Events {
    /// The next event, or `None` after the last.
    pub async fn next(&mut self) -> Option<Event> {
        self.events.recv().await
    }
}

impl Stream for Events {
    type Item = Event;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Event>> {
        self.events.poll_recv(context)
    }
}

impl IntoFuture for Events {
    type Output = Result<Finished, RunError>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.task.join())
    }
}

struct Task {
    handle: Handle,
    outcome: JoinHandle<Result<Finished, RunError>>,
}

impl Task {
    async fn join(mut self) -> Result<Finished, RunError> {
        match (&mut self.outcome).await.map_err(|error| error.try_into_panic()) {
            Ok(outcome) => outcome,
            Err(Ok(panic_in_a_hook)) => std::panic::resume_unwind(panic_in_a_hook),
            // The runtime is shutting down, and takes this future with it.
            Err(Err(_)) => std::future::pending().await,
        }
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.handle.stop();
    }
}
