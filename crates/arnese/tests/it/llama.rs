//! A real model behind a real server. Start one with `scripts/llama/setup` and `scripts/llama/serve`.

use arnese::{Agent, Client, Definition, Effect, FnTool, Settings};
use serde_json::json;

use crate::support::Log;

#[tokio::test]
#[ignore = "needs ARNESE_LLAMA_URL"]
async fn a_local_model_calls_a_tool_and_reads_its_result() {
    let url = std::env::var("ARNESE_LLAMA_URL").expect("ARNESE_LLAMA_URL names the server");
    let client = Client::builder().api_key("dummy").base_url(&url).build().unwrap();
    let schema =
        json!({"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]});
    let definition = Definition::new("get_weather", "Get the weather in a city.", schema)
        .effect(Effect::ReadOnly);
    let seen = Log::default();
    let log = seen.clone();
    let weather = FnTool::new(definition, move |call| {
        log.add(call.input::<serde_json::Value>().unwrap()["city"].as_str().unwrap());
        async { "sunny" }
    });
    let agent =
        Agent::builder(client, Settings::new("smol").max_tokens(60)).tool(weather).max_turns(3);
    let finished = agent.build().unwrap().run("What is the weather in Paris?").await.unwrap();
    assert_eq!(seen.entries(), ["Paris"]);
    assert!(finished.text().contains("sunny"), "{}", finished.text());
}
