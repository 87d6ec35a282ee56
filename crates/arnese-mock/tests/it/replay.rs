use arnese_mock::{Mock, Script};
use arnese_wire::Exchange;
use serde_json::{Value, json};

use crate::client::{Chat, post_as};
use crate::threads::{continuing, create};

fn line(chat: &Chat, status: u16, response: &Value) -> String {
    let exchange = Exchange::new(chat.body.to_string(), status, response.to_string());
    serde_json::to_string(&exchange).unwrap() + "\n"
}

/// A loop of two replies on a thread, with a 529 between them.
fn recording() -> String {
    let call = json!({"type": "tool_use", "id": "toolu_1", "name": "clock", "input": {}});
    let first = json!({"id": "msg_1", "role": "assistant", "content": [call]});
    let last =
        json!({"id": "msg_2", "role": "assistant", "content": [{"type": "text", "text": "Noon."}]});
    let busy = json!({"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}});
    let next = continuing(&first, "12:00");
    [line(&create("Time?"), 200, &first), line(&next, 529, &busy), line(&next, 200, &last)].concat()
}

#[tokio::test]
async fn replays_in_order_whatever_the_tools_answer_and_with_or_without_threads() {
    let script = Script::parse(&(recording() + "{\"endpoint\": \"/v1/mess")).unwrap();
    for is_threaded in [true, false] {
        let mock = Mock::start(script.clone()).await.unwrap();
        let mut chat = if is_threaded { create("Time?") } else { Chat::new("Time?") };
        let first = chat.turn(&mock, "12:01").await;
        let next = if is_threaded { continuing(&first, "12:01") } else { chat };
        assert_eq!(next.error(&mock).await.1["message"], "Busy");
        assert_eq!(next.with("stream", true).reply(&mock).await["content"][0]["text"], "Noon.");

        let (status, error) = Chat::new("Date?").error(&mock).await;
        assert!(status == 400 && error.to_string().contains("no recorded conversation"));
    }
}

#[test]
fn a_bad_recording_names_its_line() {
    let error = Script::parse(&(recording() + "{\"status\": 200}\n")).unwrap_err().to_string();
    assert!(error.contains("missing field `endpoint` at line 4"), "{error}");
}

#[tokio::test]
#[ignore = "needs ARNESE_CORPUS"]
async fn corpus_replies_replay_byte_for_byte() {
    let mut replayed = 0;
    let mut refused = Vec::new();
    for cassette in arnese_testkit::exchanges().chunk_by(|a, b| a.source == b.source) {
        let sound =
            || cassette.iter().filter(|one| one.is_reply() && !one.altered && !one.betas_unknown);
        let exchanges = sound().map(|one| Exchange::new(&one.request, one.status, &one.response));
        let mock = Mock::start(Script::replay(exchanges)).await.unwrap();
        for one in sound() {
            let request =
                post_as(&mock, "/v1/messages", &one.request, "2023-06-01", &one.betas.join(","));
            let body = request.send().await.unwrap().text().await.unwrap();
            replayed += 1;
            if body != one.response {
                refused.push(format!("{}: {body:.200}", one.id));
            }
        }
    }
    println!("{replayed} replayed");
    assert!(replayed > 900 && refused.is_empty(), "of {replayed}: {refused:#?}");
}
