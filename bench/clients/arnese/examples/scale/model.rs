//! A model that is a function in this process, so that no network time is counted.

use std::sync::Mutex;

use anyhow::Result;
use arnese::client::{Chunks, Endpoint, Transport};
use arnese::{Agent, AgentBuilder, BoxFuture, Client, ClientError, Request};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};

/// Gives its replies in turn, and then ends each turn.
struct Model(Mutex<std::vec::IntoIter<String>>);

impl Transport for Model {
    fn send<'a>(
        &'a self,
        _: Endpoint,
        request: &'a Request,
    ) -> BoxFuture<'a, Result<http::Response<Chunks>, ClientError>> {
        std::hint::black_box(request.body());
        let next = self.0.lock().expect("no holder panics").next();
        let body = next.unwrap_or_else(|| reply([text("Done.")]));
        let response = http::Response::builder().header("content-type", "application/json");
        Box::pin(async {
            Ok(response.body(stream::iter([Ok(body.into())]).boxed()).expect("a fixed header"))
        })
    }
}

pub fn agent(replies: Vec<String>) -> Result<AgentBuilder> {
    let client = Client::builder().transport(Model(replies.into_iter().into())).build()?;
    Ok(Agent::builder(client, "claude-opus-5-5").max_turns(u32::MAX))
}

pub fn reply(blocks: impl IntoIterator<Item = Value>) -> String {
    let blocks: Value = blocks.into_iter().collect();
    json!({"role": "assistant", "content": blocks, "stop_reason": "end_turn"}).to_string()
}

pub fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

pub fn call(number: usize, query: &str) -> Value {
    let input = json!({"query": format!("{query}{number}"), "limit": 1});
    json!({"type": "tool_use", "id": format!("toolu_{number:024}"), "name": "read", "input": input})
}
