//! Carries out the machine's commands as activities. It is replayed, so it must stay deterministic.

use std::future::poll_fn;
use std::mem::take;
use std::pin::pin;
use std::task::Poll;
use std::time::Duration;

use arnese::machine::{Command, Ending, Input, Machine, Urgency};
use futures::FutureExt;
use futures::future::LocalBoxFuture;
use temporalio_common::RetryPolicy;
use temporalio_sdk::{
    ActivityCancellationType, ActivityOptions, ApplicationFailure, ContinueAsNewOptions,
    WaitConditionOptions, WorkflowCancellationToken, WorkflowContext, WorkflowResult,
    WorkflowTermination,
};

use crate::AgentWorkflow;
use crate::activities::Activities;
use crate::protocol::{Closing, Edit, Job, Opening, Question, Report, Step};

/// A history this long continues as new, which bounds what a worker replays to take a run over.
const MAX_EVENTS: u32 = 2000;
/// A job that has lost this many workers may be what ends them.
const MAX_TRIES: u32 = 10;
/// Requests and calls have time limits of their own, and a lost worker shows by its heartbeat.
const NO_TIME_LIMIT: Duration = Duration::from_secs(365 * 24 * 3600);

/// Schedules activities.
#[derive(Clone)]
struct Scheduler {
    context: WorkflowContext<AgentWorkflow>,
    lost_after: Duration,
}

struct Running {
    job: Job,
    cancel: WorkflowCancellationToken,
    report: LocalBoxFuture<'static, WorkflowResult<Report>>,
}

struct Driver {
    scheduler: Scheduler,
    machine: Machine,
    running: Vec<Running>,
    steps: u32,
    failure: Option<String>,
    is_cancelled: bool,
}

pub(crate) async fn drive(
    context: WorkflowContext<AgentWorkflow>,
    Opening { words, lost_after, machine }: Opening,
) -> WorkflowResult<Closing> {
    let scheduler = Scheduler { context, lost_after };
    let machine = match machine {
        Some(machine) => machine,
        None => match scheduler.edit(scheduler.key(0), Edit::Begin { words }).await? {
            Report::Began(start) => Machine::new(start),
            other => return Err(failed(other)),
        },
    };
    Driver { scheduler, machine, running: Vec::new(), steps: 0, failure: None, is_cancelled: false }
        .drive()
        .await
}

impl Driver {
    async fn drive(mut self) -> WorkflowResult<Closing> {
        loop {
            let (turns, usage) = (self.machine.turns(), self.machine.usage());
            self.mailbox(|mail| (mail.progress.turns, mail.progress.usage) = (turns, usage));
            if self.should_continue_as_new() {
                let lost_after = self.scheduler.lost_after;
                let next = Opening { words: Vec::new(), lost_after, machine: Some(self.machine) };
                match self
                    .scheduler
                    .context
                    .continue_as_new(next, ContinueAsNewOptions::default())? {}
            }
            match self.machine.poll() {
                Some(Command::Finish(ending)) => match self.finish(ending).await? {
                    Some(answer) => return Ok(Closing { answer, turns, usage }),
                    None => continue,
                },
                Some(command) => self.obey(command).await?,
                None => self.wait().await?,
            }
        }
    }

    /// Only the machine is carried over, so nothing else may be under way.
    fn should_continue_as_new(&self) -> bool {
        let context = &self.scheduler.context;
        (context.history_length() > MAX_EVENTS || context.continue_as_new_suggested())
            && self.running.is_empty()
            && self.failure.is_none()
            && !self.is_cancelled
            && !context.cancellation_token().is_cancelled()
            && context.state(|mail| mail.progress.waiting.is_none() && !has_mail(mail, true))
    }

    async fn obey(&mut self, command: Command) -> WorkflowResult<()> {
        match command {
            Command::Send(_) | Command::Ask(..) if self.failure.is_some() => {}
            Command::Send(attempt) => {
                self.deliver_words().await?;
                self.start(Job::Send(attempt));
            }
            Command::Run(id) => self.start(Job::Run(id)),
            Command::Ask(id, why) => self.start(Job::Ask(Question { id, why })),
            Command::DropRequest => self.cancel(|job| matches!(job, Job::Send(_))),
            Command::Abort(id) => self.cancel(|job| matches!(job, Job::Run(own) if *own == id)),
            Command::Skip(id, why) => self.edit(Edit::Skip(id, why)).await?,
            Command::Remind(shortfall) => self.edit(Edit::Remind(shortfall)).await?,
            Command::Trim => self.edit(Edit::Trim).await?,
            // No call starts early or in the background here.
            other => return Err(failed(Report::Failed(format!("{other:?} can't be carried out")))),
        }
        Ok(())
    }

    /// Takes in one report, or else the mail.
    async fn wait(&mut self) -> WorkflowResult<()> {
        // Words wait for a reply in flight, so that the machine and the journal see one order.
        let takes_words = !self.running.iter().any(|it| matches!(it.job, Job::Send(_)));
        let context = self.scheduler.context.clone();
        let options = WaitConditionOptions::builder()
            .maybe_cancellation_token(self.is_cancelled.then(WorkflowCancellationToken::new));
        let mut mail = pin!(
            context
                .wait_condition_with_options(|mail| has_mail(mail, takes_words), options.build())
        );
        let happened = poll_fn(|task| {
            for (index, running) in self.running.iter_mut().enumerate() {
                if let Poll::Ready(report) = running.report.poll_unpin(task) {
                    return Poll::Ready(Ok((index, report)));
                }
            }
            mail.as_mut().poll(task).map(Err)
        });
        match happened.await {
            Ok((index, report)) => {
                let job = self.running.remove(index);
                // What a dropped request or question has to say no longer matters.
                if matches!(job.job, Job::Run(_)) || !job.cancel.is_cancelled() {
                    self.take(report?)?;
                }
            }
            Err(Err(_cancelled_through_temporal)) => {
                self.interrupt(Input::Cancel(Urgency::FinishWrites))
            }
            Err(Ok(())) => {
                if let Some(verdict) = self.mailbox(|mail| mail.verdict.take()) {
                    self.edit(Edit::Decide(verdict)).await?;
                } else if let Some(urgency) = self.mailbox(|mail| mail.cancel.take()) {
                    self.interrupt(Input::Cancel(urgency));
                } else {
                    self.deliver_words().await?;
                }
            }
        }
        Ok(())
    }

    /// The key of the answer, or `None` if words have come that want another.
    async fn finish(&mut self, ending: Ending) -> WorkflowResult<Option<String>> {
        for dropped in take(&mut self.running) {
            dropped.report.await?;
        }
        // Words can come during any activity, and none may be lost.
        let mut ended = None;
        loop {
            if self.mailbox(|mail| !mail.words.is_empty()) {
                self.deliver_words().await?;
                if !self.machine.has_ended() {
                    return Ok(None);
                }
                continue;
            }
            match ended {
                Some(Report::Finished { answer }) => return Ok(Some(answer)),
                Some(_) if ending == Ending::Cancelled => return Err(self.cancelled()),
                Some(report) => return Err(failed(report)),
                None => {
                    let end = Edit::End { ending: ending.clone(), failure: self.failure.clone() };
                    let key = self.next_key();
                    ended = Some(self.scheduler.edit(key, end).await?);
                }
            }
        }
    }

    /// Temporal lets a workflow end as cancelled only if it was asked to in Temporal's own way.
    fn cancelled(&self) -> WorkflowTermination {
        if self.scheduler.context.cancellation_token().is_cancelled() {
            return WorkflowTermination::cancelled();
        }
        failed(Report::Failed(arnese::Cause::Cancelled.to_string()))
    }

    async fn deliver_words(&mut self) -> WorkflowResult<()> {
        let words = self.mailbox(|mail| take(&mut mail.words));
        if words.is_empty() { Ok(()) } else { self.edit(Edit::Say { words }).await }
    }

    async fn edit(&mut self, edit: Edit) -> WorkflowResult<()> {
        let key = self.next_key();
        let report = self.scheduler.edit(key, edit).await?;
        self.take(report)
    }

    fn take(&mut self, report: Report) -> WorkflowResult<()> {
        match report {
            Report::Done => {}
            Report::Input(input) => self.machine.handle(input),
            Report::Waiting { id, why } => {
                self.mailbox(|mail| mail.progress.waiting = Some(Question { id, why }));
            }
            Report::Failed(failure) => {
                self.failure.get_or_insert(failure);
                self.interrupt(Input::Failed);
            }
            other => return Err(failed(other)),
        }
        Ok(())
    }

    fn interrupt(&mut self, input: Input) {
        self.is_cancelled |= input != Input::Failed;
        self.mailbox(|mail| (mail.progress.waiting, mail.verdict) = (None, None));
        self.cancel(|job| matches!(job, Job::Ask(_)));
        self.machine.handle(input);
    }

    fn start(&mut self, job: Job) {
        let (key, cancel) = (self.next_key(), WorkflowCancellationToken::new());
        let report = self.scheduler.clone().job(key, job.clone(), cancel.clone()).boxed_local();
        self.running.push(Running { job, cancel, report });
    }

    fn cancel(&self, is_meant: impl Fn(&Job) -> bool) {
        self.running.iter().filter(|it| is_meant(&it.job)).for_each(|it| it.cancel.cancel());
    }

    fn next_key(&mut self) -> String {
        self.steps += 1;
        self.scheduler.key(self.steps)
    }

    fn mailbox<T>(&self, reach: impl FnOnce(&mut AgentWorkflow) -> T) -> T {
        self.scheduler.context.state_mut(reach)
    }
}

impl Scheduler {
    fn key(&self, step: u32) -> String {
        format!("{}/{step}", self.context.run_id())
    }

    /// An edit is tried until it is made, also once the workflow is cancelled.
    async fn edit(&self, key: String, work: Edit) -> WorkflowResult<Report> {
        let options = self.options(WorkflowCancellationToken::new());
        Ok(self.context.execute_activity(Activities::edit, Step { key, work }, options).await?)
    }

    async fn job(
        self,
        key: String,
        job: Job,
        cancel: WorkflowCancellationToken,
    ) -> WorkflowResult<Report> {
        let mut options = self.options(cancel.clone());
        options.retry_policy = Some(RetryPolicy::builder().maximum_attempts(MAX_TRIES).build());
        let (context, own) = (&self.context, key.clone());
        let report = match job.clone() {
            _ if cancel.is_cancelled() => None,
            Job::Send(work) => context
                .execute_activity(Activities::request, Step { key: own, work }, options)
                .await
                .ok(),
            Job::Ask(work) => context
                .execute_activity(Activities::ask, Step { key: own, work }, options)
                .await
                .ok(),
            Job::Run(work) => {
                // An interrupted call still reports how far it got.
                options.cancellation_type = ActivityCancellationType::WaitCancellationCompleted;
                context
                    .execute_activity(Activities::call, Step { key: own, work }, options)
                    .await
                    .ok()
            }
        };
        match report {
            Some(report) => Ok(report),
            None => self.edit(key, Edit::GiveUp { job, cancelled: cancel.is_cancelled() }).await,
        }
    }

    fn options(&self, cancel: WorkflowCancellationToken) -> ActivityOptions {
        ActivityOptions::with_start_to_close_timeout(NO_TIME_LIMIT)
            .heartbeat_timeout(self.lost_after)
            .cancellation_token(cancel)
            .build()
    }
}

fn has_mail(mail: &AgentWorkflow, counting_words: bool) -> bool {
    mail.verdict.is_some() || mail.cancel.is_some() || counting_words && !mail.words.is_empty()
}

fn failed(report: Report) -> WorkflowTermination {
    let reason = match report {
        Report::Failed(reason) => reason,
        Report::Foreign(reason) => format!("something else has written to the journal: {reason}"),
        other => format!("an activity gave a report out of turn: {other:?}"),
    };
    ApplicationFailure::non_retryable(reason).into()
}
