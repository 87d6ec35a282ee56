//! A support chat whose refunds wait for approval, on any number of replicas.
//!
//! It reads `DATABASE_URL`, `ANTHROPIC_API_KEY` and `ANTHROPIC_BASE_URL`, and takes a port.

mod app;

use anyhow::Context;
use app::User;
use arnese::{Agent, Call, Client, tool};
use arnese_postgres::Journals;
use tokio::net::TcpListener;

/// Pay an order of the signed-in customer back.
#[tool(irreversible)]
async fn refund(order: String, #[context] user: &User, call: &Call) -> String {
    format!("Refunded {order} to {}, under the key {}.", user.0, call.id())
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let port: u16 = std::env::args().nth(1).map_or(Ok(3000), |port| port.parse())?;
    let database = std::env::var("DATABASE_URL").context("DATABASE_URL is needed")?;
    let agent = Agent::builder(Client::from_env()?, "claude-opus-5-5").tool(refund).build()?;
    let app = app::router(agent, Journals::connect(&database).await?);

    let listener = TcpListener::bind(("127.0.0.1", port)).await?;
    println!("http://{}", listener.local_addr()?);
    Ok(axum::serve(listener, app).await?)
}
