//! Starts runs, reaches them, and works on them.

use std::sync::Arc;
use std::time::Duration;

use arnese::journal::{Cursor, JournalError};
use arnese::machine::{Steps, Urgency};
use arnese::{Agent, Cause, Conversation, Decision, Journal, Pending, Prompt, Usage};
use temporalio_client::errors::{WorkflowGetResultError, WorkflowUpdateError};
use temporalio_client::{Client, WorkflowHandle, WorkflowStartOptions};
use temporalio_sdk::{Runtime, Worker, WorkerOptions};

use crate::activities::Activities;
use crate::ledger::unreadable;
use crate::protocol::{Opening, Verdict, Words};
use crate::{AgentWorkflow, Error, Journals, RunId};

/// One agent's task queue, with the store of its journals. Cloning is cheap.
#[derive(Clone)]
pub struct Queue {
    client: Client,
    name: String,
    journals: Journals,
    lost_after: Duration,
}

impl Queue {
    /// `journals` gives the journal for a run's id. Every client and worker must reach the same
    /// store, and its appends must be all or nothing.
    pub fn new(
        client: Client,
        name: &str,
        journals: impl Fn(&str) -> Journal + Send + Sync + 'static,
    ) -> Self {
        let lost_after = Duration::from_secs(20);
        Self { client, name: name.to_owned(), journals: Arc::new(journals), lost_after }
    }

    /// Sets how long a worker may be silent before another takes its step over, for the runs that
    /// this starts. The default is 20 seconds, and the least is one.
    #[must_use]
    pub fn lost_after(self, silence: Duration) -> Self {
        Self { lost_after: silence.max(Duration::from_secs(1)), ..self }
    }

    /// Works on the queue's runs with `agent`, until the future is dropped.
    pub async fn work(&self, agent: &Agent) -> Result<(), Error> {
        let options = self.worker_options(agent)?;
        let runtime = Runtime::from_current_tokio(Default::default()).map_err(Error::temporal)?;
        let mut worker =
            Worker::new(&runtime, self.client.clone(), options).map_err(Error::temporal)?;
        worker.run().await.map_err(Error::temporal)
    }

    /// The options that [`work`](Self::work) uses, for a worker that you tune or shut down yourself.
    pub fn worker_options(&self, agent: &Agent) -> Result<WorkerOptions, Error> {
        let steps = Steps::new(agent).with_context(RunId(String::new()));
        steps.check_contexts().map_err(Error::MissingContext)?;
        let local = steps.local_tools();
        if !local.is_empty() {
            return Err(Error::LocalTools(local));
        }
        let options = WorkerOptions::new(&self.name)
            .register_activities(Activities::new(agent.clone(), self.journals.clone()))
            .register_workflow::<AgentWorkflow>()
            .map_err(Error::temporal)?;
        // The activities space their own heartbeats.
        Ok(options.max_heartbeat_throttle_interval(Duration::from_millis(100)).build())
    }

    /// Starts a run. If one with this id has ended, its conversation goes on; if one is under way,
    /// this fails.
    pub async fn start(&self, id: &str, prompt: impl Into<Prompt>) -> Result<Run, Error> {
        let run = self.run(id);
        let words = vec![run.leave(Words::Say(prompt.into())).await?];
        let opening = Opening { words, lost_after: self.lost_after, machine: None };
        let options = WorkflowStartOptions::new(&self.name, id).build();
        let started = self.client.start_workflow(AgentWorkflow::run, opening, options).await;
        started.map(|_| run).map_err(Error::temporal)
    }

    /// The latest run with this id, wherever it was started.
    pub fn run(&self, id: &str) -> Run {
        Run { workflow: self.client.get_workflow_handle(id), journal: (self.journals)(id) }
    }
}

/// A run on some worker. Dropping this leaves it running.
pub struct Run {
    workflow: WorkflowHandle<Client, AgentWorkflow>,
    journal: Journal,
}

/// Where a run stands.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Status {
    /// The replies that it has had.
    pub turns: u32,
    /// What it has used.
    pub usage: Usage,
    /// The call that waits for [`Run::decide`].
    pub waiting: Option<Pending>,
}

/// A run that the model finished.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finished {
    /// The final answer.
    pub text: String,
    /// The replies that it had.
    pub turns: u32,
    /// What it used.
    pub usage: Usage,
}

impl Run {
    /// Waits for the end. `Ok` means that the model finished.
    pub async fn result(&self) -> Result<Finished, Error> {
        let closing = self.workflow.get_result(Default::default()).await.map_err(unfinished)?;
        let lacking = || JournalError::Storage("it lacks the run's answer".to_owned());
        let text = self.read().await?.note(&closing.answer).ok_or_else(lacking)?.to_owned();
        Ok(Finished { text, turns: closing.turns, usage: closing.usage })
    }

    /// Asks a worker where the run stands.
    pub async fn status(&self) -> Result<Status, Error> {
        let progress = self.workflow.query(AgentWorkflow::status, (), Default::default()).await;
        let progress = progress.map_err(Error::temporal)?;
        let mut waiting = None;
        if let Some(question) = progress.waiting {
            let calls = self.journal.conversation().await?.open_calls();
            let call = calls.iter().find(|call| call.id() == question.id);
            waiting = call.map(|call| Pending::new(call, question.why));
        }
        Ok(Status { turns: progress.turns, usage: progress.usage, waiting })
    }

    /// Answers for the call that waits. Of several answers, the first counts and the rest fail.
    pub async fn decide(&self, call_id: &str, decision: Decision) -> Result<(), Error> {
        let verdict = Verdict { id: call_id.to_owned(), decision };
        let decided =
            self.workflow.execute_update(AgentWorkflow::decide, verdict, Default::default());
        decided.await.map_err(|error| match error {
            WorkflowUpdateError::Failed(failure) => Error::Refused(failure.message),
            other => Error::temporal(other),
        })
    }

    /// Adds the user's words, which the model sees in the next request.
    pub async fn say(&self, prompt: impl Into<Prompt>) -> Result<(), Error> {
        self.tell(Words::Say(prompt.into())).await
    }

    /// Adds an instruction from the operator.
    pub async fn instruct(&self, instruction: &str) -> Result<(), Error> {
        self.tell(Words::Instruct(instruction.to_owned())).await
    }

    /// Ends the run, once a write that has started has finished. Temporal's own cancel does this.
    pub async fn stop(&self) -> Result<(), Error> {
        self.workflow.cancel(Default::default()).await.map_err(Error::temporal)
    }

    /// Ends the run, and interrupts every call.
    pub async fn cancel(&self) -> Result<(), Error> {
        let sent = self.workflow.signal(AgentWorkflow::cancel, Urgency::Now, Default::default());
        sent.await.map_err(Error::temporal)
    }

    /// Its journal, to read. Only the workflow may go on with it while it runs.
    pub fn journal(&self) -> &Journal {
        &self.journal
    }

    async fn tell(&self, words: Words) -> Result<(), Error> {
        let key = self.leave(words).await?;
        let sent = self.workflow.signal(AgentWorkflow::steer, key, Default::default());
        sent.await.map_err(Error::temporal)
    }

    /// Leaves `words` in the journal, and gives the key that stands for them in the history.
    async fn leave(&self, words: Words) -> Result<String, JournalError> {
        let key = format!("words/{:032x}", fastrand::u128(..));
        let text = serde_json::to_string(&words).map_err(unreadable)?;
        loop {
            let mut cursor = self.read().await?;
            // Reading a long journal leaves time for more to be added.
            cursor.catch_up().await?;
            cursor.add_note(&key, text.clone());
            match cursor.save().await {
                Err(JournalError::Conflict) => {}
                saved => return saved.map(|()| key),
            }
        }
    }

    async fn read(&self) -> Result<Cursor, JournalError> {
        let mut cursor = Cursor::new(self.journal.clone(), Conversation::default());
        cursor.catch_up().await.map(|()| cursor)
    }
}

fn unfinished(error: WorkflowGetResultError) -> Error {
    match error {
        WorkflowGetResultError::Cancelled { .. } => Error::Cancelled,
        WorkflowGetResultError::Failed(error) => {
            let root = std::iter::successors(Some(&*error), |error| error.cause()).last();
            match root.unwrap_or(&error).failure().message.clone() {
                reason if reason == Cause::Cancelled.to_string() => Error::Cancelled,
                reason => Error::Unfinished(reason),
            }
        }
        other => Error::temporal(other),
    }
}
