//! A thousand deferred tools behind a local search, on the mock.

use arnese::{Agent, Client, Definition, FnTool};
use arnese_mock::{Mock, Step};
use arnese_tools::ToolSearch;
use serde_json::json;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mock = Mock::start([
        Step::new().call("search_tools", json!({"query": "lamp 742"})),
        Step::new().call("switch_lamp_742", json!({})),
        Step::new().text("The lamp is on."),
    ])
    .await?;
    let client = Client::builder().api_key("dummy").base_url(mock.url()).build()?;

    let lamp = |n| {
        Definition::new(&format!("switch_lamp_{n}"), "Switch a lamp on.", json!({"type": "object"}))
    };
    let definitions: Vec<_> = (0..1000).map(|n| lamp(n).deferred(true)).collect();
    let search = ToolSearch::new(definitions.clone());
    println!("best match: {}", search.find("lamp 742")[0]);

    let lamps =
        definitions.into_iter().map(|definition| FnTool::new(definition, |_| async { "on" }));
    let agent = Agent::builder(client, "claude-opus-5-5").tool(search).tools(lamps).build()?;
    println!("{}", agent.run("Switch on lamp 742.").await?.text());
    Ok(())
}
