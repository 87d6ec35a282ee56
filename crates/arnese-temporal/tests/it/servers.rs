//! The servers that the tests and the benchmark use.

use arnese_postgres::Journals;
use arnese_temporal::Queue;
use temporalio_client::{Client, ClientOptions, ConnectionOptions, UntypedWorkflow, Url};

pub(crate) fn setting(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is needed"))
}

pub(crate) async fn client() -> Client {
    let server = ConnectionOptions::new(Url::parse(&setting("ARNESE_TEMPORAL")).unwrap());
    let server = server.identity("worker".to_owned()).build();
    Client::connect(server, ClientOptions::new("default").build()).await.unwrap()
}

pub(crate) async fn queue(name: &str) -> Queue {
    let journals = Journals::connect(&setting("ARNESE_POSTGRES")).await.unwrap();
    Queue::new(client().await, name, move |id| journals.journal(id))
}

/// The events and bytes of the history of a run's latest execution.
pub(crate) async fn history_size(id: &str) -> (i64, i64) {
    let workflow = client().await.get_workflow_handle::<UntypedWorkflow>(id);
    let described = workflow.describe(Default::default()).await.unwrap().into_raw();
    let info = described.workflow_execution_info.unwrap();
    (info.history_length, info.history_size_bytes)
}
