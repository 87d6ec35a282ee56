//! Signed thinking and the prompt cache, over whole conversations.

use arnese_mock::{Mock, Step};
use arnese_proxy::Mode;
use serde_json::{Value, json};

use crate::rig::{MODEL, Rig, read};

const TURNS: usize = 20;

async fn thinker() -> Mock {
    let step = Step::from_fn(|request| {
        let page = json!({"page": request.turn()});
        Step::new().thinking("On to the next page.").call("read", page.clone()).call("skim", page)
    });
    Mock::start([step.forever()]).await.unwrap()
}

/// A hand-written loop, which a test gives its bug.
struct Client(Value);

impl Client {
    fn new() -> Self {
        let tool = |name| json!({"name": name, "input_schema": {"type": "object"}});
        Self(json!({
            "model": MODEL,
            "max_tokens": 4096,
            "cache_control": {"type": "ephemeral"},
            "system": "Read the whole book, with care. ".repeat(1000),
            "tools": [tool("read"), tool("skim")],
            "messages": [{"role": "user", "content": "Begin."}],
        }))
    }

    /// Takes a reply into the history with its results, after `bug` has had its way with them.
    async fn turn(&mut self, rig: &Rig, bug: fn(&mut Vec<Value>)) -> Value {
        let response = rig.send(&self.0).await;
        assert_eq!(response.status(), 200, "{}", rig.log());
        let reply = read(response).await;
        let calls = reply["content"].as_array().unwrap().iter().filter(|b| b["type"] == "tool_use");
        let answer = |call: &Value| json!({"type": "tool_result", "tool_use_id": call["id"], "content": "A page."});
        let mut results = calls.map(answer).collect();
        bug(&mut results);
        self.0["messages"].as_array_mut().unwrap().extend([
            json!({"role": "assistant", "content": reply["content"]}),
            json!({"role": "user", "content": results}),
        ]);
        reply
    }

    async fn with_history(rig: &Rig) -> Self {
        let mut client = Self::new();
        for _ in 0..2 {
            client.turn(rig, |_| {}).await;
        }
        client
    }

    fn change_system(&mut self) {
        self.0["system"] = format!("{} Later.", self.0["system"].as_str().unwrap()).into();
    }
}

fn statuses(mock: &Mock) -> Vec<u16> {
    mock.requests().iter().map(|request| request.status()).collect()
}

#[tokio::test]
async fn a_lasting_history_bug_runs_twenty_turns_with_no_400_and_a_warm_cache() {
    let bugs: [fn(&mut Vec<Value>); 5] = [
        |results| results.push(json!({"type": "text", "text": ""})),
        |results| drop(results.pop()),
        |results| results.insert(0, json!({"type": "text", "text": "Here you are."})),
        |results| results.push(results[0].clone()),
        |results| results[0]["tool_use_id"] = json!("toolu_of_no_call"),
    ];
    for bug in bugs {
        let mock = thinker().await;
        let (rig, mut client) = (Rig::to(mock.url()).await, Client::new());
        let mut cached = 0;
        for turn in 0..TURNS {
            let reply = client.turn(&rig, bug).await;
            assert!(reply["content"][0]["signature"].is_string());
            let usage = |key: &str| reply["usage"][key].as_u64().unwrap();
            assert_eq!(usage("cache_read_input_tokens"), cached, "turn {turn}: {}", rig.log());
            cached += usage("cache_creation_input_tokens");
            assert!(cached > 0);
        }
        assert_eq!(statuses(&mock), [200; TURNS]);
        let summary = rig.proxy.shut_down(async {}).await;
        assert_eq!((summary.repaired, summary.cache_losses), (TURNS as u64 - 1, 0));

        let unmended = Rig::with(mock.url(), |proxy| proxy.mode(Mode::Observe)).await;
        assert_eq!(unmended.send(&client.0).await.status(), 400);
    }
}

#[tokio::test]
async fn a_prefix_that_changes_on_every_turn_costs_one_400() {
    let mock = thinker().await;
    let rig = Rig::to(mock.url()).await;
    let mut client = Client::with_history(&rig).await;
    client.change_system();
    let response = rig.send(&client.0).await;
    let repairs = response.headers()["arnese-repairs"].to_str().unwrap();
    assert!(repairs.starts_with("thinking-prefix-mismatch;"));
    for _ in 0..5 {
        client.turn(&rig, |_| {}).await;
        client.change_system();
        // It keeps only its latest turns, too.
        client.0["messages"].as_array_mut().unwrap().drain(1..3);
    }
    assert_eq!(statuses(&mock), [200, 200, 400, 200, 200, 200, 200, 200, 200]);
    let log = rig.log();
    assert!(log.contains("for thinking-prefix-mismatch at messages.1.content.0"), "{log}");
    assert_eq!(log.matches("repaired thinking-prefix-mismatch").count(), 6);

    let mut other = Client::new();
    other.0["messages"][0]["content"] = json!("Begin another book.");
    other.turn(&rig, |_| {}).await;
    assert!(!rig.send(&other.0).await.headers().contains_key("arnese-repairs"));
}

#[tokio::test]
async fn with_thinking_off_the_stale_blocks_alone_are_stripped() {
    let mock = thinker().await;
    let rig = Rig::to(mock.url()).await;
    let mut client = Client::new();
    client.0["model"] = json!("claude-sonnet-5-5");
    client.0["thinking"] = json!({"type": "between_tools"});
    let first = client.turn(&rig, |_| {}).await;

    let origin = crate::rig::Origin::new().await;
    let stripping = Rig::to(&origin.url).await;
    let message = "messages.1.content.0: Invalid `signature` in `thinking` block. The block is bound \
                   to a different conversation. Remove the block, or set \
                   `thinking.block_binding.prefix_mismatch_behavior` to \"drop_block\".";
    let refusal = crate::rig::framed(
        "HTTP/1.1 400 Bad Request\r\nconnection: close\r\ncontent-encoding: gzip",
        crate::rig::gzip(arnese_wire::ApiError::new(400, message).to_json()),
    );
    let refusing_twice = async { [origin.answer(&refusal).await, origin.answer(&refusal).await] };
    let (response, [_, (_, retried)]) = tokio::join!(stripping.send(&client.0), refusing_twice);
    assert_eq!(response.status(), 400, "there is one retry");
    let mut expected = client.0.clone();
    let stale = expected["messages"][1]["content"].as_array_mut().unwrap().remove(0);
    assert_eq!(stale, first["content"][0]);
    assert_eq!(String::from_utf8(retried).unwrap(), expected.to_string());

    client.turn(&rig, |_| {}).await;
    let (_, (_, later)) = tokio::join!(stripping.send(&client.0), origin.answer(""));
    let later: Value = serde_json::from_slice(&later).unwrap();
    assert_eq!(later["messages"][1], expected["messages"][1]);
    assert_eq!(later["messages"][3], client.0["messages"][3]);
}

#[tokio::test]
async fn the_refusal_stands_in_observe_mode_or_if_the_client_asked_for_it() {
    for mode in [Mode::Observe, Mode::Repair] {
        let mock = thinker().await;
        let rig = Rig::with(mock.url(), |proxy| proxy.mode(mode)).await;
        let mut client = Client::with_history(&rig).await;
        client.change_system();
        if mode == Mode::Repair {
            let binding = json!({"prefix_mismatch_behavior": "error"});
            client.0["thinking"] = json!({"type": "adaptive", "block_binding": binding});
        }
        let request = rig.post(client.0.to_string());
        let request = request.header("anthropic-beta", "thinking-binding-controls-2026-08-01");
        let error = read(request.send().await.unwrap()).await["error"]["message"].take();
        assert!(error.as_str().unwrap().contains("bound to a different conversation"));
        assert_eq!(statuses(&mock), [200, 200, 400]);
    }
}

#[tokio::test]
async fn the_log_says_when_and_why_a_conversation_loses_its_cache() {
    type Edit = fn(&mut Value);
    let edits: [(Edit, &str); 3] = [
        (
            |request| request["tools"].as_array_mut().unwrap().reverse(),
            "tools-reordered at tools.0",
        ),
        (
            |request| request["messages"][0]["content"] = json!("Go."),
            "message-edited at messages.0",
        ),
        (
            |request| drop(request["messages"].as_array_mut().unwrap().drain(1..3)),
            "history-trimmed",
        ),
    ];
    for (edit, why) in edits {
        let mock = thinker().await;
        let rig = Rig::to(mock.url()).await;
        let (mut steady, mut fickle) = (Client::new(), Client::new());
        // Two conversations that open alike, and go on side by side.
        steady.0["messages"][0]["content"] =
            json!([{"type": "text", "text": "Begin."}, {"type": "text", "text": "Slowly."}]);
        for turn in 0..5 {
            if turn == 3 {
                edit(&mut fickle.0);
            }
            steady.turn(&rig, |_| {}).await;
            fickle.turn(&rig, |_| {}).await;
        }
        let log = rig.log();
        assert!(log.contains(&format!("request 8: cache lost: {why}")), "{log}");
        assert_eq!(log.matches("cache lost").count(), 1, "{log}");
    }
}
