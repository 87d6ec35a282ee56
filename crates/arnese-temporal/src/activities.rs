//! The activities: each finds its run's journal, and beats while the ledger works.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use arnese::Agent;
use arnese::journal::{Cursor, JournalError};
use arnese::machine::Attempt;
use futures::FutureExt;
use temporalio_macros::activities;
use temporalio_sdk::ApplicationFailure;
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use tokio::sync::Mutex;

use crate::ledger::Ledger;
use crate::protocol::{Edit, Question, Report, Step};
use crate::{Journals, RunId};

/// How long a worker keeps the conversation of a run that it hears nothing of.
const KEEP_IDLE: Duration = Duration::from_secs(120);
const BEATS_PER_TIMEOUT: u32 = 4;

pub(crate) struct Activities {
    agent: Agent,
    journals: Journals,
    cursors: Mutex<Cursors>,
}

/// By Temporal's id for the execution, which a later run under the same name does not share.
struct Cursors {
    kept: HashMap<String, (Arc<Mutex<Cursor>>, Instant)>,
    swept: Instant,
}

#[activities]
impl Activities {
    #[activity(name = "arnese.request")]
    pub(crate) async fn request(
        self: Arc<Self>,
        context: ActivityContext,
        step: Step<Attempt>,
    ) -> Result<Report, ActivityError> {
        let ledger = self.ledger(&context, step.key).await;
        until_cancelled(&context, ledger.send(step.work)).await
    }

    #[activity(name = "arnese.call")]
    pub(crate) async fn call(
        self: Arc<Self>,
        context: ActivityContext,
        step: Step<String>,
    ) -> Result<Report, ActivityError> {
        let (ledger, own) = (self.ledger(&context, step.key).await, context.clone());
        let aborted = async move { own.cancelled().await }.shared();
        beating(&context, ledger.run(&step.work, aborted)).await
    }

    #[activity(name = "arnese.ask")]
    pub(crate) async fn ask(
        self: Arc<Self>,
        context: ActivityContext,
        step: Step<Question>,
    ) -> Result<Report, ActivityError> {
        let ledger = self.ledger(&context, step.key).await;
        until_cancelled(&context, ledger.ask(step.work)).await
    }

    #[activity(name = "arnese.edit")]
    pub(crate) async fn edit(
        self: Arc<Self>,
        context: ActivityContext,
        step: Step<Edit>,
    ) -> Result<Report, ActivityError> {
        beating(&context, self.ledger(&context, step.key).await.edit(step.work)).await
    }
}

impl Activities {
    pub(crate) fn new(agent: Agent, journals: Journals) -> Self {
        let cursors = Mutex::new(Cursors { kept: HashMap::new(), swept: Instant::now() });
        Self { agent, journals, cursors }
    }

    async fn ledger(&self, context: &ActivityContext, key: String) -> Ledger {
        let (info, now) = (context.info(), Instant::now());
        let run = info.workflow_id.clone().unwrap_or_default();
        let mut cursors = self.cursors.lock().await;
        if now - cursors.swept > KEEP_IDLE {
            cursors.kept.retain(|_, (_, used)| now - *used < KEEP_IDLE);
            cursors.swept = now;
        }
        let execution = info.workflow_run_id.clone().unwrap_or_default();
        let (cursor, used) = cursors.kept.entry(execution).or_insert_with(|| {
            let cursor = Cursor::new((self.journals)(&run), self.agent.conversation());
            (Arc::new(Mutex::new(cursor)), now)
        });
        *used = now;
        Ledger::new(&self.agent, RunId(run), cursor.clone(), key)
    }
}

async fn until_cancelled(
    context: &ActivityContext,
    work: impl Future<Output = Result<Report, JournalError>>,
) -> Result<Report, ActivityError> {
    tokio::select! {
        report = beating(context, work) => report,
        () = context.cancelled() => Err(ActivityError::cancelled()),
    }
}

/// Heartbeats tell the server that this worker lives, and bring a cancel back.
async fn beating(
    context: &ActivityContext,
    work: impl Future<Output = Result<Report, JournalError>>,
) -> Result<Report, ActivityError> {
    let pause = context.info().heartbeat_timeout.unwrap_or(Duration::MAX) / BEATS_PER_TIMEOUT;
    let mut work = std::pin::pin!(work);
    loop {
        match tokio::time::timeout(pause, &mut work).await {
            Ok(Ok(report)) => return Ok(report),
            Ok(Err(outage @ JournalError::Storage(_))) => return Err(outage.into()),
            Ok(Err(damage)) => return Err(ApplicationFailure::non_retryable(damage).into()),
            Err(_) => context.record_heartbeat(()).await?,
        }
    }
}
