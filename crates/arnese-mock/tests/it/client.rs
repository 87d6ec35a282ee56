use arnese_mock::Mock;
use arnese_wire::stream::Assembler;
use arnese_wire::{API_VERSION, Reply};
use serde_json::{Value, json};

pub(crate) const MODEL: &str = "claude-opus-5-6";

/// An edit that a client might make to its request.
pub(crate) type Change<T = Value> = fn(&mut T);

pub(crate) fn http() -> reqwest::Client {
    let builder = reqwest::Client::builder().no_proxy().tls_certs_only([]);
    builder.build().unwrap()
}

pub(crate) fn post(mock: &Mock, path: &str, body: impl ToString) -> reqwest::RequestBuilder {
    post_as(mock, path, body, API_VERSION, "")
}

pub(crate) fn post_as(
    mock: &Mock,
    path: &str,
    body: impl ToString,
    version: &str,
    betas: &str,
) -> reqwest::RequestBuilder {
    http()
        .post(format!("{}{path}", mock.url()))
        .header("x-api-key", "test")
        .header("anthropic-version", version)
        .header("anthropic-beta", betas)
        .header("content-type", "application/json")
        .body(body.to_string())
}

/// A conversation, kept as a hand-written loop keeps it.
#[derive(Clone)]
pub(crate) struct Chat {
    pub(crate) body: Value,
    pub(crate) betas: &'static str,
}

impl Chat {
    pub(crate) fn new(prompt: &str) -> Self {
        let messages = json!([{"role": "user", "content": prompt}]);
        Self { body: json!({"model": MODEL, "max_tokens": 4096, "messages": messages}), betas: "" }
    }

    pub(crate) fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.body[key] = value.into();
        self
    }

    pub(crate) fn push(&mut self, role: &str, content: impl Into<Value>) {
        let message = json!({"role": role, "content": content.into()});
        self.body["messages"].as_array_mut().unwrap().push(message);
    }

    pub(crate) async fn send(&self, mock: &Mock) -> reqwest::Response {
        post_as(mock, "/v1/messages", &self.body, API_VERSION, self.betas).send().await.unwrap()
    }

    pub(crate) async fn reply(&self, mock: &Mock) -> Value {
        let response = self.send(mock).await;
        let status = response.status();
        let body = response.bytes().await.unwrap();
        assert_eq!(status, 200, "{body:?}");
        let reply = if self.body["stream"] == true {
            Assembler::assemble(&body).unwrap()
        } else {
            Reply::parse(body).unwrap()
        };
        reply.json().root().deserialize().unwrap()
    }

    /// The status and the `error` object.
    pub(crate) async fn error(&self, mock: &Mock) -> (u16, Value) {
        let response = self.send(mock).await;
        (response.status().as_u16(), read(response).await["error"].take())
    }

    /// Takes a reply into the history, and answers its calls with `said`, or else says it.
    pub(crate) async fn turn(&mut self, mock: &Mock, said: &str) -> Value {
        let reply = self.reply(mock).await;
        self.push("assistant", reply["content"].clone());
        self.push("user", answer(&reply, said));
        reply
    }
}

pub(crate) fn calls(reply: &Value) -> Vec<&Value> {
    let blocks = reply["content"].as_array().unwrap().iter();
    blocks.filter(|block| block["type"] == "tool_use").collect()
}

pub(crate) fn answer(reply: &Value, said: &str) -> Value {
    let result = |call: &Value| {
        let mut result = json!({"type": "tool_result", "tool_use_id": call["id"], "content": said});
        if let Some(toolset) = call.get("toolset_name") {
            result["toolset_name"] = toolset.clone();
        }
        result
    };
    let results: Vec<_> = calls(reply).into_iter().map(result).collect();
    if results.is_empty() { said.into() } else { results.into() }
}

pub(crate) async fn read(response: reqwest::Response) -> Value {
    serde_json::from_slice(&response.bytes().await.unwrap()).unwrap()
}

pub(crate) fn tool(name: &str) -> Value {
    json!({"name": name, "description": "A tool.", "input_schema": {"type": "object"}})
}

/// Moves the runtime's clock, which the mock reads.
pub(crate) async fn pass(time: std::time::Duration) {
    tokio::time::pause();
    tokio::time::advance(time).await;
    tokio::time::resume();
}
