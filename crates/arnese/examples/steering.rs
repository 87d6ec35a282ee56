//! A background tool, with an instruction and a new tool added while the run goes on.

mod common;

use std::time::Duration;

use arnese::{Agent, Event, tool};
use arnese_mock::Step;
use serde_json::json;

/// Build the project. It takes a while.
#[tool(idempotent, background)]
async fn build() -> &'static str {
    tokio::time::sleep(Duration::from_millis(200)).await;
    "built"
}

/// Put the latest build on the test server.
#[tool]
async fn deploy() -> &'static str {
    "deployed"
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let steps = ["build", "wait", "deploy"].map(|name| Step::new().call(name, json!({})));
    let script: arnese_mock::Script =
        steps.into_iter().chain([Step::new().text("It is up.")]).collect();
    let (client, _mock) = common::scripted(script).await?;

    let run = Agent::builder(client, "claude-opus-5-5").tool(build).build()?.run("Ship it.");
    let (handle, mut events) = (run.handle(), run.events());
    while let Some(event) = events.next().await {
        match event {
            Event::Call { name, .. } if name == "build" => {
                handle.add_tool(deploy)?;
                handle.instruct("Deploy only once the build is done.")?;
            }
            Event::CallResult { name, text, .. } => println!("{name}: {text}"),
            _ => {}
        }
    }
    println!("{}", events.await?.text());
    Ok(())
}
