//! How the library's own cost grows: with the length of a journal, and with the number of tools.
//! The model is a function in this process, so no network time is counted.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use arnese::client::{Chunks, Endpoint, Transport};
use arnese::{
    Agent, AgentBuilder, BoxFuture, Client, ClientError, Definition, Effect, FnTool, Journal,
    Request,
};
use arnese_tools::ToolSearch;
use futures_util::{StreamExt, stream};
use serde_json::json;
use workload::Search;

const VERBS: [&str; 7] = ["list", "create", "delete", "update", "merge", "export", "watch"];
const NOUNS: [&str; 11] = [
    "issue", "invoice", "branch", "user", "order", "ticket", "file", "alert", "team", "page",
    "label",
];

/// Calls `read` until `turns` is used up, and then ends each turn.
struct Model {
    turns: AtomicUsize,
    bytes: Arc<AtomicUsize>,
}

impl Transport for Model {
    fn send<'a>(
        &'a self,
        _: Endpoint,
        request: &'a Request,
    ) -> BoxFuture<'a, Result<http::Response<Chunks>, ClientError>> {
        self.bytes.store(request.body().content_length(), Ordering::Relaxed);
        let block = match self
            .turns
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(1))
        {
            Ok(n) => {
                json!({"type": "tool_use", "id": format!("toolu_{n}"), "name": "read", "input": {"query": n.to_string(), "limit": 1}})
            }
            Err(_) => json!({"type": "text", "text": "Done."}),
        };
        let body =
            json!({"role": "assistant", "content": [block], "stop_reason": "end_turn"}).to_string();
        let response = http::Response::builder().header("content-type", "application/json");
        Box::pin(async {
            Ok(response.body(stream::iter([Ok(body.into())]).boxed()).expect("a fixed header"))
        })
    }
}

fn agent(turns: usize, bytes: &Arc<AtomicUsize>) -> Result<AgentBuilder> {
    let client =
        Client::builder().transport(Model { turns: turns.into(), bytes: bytes.clone() }).build()?;
    let read = Definition::new("read", "Read the code.", Search::schema()).effect(Effect::ReadOnly);
    let read = FnTool::new(read, |_| async { "let total = \"row\";\n".repeat(431) });
    Ok(Agent::builder(client, "claude-opus-5-5").tool(read).max_turns(u32::MAX))
}

async fn median<T>(mut work: impl AsyncFnMut() -> Result<T>) -> Result<Duration> {
    let mut times = Vec::new();
    for _ in 0..9 {
        let start = Instant::now();
        let _kept = work().await?;
        times.push(start.elapsed());
    }
    times.sort();
    Ok(times[4])
}

async fn resume(turns: usize) -> Result<()> {
    let path = std::env::temp_dir().join(format!("arnese-scale-{}.jsonl", std::process::id()));
    let agent = agent(turns, &Arc::default())?.build()?;
    agent.run("Go.").journal(Journal::create(&path)?).await?;
    let megabytes = path.metadata()?.len() as f64 / 1e6;
    let time =
        median(async || Ok(agent.resume(Journal::open(&path)?).say("Again.").await?)).await?;
    println!("| {turns} | {megabytes:.1} MB | {time:.1?} |");
    Ok(std::fs::remove_file(path)?)
}

async fn catalogue(tools: usize) -> Result<()> {
    let definition = |n: usize| {
        let (verb, noun) = (VERBS[n % VERBS.len()], NOUNS[n % NOUNS.len()]);
        let description =
            format!("Use this to {verb} the {noun} records of service {n}, found by a query.");
        Definition::new(&format!("service{n}_{verb}_{noun}"), &description, Search::schema())
            .deferred()
    };
    let (definitions, bytes): (Vec<_>, _) = ((0..tools).map(definition).collect(), Arc::default());
    let build = |turns| -> Result<Agent> {
        let deferred =
            definitions.iter().map(|definition| FnTool::new(definition.clone(), |_| async {}));
        Ok(agent(turns, &bytes)?
            .tool(ToolSearch::new(definitions.clone()))
            .tools(deferred)
            .build()?)
    };
    let start_up = median(async || build(0)).await?;
    let (agent, start) = (build(199)?, Instant::now());
    agent.run("Go.").await?;
    let turn = start.elapsed() / 200;
    agent.run("Go.").await?;
    let index = ToolSearch::new(definitions.clone());
    let search =
        median(async || Ok(index.find("use a query to merge the branch records of a service")))
            .await?;
    let kilobytes = bytes.load(Ordering::Relaxed) / 1000;
    println!("| {tools} | {kilobytes} KB | {start_up:.1?} | {turn:.1?} | {search:.1?} |");
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    println!("| Turns | Journal | Resume with one more turn |\n|---|---|---|");
    resume(200).await?;
    resume(2000).await?;
    println!(
        "\n| Deferred tools | First request | Start-up | A turn | A search |\n|---|---|---|---|---|"
    );
    catalogue(500).await?;
    catalogue(5000).await
}
