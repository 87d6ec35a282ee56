//! What one turn, a request and a call, costs in memory, on PostgreSQL and on Temporal.

#![allow(clippy::unwrap_used, reason = "a benchmark fails by panicking")]

#[path = "../tests/it/servers.rs"]
mod servers;

use std::time::Instant;

use arnese::journal::Store;
use arnese::{Agent, Client, tool};
use arnese_mock::{Mock, Script, Step};
use arnese_postgres::Journals;
use serde_json::json;

const TURNS: u32 = 100;

/// Book an entry.
#[tool(write)]
async fn book(entry: u32) -> String {
    format!("Booked {entry}.")
}

/// Prints the median of five runs, and gives the last one's id.
async fn time(label: &str, run: impl AsyncFn(&str)) -> String {
    let (mut times, mut id) = (Vec::new(), String::new());
    for _ in 0..5 {
        id = format!("bench-{:x}", fastrand::u64(..));
        let start = Instant::now();
        run(&id).await;
        times.push(start.elapsed() / TURNS);
    }
    times.sort();
    println!("{label}: {:.1?} a turn, of {times:.1?}", times[2]);
    id
}

#[tokio::main]
async fn main() {
    let calls = (1..TURNS).map(|entry| Step::new().call("book", json!({"entry": entry})));
    let script = Script::from_iter(calls.chain([Step::new().text("Done.")]));
    let mock = Mock::start(script).await.unwrap();
    let client = Client::builder().api_key("dummy").base_url(mock.url()).build().unwrap();
    let agent = Agent::builder(client, "claude-opus-5-5").tool(book).build().unwrap();
    let journals = Journals::connect(&servers::setting("ARNESE_POSTGRES")).await.unwrap();
    let queue = servers::queue(&format!("bench-{:x}", fastrand::u64(..))).await;
    let journal_bytes = async |id: &str| {
        let bytes = journals.store(id).read(0).await.unwrap().concat().len();
        println!("  journal: {} bytes a turn", bytes / TURNS as usize);
    };

    time("no journal", async |_| drop(agent.run("Go.").await.unwrap())).await;
    let stored =
        async |id: &str| drop(agent.run("Go.").journal(journals.journal(id)).await.unwrap());
    journal_bytes(&time("PostgreSQL", stored).await).await;

    let durable =
        async |id: &str| drop(queue.start(id, "Go.").await.unwrap().result().await.unwrap());
    let id = tokio::select! {
        id = time("Temporal", durable) => id,
        stopped = queue.work(&agent) => panic!("{stopped:?}"),
    };
    journal_bytes(&id).await;
    let (events, bytes) = servers::history_size(&id).await;
    println!(
        "  history: {} events and {} bytes a turn",
        events / i64::from(TURNS),
        bytes / i64::from(TURNS)
    );
}
