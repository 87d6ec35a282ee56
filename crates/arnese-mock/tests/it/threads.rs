use std::time::Duration;

use arnese_mock::{Fault, Mock, Step};
use serde_json::{Value, json};

use crate::client::{Chat, answer, pass, tool};

pub(crate) fn create(prompt: &str) -> Chat {
    let chat = Chat { betas: "message-threads-2026-08-12", ..Chat::new(prompt) };
    chat.with("thread", json!({"type": "create"}))
}

pub(crate) fn continuing(reply: &Value, said: &str) -> Chat {
    create("")
        .with("thread", json!({"type": "continue", "previous_message_id": reply["id"]}))
        .with("messages", json!([{"role": "user", "content": answer(reply, said)}]))
}

async fn code(chat: &Chat, mock: &Mock) -> (u16, Value) {
    let (status, error) = chat.error(mock).await;
    (status, error["details"]["error_code"].clone())
}

#[tokio::test]
async fn a_continuation_has_the_tools_history_and_cache_of_its_thread() {
    let mock = Mock::builder().start().await.unwrap();
    let marker = json!({"type": "ephemeral"});
    let chat = create(&"long ".repeat(1000)).with("tools", [tool("look")]);
    let first = chat.with("cache_control", marker.clone()).reply(&mock).await;
    let last = continuing(&first, "seen").with("cache_control", marker).reply(&mock).await;
    assert_eq!(last["content"][1]["text"], "This is a mock reply, after calling look.");
    assert_eq!(
        last["usage"]["cache_read_input_tokens"],
        first["usage"]["cache_creation_input_tokens"]
    );
    let request = mock.requests().pop().unwrap();
    assert_eq!((request.messages().count(), request.json().get("tools")), (3, None));
}

#[tokio::test]
async fn a_continuation_is_checked_against_what_is_held() {
    let mock = Mock::builder().start().await.unwrap();
    let first = create("Hi").with("tools", [tool("look")]).reply(&mock).await;
    let next = continuing(&first, "seen");

    let unanswered = next.clone().with("messages", json!([{"role": "user", "content": "Well?"}]));
    assert!(unanswered.error(&mock).await.1.to_string().contains("without `tool_result`"));
    assert_eq!(next.clone().with("system", "New.").error(&mock).await.0, 400);
    let other = next.clone().with("model", "claude-sonnet-5-6");
    assert_eq!(code(&other, &mock).await, (400, "thread_fingerprint_mismatch".into()));

    let second = next.reply(&mock).await;
    assert_eq!(code(&next, &mock).await, (400, "thread_already_continued".into()));
    pass(Duration::from_secs(301)).await;
    assert_eq!(code(&continuing(&second, "More"), &mock).await, (404, "thread_not_found".into()));
}

#[tokio::test]
async fn faults_leave_a_thread_open_and_a_pause_resumes_with_no_messages() {
    let last = Step::new().text("Done.").fault(Fault::status(529)).fault(Fault::pause_turn());
    let mock = Mock::start([Step::new().text("Hello."), last]).await.unwrap();
    let next = continuing(&create("Hi").reply(&mock).await, "Search.");
    assert_eq!(next.error(&mock).await.0, 529);
    let resumed = continuing(&next.reply(&mock).await, "").with("messages", json!([]));
    assert_eq!(resumed.reply(&mock).await["content"][0]["text"], "Done.");
}

#[tokio::test]
async fn markers_on_held_messages_do_not_count() {
    let mock = Mock::builder().start().await.unwrap();
    let marked = json!([{"type": "text", "text": "More", "cache_control": {"type": "ephemeral"}}]);
    let mut reply = create("Hi").reply(&mock).await;
    for _ in 0..6 {
        let next =
            continuing(&reply, "").with("messages", json!([{"role": "user", "content": marked}]));
        reply = next.reply(&mock).await;
    }
}
