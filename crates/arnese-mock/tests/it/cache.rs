use std::time::Duration;

use arnese_mock::{Mock, Step};
use serde_json::{Value, json};

use crate::client::{Change, Chat, tool};

fn marked(text: &str, ttl: &str) -> Value {
    json!([{"type": "text", "text": text, "cache_control": {"type": "ephemeral", "ttl": ttl}}])
}

/// Markers close the tools, the system prompt and the messages, each about 1,000 tokens long.
fn chat() -> Chat {
    let mut look = tool("look");
    look["description"] = "d".repeat(4000).into();
    look["cache_control"] = json!({"type": "ephemeral"});
    Chat::new(&"p".repeat(4000))
        .with("tools", json!([look]))
        .with("system", marked(&"s".repeat(4000), "5m"))
        .with("cache_control", json!({"type": "ephemeral"}))
}

async fn mock() -> Mock {
    let step = Step::new().thinking("Hm.").call("look", json!({"a": 1, "b": 2})).forever();
    Mock::start(step).await.unwrap()
}

/// Tokens read and written.
fn cached(reply: &Value) -> (u64, u64) {
    let count = |key| reply["usage"][key].as_u64().unwrap();
    (count("cache_read_input_tokens"), count("cache_creation_input_tokens"))
}

async fn thousands_read(chat: &Chat, mock: &Mock) -> u64 {
    cached(&chat.reply(mock).await).0 / 1000
}

#[tokio::test]
async fn each_request_reads_the_whole_of_the_one_before() {
    let (mock, mut chat, mut before) = (mock().await, chat().with("stream", true), 0);
    for _ in 0..30 {
        let (read, written) = cached(&chat.turn(&mock, "ok").await);
        assert!(read == before && written > 0);
        before = read + written;
    }
}

#[tokio::test]
async fn a_change_loses_the_cache_from_its_section_on() {
    let changes: [(Change, u64); 11] = [
        (|body| body["max_tokens"] = 99.into(), 3),
        (|body| body["tool_choice"] = json!({"type": "auto"}), 3),
        (|body| body["thinking"] = json!({"type": "adaptive"}), 3),
        (|body| body["output_config"] = json!({"effort": "medium"}), 3),
        (|body| body["messages"][0]["content"] = marked(&"p".repeat(4000), "5m"), 3),
        (|body| body["output_config"] = json!({"effort": "low"}), 2),
        (|body| body["tool_choice"] = json!({"type": "none"}), 2),
        (|body| body["messages"][0]["content"] = "Other".into(), 2),
        (|body| body["system"] = "Other".into(), 1),
        (|body| body["tools"][0]["name"] = "other".into(), 0),
        (|body| body["model"] = "claude-opus-5-5".into(), 0),
    ];
    for (index, (change, kept)) in changes.into_iter().enumerate() {
        let (mock, mut chat) = (mock().await, chat());
        chat.reply(&mock).await;
        change(&mut chat.body);
        assert_eq!(thousands_read(&chat, &mock).await, kept, "change {index}");
    }
}

#[tokio::test]
async fn reordering_the_keys_of_an_input_loses_it_from_there() {
    let (mock, mut chat) = (mock().await, chat());
    chat.turn(&mock, &"r".repeat(4000)).await;
    chat.reply(&mock).await;
    assert_eq!(thousands_read(&chat, &mock).await, 4);
    chat.body["messages"][1]["content"][1]["input"] = json!({"b": 2, "a": 1});
    assert_eq!(thousands_read(&chat, &mock).await, 3);
}

#[tokio::test]
async fn a_marker_looks_back_twenty_positions() {
    for (added, kept) in [(19, 3), (20, 2)] {
        let (mock, mut chat) = (mock().await, chat());
        chat.reply(&mock).await;
        (0..added).for_each(|_| chat.push("user", "More."));
        assert_eq!(thousands_read(&chat, &mock).await, kept);
    }
}

#[tokio::test]
async fn nothing_is_cached_unmarked_or_short() {
    let mock = mock().await;
    let short = Chat::new("Hi").with("cache_control", json!({"type": "ephemeral"}));
    for chat in [Chat::new(&"p".repeat(8000)), short] {
        chat.reply(&mock).await;
        assert_eq!(cached(&chat.reply(&mock).await), (0, 0));
    }
}

#[tokio::test]
async fn entries_lapse_unless_used() {
    let mock = mock().await;
    let chat = Chat::new(&"p".repeat(4000))
        .with("system", marked(&"s".repeat(4000), "1h"))
        .with("cache_control", json!({"type": "ephemeral"}));
    let written = chat.reply(&mock).await["usage"]["cache_creation"].take();
    assert_eq!(written["ephemeral_1h_input_tokens"], 1001);
    assert_eq!(written["ephemeral_5m_input_tokens"], 1000);
    for (minutes, kept) in [(4, 2), (4, 2), (6, 1), (61, 0)] {
        crate::client::pass(Duration::from_secs(minutes * 60)).await;
        assert_eq!(thousands_read(&chat, &mock).await, kept, "after {minutes} minutes");
    }
}
