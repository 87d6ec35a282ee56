//! The worker, which the tests start as processes of this same program.

use std::fs::OpenOptions;
use std::io::Write;
use std::time::Duration;

use arnese::{Agent, Client, tool};
use arnese_temporal::RunId;

use crate::servers::{queue, setting};

/// Leaves the line `RUN ENTRY PROCESS` in the file of effects.
fn take_effect(run: &RunId, entry: &str) {
    let line = format!("{} {entry} {}\n", run.0, std::process::id());
    let mut file = OpenOptions::new().append(true).open(setting("EFFECTS")).unwrap();
    file.write_all(line.as_bytes()).unwrap();
}

/// Read a page.
#[tool(read_only)]
async fn read(page: u32, bytes: usize) -> String {
    format!("{page}{}", "x".repeat(bytes))
}

/// Book an entry.
#[tool(write)]
async fn book(entry: String, ms: u64, #[context] run: &RunId) -> String {
    take_effect(run, &entry);
    tokio::time::sleep(Duration::from_millis(ms)).await;
    format!("Booked {entry}.")
}

/// Pay an order back.
#[tool(irreversible)]
async fn refund(order: String, #[context] run: &RunId) -> String {
    take_effect(run, &order);
    format!("Refunded {order}.")
}

#[tokio::test]
#[ignore = "not a test: the others start it"]
async fn process() {
    let client = Client::builder().api_key("dummy-key").base_url(&setting("MOCK")).build().unwrap();
    // The mock knows no context window for this model, so it takes a result of any size.
    let agent = Agent::builder(client, "claude-test").tool(read).tool(book).tool(refund);
    let agent = agent.max_turns(1000).max_result_bytes(6_000_000).build().unwrap();
    queue(&setting("QUEUE")).await.work(&agent).await.unwrap();
}
