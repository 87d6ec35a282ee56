use std::time::Duration;

use arnese_mock::{Fault, Mock, Step};
use arnese_wire::stream::Assembler;
use serde_json::json;
use tokio::time::timeout;

use crate::client::{Chat, calls, post, read};

fn step() -> Step {
    Step::new().text("Looking.").call("write", json!({"text": "long ".repeat(40)}))
}

async fn mock(fault: Fault) -> Mock {
    Mock::start([step().fault(fault), Step::new().text("Done.")]).await.unwrap()
}

fn streamed() -> Chat {
    Chat::new("Hi").with("stream", true)
}

/// The body, and whether it ended cleanly.
async fn drain(mut response: reqwest::Response) -> (String, bool) {
    let mut body = Vec::new();
    loop {
        match response.chunk().await {
            Ok(Some(chunk)) => body.extend(chunk),
            end => return (String::from_utf8(body).unwrap(), end.is_ok()),
        }
    }
}

#[tokio::test]
async fn statuses_come_first_for_each_conversation() {
    let limit = Fault::status(429).retry_after(Duration::from_secs(2));
    let mock = Mock::start(step().faults(2, limit).fault(Fault::status(529))).await.unwrap();
    for chat in [Chat::new("One"), Chat::new("Two")] {
        let response = chat.send(&mock).await;
        assert_eq!(response.headers()["retry-after"], "2");
        let id = response.headers()["request-id"].clone();
        assert_eq!(read(response).await["request_id"], id.to_str().unwrap());
        assert_eq!(chat.error(&mock).await.1["type"], "rate_limit_error");
        assert_eq!(chat.error(&mock).await.0, 529);
        assert_eq!(chat.reply(&mock).await["stop_reason"], "tool_use");
    }
    assert_eq!(mock.refusals(), []);
}

#[tokio::test]
async fn streams_break_and_then_work() {
    for (fault, is_clean, whole_blocks, last) in [
        (Fault::error_event(529), true, 1, "overloaded_error"),
        (Fault::cut(), false, 1, "input_json_delta"),
        (Fault::unfinished(), true, 1, "input_json_delta"),
        (Fault::cut().after_blocks(2), false, 2, "content_block_stop"),
        (Fault::cut().after_blocks(0), false, 0, "text_delta"),
    ] {
        let mock = mock(fault).await;
        let (body, ended_cleanly) = drain(streamed().send(&mock).await).await;
        assert_eq!(ended_cleanly, is_clean);
        assert_eq!(body.matches("event: content_block_stop").count(), whole_blocks);
        assert!(body.trim_end().lines().last().unwrap().contains(last), "{body}");
        assert!(Assembler::assemble(body.as_bytes()).is_err());
        assert_eq!(streamed().reply(&mock).await["stop_reason"], "tool_use");
    }
}

#[tokio::test]
async fn plain_replies_break_too() {
    let chat = Chat::new("Hi");
    assert_eq!(chat.error(&mock(Fault::error_event(529)).await).await.0, 529);
    let mock = mock(Fault::cut()).await;
    assert!(!drain(chat.send(&mock).await).await.1);
}

#[tokio::test]
async fn a_stall_lasts_until_the_mock_is_dropped() {
    let mock = mock(Fault::stall_with_pings(Duration::from_millis(1))).await;
    let mut response = streamed().send(&mock).await;
    let mut seen = String::new();
    while seen.matches("event: ping").count() < 4 {
        seen += str::from_utf8(&response.chunk().await.unwrap().unwrap()).unwrap();
    }
    drop(mock);
    let (rest, is_clean) = drain(response).await;
    assert!(!is_clean && !(seen + &rest).contains("message_stop"));
}

#[tokio::test]
async fn silence_gives_no_status() {
    let mock = mock(Fault::silence()).await;
    let request = post(&mock, "/v1/messages", &streamed().body).send();
    assert!(timeout(Duration::from_millis(100), request).await.is_err());
}

#[tokio::test]
async fn cut_and_refused_replies_can_be_asked_for_again() {
    let step = step().fault(Fault::max_tokens()).fault(Fault::refusal());
    let mock = Mock::start(step).await.unwrap();
    let cut = streamed().reply(&mock).await;
    assert_eq!(cut["stop_reason"], "max_tokens");
    assert!(calls(&cut).iter().all(|call| call["input"].get("text").is_none()));
    let larger = streamed().with("max_tokens", 8192);
    assert_eq!(larger.reply(&mock).await["stop_reason"], "refusal");
    assert_eq!(larger.reply(&mock).await["stop_reason"], "tool_use");
}

#[tokio::test]
async fn a_recorded_reply_takes_faults_too() {
    let body = r#"{"content":[{"type":"text","text":"Half way"}],"stop_reason":"end_turn"}"#;
    let step = Step::recorded(body).fault(Fault::max_tokens()).fault(Fault::refusal());
    let mock = Mock::start(step).await.unwrap();
    assert_eq!(streamed().reply(&mock).await["content"][0]["text"], "Half");
    assert_eq!(streamed().reply(&mock).await["stop_reason"], "refusal");
    assert_eq!(streamed().reply(&mock).await["stop_reason"], "end_turn");
}

#[tokio::test]
async fn a_pause_takes_no_step() {
    let script = [step().faults(2, Fault::pause_turn()), Step::new().text("Done.")];
    let mock = Mock::start(script).await.unwrap();
    let mut chat = streamed();
    for _ in 0..2 {
        let paused = chat.reply(&mock).await;
        assert_eq!(paused["stop_reason"], "pause_turn");
        chat.push("assistant", paused["content"].clone());
    }
    assert_eq!(chat.turn(&mock, "ok").await["stop_reason"], "tool_use");
    assert_eq!(chat.reply(&mock).await["content"][0]["text"], "Done.");
}

#[tokio::test]
async fn a_wait_holds_back_only_what_follows_it() {
    let step = Step::new().text("Early").wait(Duration::from_secs(3600)).text("Late");
    let mock = Mock::start(step).await.unwrap();
    let mut response = streamed().send(&mock).await;
    let mut seen = String::new();
    while !seen.contains("content_block_stop") {
        seen += str::from_utf8(&response.chunk().await.unwrap().unwrap()).unwrap();
    }
    assert!(seen.contains("Early") && !seen.contains("Late"));
}
