//! A support agent on Temporal. Start any number of `work`, and then `ask`, `status` and `approve`.
//!
//! It reads `TEMPORAL_URL` and `DATABASE_URL`. Only `work` needs `ANTHROPIC_API_KEY`.

use std::env;

use anyhow::Context;
use arnese::{Agent, Call, Client, Decision, tool};
use arnese_postgres::Journals;
use arnese_temporal::temporalio_client::{self as temporal, ClientOptions, ConnectionOptions, Url};
use arnese_temporal::{Queue, RunId};

/// Pay an order back.
#[tool(irreversible)]
async fn refund(order: String, #[context] run: &RunId, call: &Call) -> String {
    format!("Refunded {order} for the ticket {}, under the key {}.", run.0, call.id())
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let setting = |name| env::var(name).with_context(|| format!("{name} is needed"));
    let server = ConnectionOptions::new(Url::parse(&setting("TEMPORAL_URL")?)?).build();
    let client = temporal::Client::connect(server, ClientOptions::new("default").build()).await?;
    let journals = Journals::connect(&setting("DATABASE_URL")?).await?;
    let queue = Queue::new(client, "support", move |id| journals.journal(id));

    let arguments: Vec<_> = env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["work"] => {
            let agent = Agent::builder(Client::from_env()?, "claude-opus-5-5").tool(refund);
            queue.work(&agent.build()?).await?;
        }
        ["ask", id, prompt] => println!("{}", queue.start(id, prompt).await?.result().await?.text),
        ["status", id] => println!("{:#?}", queue.run(id).status().await?),
        ["approve", id, call] => queue.run(id).decide(call, Decision::Approve).await?,
        _ => anyhow::bail!("usage: support work | ask ID PROMPT | status ID | approve ID CALL"),
    }
    Ok(())
}
