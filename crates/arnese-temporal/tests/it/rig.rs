//! A queue of its own for each test, with a mock and worker processes.

use std::process::{Child, Command, Stdio};
use std::time::Duration;

use arnese::Pending;
use arnese_mock::{Mock, Script};
use arnese_temporal::{Queue, Run};
use tempfile::NamedTempFile;
use temporalio_client::UntypedWorkflow;

use crate::servers;

pub(crate) struct Rig {
    pub name: String,
    pub queue: Queue,
    pub mock: Mock,
    effects: NamedTempFile,
}

/// Dropping it is a `kill -9`.
pub(crate) struct Worker(pub Child);

impl Drop for Worker {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

/// One time that a tool took effect.
pub(crate) struct Effect {
    pub run: String,
    pub entry: String,
    pub process: u32,
}

impl Rig {
    pub(crate) async fn new(script: impl Into<Script>) -> Self {
        let name = format!("test-{:x}", fastrand::u64(..));
        let queue = servers::queue(&name).await.lost_after(Duration::from_secs(8));
        let mock = Mock::builder().script(script).keep_requests(2000).start().await.unwrap();
        Self { name, queue, mock, effects: NamedTempFile::new().unwrap() }
    }

    pub(crate) fn worker(&self) -> Worker {
        let mut worker = Command::new(std::env::current_exe().unwrap());
        worker
            .args(["--exact", "worker::process", "--ignored", "--nocapture"])
            .stdout(Stdio::null());
        worker.env("QUEUE", &self.name).env("MOCK", self.mock.url());
        Worker(worker.env("EFFECTS", self.effects.path()).spawn().unwrap())
    }

    /// Starts the run that has the queue's name.
    pub(crate) async fn start(&self, prompt: &str) -> Run {
        self.queue.start(&self.name, prompt).await.unwrap()
    }

    pub(crate) fn effects(&self) -> Vec<Effect> {
        let text = std::fs::read_to_string(self.effects.path()).unwrap();
        let effect = |line: &str| {
            let [run, entry, process] = line.split(' ').collect::<Vec<_>>()[..] else {
                return None;
            };
            Some(Effect { run: run.into(), entry: entry.into(), process: process.parse().ok()? })
        };
        text.split_inclusive('\n').filter_map(|line| effect(line.strip_suffix('\n')?)).collect()
    }

    /// The history of the run that has the queue's name.
    pub(crate) async fn history(&self) -> Vec<u8> {
        let workflow = servers::client().await.get_workflow_handle::<UntypedWorkflow>(&self.name);
        workflow.fetch_history(Default::default()).to_json().await.unwrap()
    }
}

pub(crate) async fn until<T>(mut look: impl AsyncFnMut() -> Option<T>) -> T {
    let looking = async {
        loop {
            match look().await {
                Some(found) => return found,
                None => tokio::time::sleep(Duration::from_millis(50)).await,
            }
        }
    };
    tokio::time::timeout(Duration::from_secs(120), looking).await.expect("it never came")
}

pub(crate) async fn waiting(run: &Run) -> Pending {
    until(async || run.status().await.ok()?.waiting).await
}

pub(crate) async fn records(run: &Run) -> String {
    serde_json::to_string(&run.journal().records().await.unwrap()).unwrap()
}
