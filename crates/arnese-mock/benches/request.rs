//! The time of one streamed request to the mock, beside the floor: receiving and scanning its body.
//!
//! Run with `cargo bench -p arnese-mock`.

use std::error::Error;
use std::time::{Duration, Instant};

use arnese_mock::{Mock, Step};
use arnese_wire::{API_VERSION, Reply};
use bytes::Bytes;
use serde_json::{Value, json};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

struct Client {
    http: reqwest::Client,
    mock: Mock,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let step = Step::new().thinking("Hm.").text("Next file.").call("read", json!({"path": "a.rs"}));
    let mock = Mock::builder().script(step.forever()).keep_requests(0).start().await?;
    let client = Client { http: reqwest::Client::builder().no_proxy().build()?, mock };
    println!("turns      bytes    request      floor");
    for (turns, lines_a_result) in [(1, 20), (50, 200), (500, 2), (50, 1200)] {
        let body = client.conversation(turns, lines_a_result).await?;
        let request = client.median("/v1/messages", &body).await?;
        let floor = client.median("/unknown", &body).await?;
        println!("{turns:5} {:10} {request:>10.2?} {floor:>10.2?}", body.len());
    }
    Ok(())
}

impl Client {
    async fn post(&self, path: &str, body: Bytes) -> Result<(u16, Bytes)> {
        let request = self.http.post(format!("{}{path}", self.mock.url())).bearer_auth("test");
        let response = request.header("anthropic-version", API_VERSION).body(body).send().await?;
        Ok((response.status().as_u16(), response.bytes().await?))
    }

    /// A cached conversation whose thinking the mock has signed.
    async fn conversation(&self, turns: usize, lines_a_result: usize) -> Result<Bytes> {
        let output = "    let total = sum(\"prices\", &items); // cents\n".repeat(lines_a_result);
        let tools = json!([{"name": "read", "input_schema": {"type": "object"}}]);
        let mut open = format!(
            r#"{{"model":"claude-opus-5-6","max_tokens":1024,"cache_control":{{"type":"ephemeral"}},
            "tools":{tools},"messages":[{{"role":"user","content":"Read everything."}}"#
        );
        for _ in 0..turns {
            let reply =
                Reply::parse(self.post("/v1/messages", format!("{open}]}}").into()).await?.1)?;
            let content = reply.json().root().deserialize::<Value>()?["content"].take();
            let result =
                json!({"type": "tool_result", "tool_use_id": content[2]["id"], "content": output});
            open += &format!(
                r#",{{"role":"assistant","content":{content}}},{{"role":"user","content":[{result}]}}"#
            );
        }
        Ok(format!(r#"{open}],"stream":true}}"#).into())
    }

    async fn median(&self, path: &str, body: &Bytes) -> Result<Duration> {
        let mut times = Vec::new();
        for _ in 0..101 {
            let start = Instant::now();
            let (status, _) = self.post(path, body.clone()).await?;
            times.push(start.elapsed());
            assert_eq!(status, if path == "/unknown" { 404 } else { 200 });
        }
        times.sort();
        Ok(times[times.len() / 2])
    }
}
