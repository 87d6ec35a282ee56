use arnese::journal::{MemoryStore, Store};
use arnese::{Effect, Event, FnTool, Journal};
use arnese_mock::Step;
use serde_json::{Value, json};

use crate::support::*;

fn slow(log: &Log, effect: Effect, signal: &'static str) -> FnTool {
    log.waiting("slow", effect, signal).define(|it| it.background(true))
}

fn contents(bench: &Bench) -> Vec<Value> {
    let told = |result: &Value| result.get("status").unwrap_or(&result["content"]).clone();
    bench.results().iter().map(told).collect()
}

#[tokio::test]
async fn the_loop_goes_on_and_wait_ends_when_the_result_is_ready() {
    let script = [calls(&["slow"]), calls(&["read"]), calls(&["wait"]), done()];
    let (bench, log) = (Bench::new(script).await, Log::default());
    let tools = [slow(&log, Effect::Write, "waited for"), log.tool("read", Effect::ReadOnly)];
    let mut events = bench.agent().tools(tools).build().unwrap().run("Hi").events();
    while !matches!(events.next().await.unwrap(), Event::Call { name, .. } if name == "wait") {}
    log.add("waited for");
    events.await.unwrap();
    assert_eq!(bench.last_request()["tools"][2]["type"], "wait_20261101");
    assert_eq!(contents(&bench), ["running", "read ran", "The wait is over.", "slow ran"]);
}

#[tokio::test]
async fn a_run_does_not_end_with_a_result_undelivered() {
    let wait = Step::new().call("wait", json!({"timeout_seconds": 0.01}));
    let (bench, log) = (
        Bench::new([calls(&["slow"]), wait, Step::new().text("Later."), done()]).await,
        Log::default(),
    );
    let mut events = bench
        .agent()
        .tool(slow(&log, Effect::ReadOnly, "ended"))
        .build()
        .unwrap()
        .run("Hi")
        .events();
    while !matches!(events.next().await, Some(Event::Text { text, .. }) if text == "Later.") {}
    log.add("ended");
    assert_eq!(events.await.unwrap().text(), "done");
    assert_eq!(contents(&bench), ["running", "The wait is over.", "slow ran"]);
}

#[tokio::test]
async fn a_write_waits_for_one_in_the_background() {
    let (bench, log) =
        (Bench::new([calls(&["slow"]), calls(&["read", "write"]), done()]).await, Log::default());
    let tools = [
        slow(&log, Effect::Write, "read"),
        log.tool("read", Effect::ReadOnly),
        log.tool("write", Effect::Write),
    ];
    bench.agent().tools(tools).build().unwrap().run("Hi").await.unwrap();
    assert_eq!(log.entries(), ["+slow", "read", "-slow", "write"]);
}

#[tokio::test]
async fn on_a_model_without_late_results_the_call_is_awaited() {
    let (bench, log) = (Bench::calling(&["slow"]).await, Log::default());
    let agent = bench.agent_on("claude-sonnet-4-6").tool(slow(&log, Effect::Write, "+slow"));
    agent.build().unwrap().run("Hi").await.unwrap();
    assert_eq!(bench.last_request()["tools"].as_array().unwrap().len(), 1);
    assert_eq!(contents(&bench), ["slow ran"]);
}

#[tokio::test]
async fn after_a_crash_a_background_call_is_rerun_or_reported() {
    for (effect, outcome) in
        [(Effect::Idempotent, "slow ran"), (Effect::Write, "outcome is unknown")]
    {
        let bench = Bench::new([calls(&["slow"]), Step::new().text("Later."), done()]).await;
        let (store, copy, log) = (MemoryStore::default(), MemoryStore::default(), Log::default());
        let agent =
            |log: &Log, signal| bench.agent().tool(slow(log, effect, signal)).build().unwrap();
        let mut events =
            agent(&log, "never").run("Hi").journal(Journal::new(store.clone())).events();
        while !matches!(events.next().await, Some(Event::Text { text, .. }) if text == "Later.") {}
        copy.append(0, store.read(0).await.unwrap(), false).await.unwrap();

        agent(&log, "+slow").resume(Journal::new(copy)).await.unwrap();
        let last = bench.accepted().pop().unwrap();
        crate::judge::request(&last);
        assert!(last.to_string().contains(outcome), "{last}");
    }
}
