//! Thinking, effort, and three ways to keep a long run inside the context window.

mod common;

use arnese::{Agent, Event, Settings, Thinking, tool};
use arnese_mock::{Fault, Script, Step};
use serde_json::json;

/// Read one chapter of the book.
#[tool(read_only)]
async fn read_chapter(number: u32) -> String {
    format!("Chapter {number}. ").repeat(500)
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let (client, _mock) = common::scripted(Script::from_fn(|request| {
        if request.last_user_text().contains("Chapter 6.") {
            let too_long =
                Fault::error(400, "prompt is too long: 1000001 tokens > 1000000 maximum");
            return Step::new()
                .text("The butler did it.")
                .faults(u32::from(request.turn() == 6), too_long);
        }
        Step::new()
            .thinking("One more.")
            .call("read_chapter", json!({"number": request.turn() + 1}))
    }))
    .await?;

    let settings = Settings::new("claude-opus-5-6")
        .thinking(Thinking::Adaptive)
        .effort(arnese::Effort::High)
        .clear_results_after(100_000)
        .compact_after(150_000);
    let agent = Agent::builder(client, settings).tool(read_chapter).trim_when_full(true).build()?;
    let mut events = agent.run("Who did it?").events();
    while let Some(event) = events.next().await {
        if let Event::Notice { message, .. } = event {
            println!("note: {message}");
        }
    }
    println!("{}", events.await?.text());
    Ok(())
}
