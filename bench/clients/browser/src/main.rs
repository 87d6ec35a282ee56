//! `browser-client CHROMIUM URL ROUNDS` drives a page as a run would, and prints its cost as JSON.

use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use arnese::{Call, Tools};
use arnese_tools::browser::Browser;
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use serde_json::{Value, json};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let [_, chromium, url, rounds] = &std::env::args().collect::<Vec<_>>()[..] else {
        bail!("usage: browser-client CHROMIUM URL ROUNDS");
    };
    let browser = Browser::program(chromium).allow_hosts(["127.0.0.1".parse()?]);
    let tools = Tools::new().tool(browser)?;
    let call = async |member: &str, input: Value| {
        let output = tools.call(Call::new(member, input).with_toolset("browser")).await;
        ensure!(!output.is_error(), "{member}: {output}");
        Ok(output.to_text())
    };

    let mut steps = Vec::new();
    for round in 0..rounds.parse::<u32>()? {
        let start = Instant::now();
        let now = || start.elapsed().as_secs_f64() * 1000.0;
        call("navigate", json!({"url": format!("{url}?{round}")})).await?;
        let navigated = now();
        // The tree is cut at the API's 50,000 characters. `find` walks all of it.
        ensure!(call("read_page", json!({"filter": "all"})).await?.contains("Item 1"));
        let found = call("find", json!({"query": "finish button"})).await?;
        let read = now();
        let button = found.split(['[', ']']).nth(1).context("no button")?;
        let state = call("left_click", json!({"target": {"type": "ref", "ref": button}})).await?;
        let clicked = now();
        call("screenshot", json!({})).await?;
        steps.push([navigated, read - navigated, clicked - read, now() - clicked]);
        ensure!(state.contains("Finished"), "the click missed");
    }

    let usage = getrusage(UsageWho::RUSAGE_SELF)?;
    let cpu = (usage.user_time() + usage.system_time()).num_microseconds();
    println!("{}", json!([steps, cpu, usage.max_rss()]));
    Ok(())
}
