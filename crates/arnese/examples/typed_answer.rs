//! A strict tool, a required call and a typed answer, on a model that refuses a forced choice.

mod common;

use arnese::schemars::JsonSchema;
use arnese::{Agent, tool};
use arnese_mock::Step;
use serde::Deserialize;
use serde_json::json;

/// Get the highest temperature that is forecast for a city, in °C.
#[tool(read_only, strict)]
async fn forecast(city: String, #[schemars(range(min = 1, max = 7))] days_ahead: u8) -> String {
    format!("{city} reaches {} °C.", 20 + days_ahead)
}

#[derive(Debug, Deserialize, JsonSchema)]
struct Advice {
    celsius: i32,
    take_a_coat: bool,
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let (client, _mock) = common::scripted([
        Step::new().text(r#"{"celsius": 15, "take_a_coat": true}"#),
        Step::new().call("forecast", json!({"city": "Rome", "days_ahead": 1})),
        Step::new().text(r#"{"celsius": 21, "take_a_coat": false}"#),
    ])
    .await?;

    let agent = Agent::builder(client, "claude-opus-5-6").tool(forecast).build()?;
    let (advice, run) = agent.run("Rome, tomorrow?").require("forecast").answer::<Advice>().await?;
    println!(
        "{} °C, coat: {}. The first of {} replies was a guess.",
        advice.celsius,
        advice.take_a_coat,
        run.turns()
    );
    Ok(())
}
