//! arnese's agent loop with every default on, on a current-thread runtime like rig's.

use anyhow::Result;
use arnese::{Agent, Client, Definition, Effect, FnTool, Journal, Output, Settings};
use futures_util::future::try_join_all;
use workload::{Job, Search};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let job = Job::from_args()?;
    let settings = Settings::new(&job.model).max_tokens(job.max_tokens.into());
    let agent = Agent::builder(Client::from_env()?, settings)
        .system(&job.system)
        .tools(job.tools.iter().map(|tool| define(tool, job)))
        .max_turns(job.turns.try_into()?)
        .build()?;

    let runs = (0..job.conversations).map(|_| tokio::spawn(converse(agent.clone(), job)));
    for text in try_join_all(runs).await? {
        println!("{}", text?);
    }
    Ok(())
}

fn define(tool: &workload::Tool, job: &'static Job) -> FnTool {
    let definition =
        Definition::new(&tool.name, &tool.description, Search::schema()).effect(Effect::ReadOnly);
    FnTool::new(
        definition,
        move |call| async move { Ok::<_, Output>(job.search(call.input()?).await) },
    )
}

/// Takes every event, as the peers do. `JOURNALS` names a folder to journal one conversation in.
async fn converse(agent: Agent, job: &Job) -> Result<String> {
    let mut run = agent.run(&job.prompt);
    if let Ok(folder) = std::env::var("JOURNALS") {
        run = run.journal(Journal::create(format!("{folder}/{}.jsonl", std::process::id()))?);
    }
    let mut events = run.events();
    while events.next().await.is_some() {}
    Ok(events.await?.text().to_owned())
}
