//! A run that pauses for a person, and goes on from its journal.

mod common;

use arnese::{Agent, Call, Cause, Decision, Journal, tool};
use arnese_mock::Step;
use serde_json::json;

struct Customer(u32);

/// Pay an order of the signed-in customer back.
#[tool(irreversible)]
async fn refund(order: String, #[context] customer: &Customer, call: &Call) -> String {
    format!("Refunded {order} to customer {}, under the key {}.", customer.0, call.id())
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let script =
        [Step::new().call("refund", json!({"order": "A-17"})), Step::new().text("It is refunded.")];
    let (client, _mock) = common::scripted(script).await?;
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("run.jsonl");

    let agent = Agent::builder(client, "claude-opus-5-5").tool(refund).build()?;
    let outcome =
        agent.run("Refund A-17.").context(Customer(7)).journal(Journal::create(&path)?).await;
    let Some(Cause::Paused(calls)) = outcome.as_ref().err().map(|error| error.cause()) else {
        anyhow::bail!("expected a pause");
    };
    println!("{} with {} asks, since {}", calls[0].name, calls[0].input, calls[0].why);

    // Hours later, in any process:
    let run = agent.resume(Journal::open(&path)?).context(Customer(7));
    println!("{}", run.decide(&calls[0].id, Decision::Approve).await?.text());
    Ok(())
}
