use arnese_mock::{Mock, Step};
use serde_json::{Value, json};

use crate::client::{Change, Chat, post, tool};

const BETA: &str = "thinking-binding-controls-2026-08-01";
const BOUND: &str = "Invalid `signature` in `thinking` block. The block is bound to a different";

fn step() -> Step {
    Step::new()
        .thinking("Hm.")
        .text("Café\n\t\r\"a\\b\"\u{7f}")
        .call("look", json!({"a": 1, "b": 2}))
        .forever()
}

/// Three replies, at `messages.1`, `3` and `5`.
async fn three_turns(step: Step, model: &str) -> (Mock, Chat) {
    let mock = Mock::start(step).await.unwrap();
    let mut chat = Chat::new("Hi")
        .with("model", model)
        .with("system", "Be brief.")
        .with("tools", [tool("look")]);
    for _ in 0..3 {
        chat.turn(&mock, "seen").await;
    }
    (mock, chat)
}

fn blocks(body: &mut Value, message: usize) -> &mut Vec<Value> {
    body["messages"][message]["content"].as_array_mut().unwrap()
}

async fn refusal(chat: &Chat, mock: &Mock) -> String {
    let (status, error) = chat.error(mock).await;
    assert_eq!(status, 400);
    error["message"].as_str().unwrap().into()
}

#[tokio::test]
async fn a_changed_prefix_is_refused_at_the_first_block_after_it() {
    let changes: [(Change, usize); 6] = [
        (|body| body["system"] = "Be long.".into(), 1),
        (|body| body["tools"][0]["description"] = "Other.".into(), 1),
        (|body| body["messages"][0]["content"] = "Hello".into(), 1),
        (|body| blocks(body, 2)[0]["content"] = "cut".into(), 3),
        (|body| blocks(body, 3)[1]["text"] = "Other".into(), 5),
        (|body| drop(blocks(body, 3).remove(0)), 5),
    ];
    for (change, at) in changes {
        let (mock, mut chat) = three_turns(step(), "claude-opus-5-6").await;
        change(&mut chat.body);
        let message = refusal(&chat, &mock).await;
        assert!(message.starts_with(&format!("messages.{at}.content.0: {BOUND}")), "{message}");
        assert!(message.contains(BETA));
    }
}

#[tokio::test]
async fn harmless_changes_pass() {
    let changes: [Change; 9] = [
        |body| body["model"] = "claude-sonnet-5-6".into(),
        |body| body["system"] = json!([{"text": "Be brief.", "type": "text"}]),
        |body| blocks(body, 1)[0]["thinking"] = "".into(),
        |body| blocks(body, 1)[1]["citations"] = Value::Null,
        |body| blocks(body, 1)[2]["input"] = json!({"b": 2, "a": 1}),
        |body| blocks(body, 2)[0]["cache_control"] = json!({"type": "ephemeral"}),
        |body| drop(blocks(body, 1).remove(0)),
        |body| drop(blocks(body, 5).remove(0)),
        |body| {
            let late =
                json!({"name": "late", "input_schema": {"type": "object"}, "defer_loading": true});
            body["tools"].as_array_mut().unwrap().push(late);
        },
    ];
    for change in changes {
        let (mock, mut chat) = three_turns(step(), "claude-opus-5-6").await;
        change(&mut chat.body);
        chat.turn(&mock, "seen").await;
        chat.reply(&mock).await;
    }
}

#[tokio::test]
async fn signatures_outlive_their_mock_and_the_spelling_of_the_json() {
    let (_, chat) = three_turns(step(), "claude-opus-5-6").await;
    let other = Mock::start(step()).await.unwrap();
    let respelled = format!("{:#}", chat.body).replace('é', "\\u00e9");
    assert_eq!(post(&other, "/v1/messages", respelled).send().await.unwrap().status(), 200);
    assert!(refusal(&chat.with("system", "Other."), &other).await.contains(BOUND));
}

#[tokio::test]
async fn older_models_do_not_check_the_prefix() {
    let (mock, chat) = three_turns(step(), "claude-opus-5").await;
    chat.with("system", "Other.").reply(&mock).await;
}

#[tokio::test]
async fn drop_block_reports_what_it_drops_and_later_thinking_holds() {
    let (mock, mut chat) = three_turns(step(), "claude-opus-5-6").await;
    blocks(&mut chat.body, 2)[0]["content"] = "cut".into();
    chat.betas = BETA;
    assert!(!refusal(&chat, &mock).await.contains(BETA));
    let binding = json!({"prefix_mismatch_behavior": "drop_block"});
    chat = chat.with("thinking", json!({"type": "adaptive", "block_binding": binding}));
    for _ in 0..2 {
        let reply = chat.turn(&mock, "seen").await;
        let dropped = reply["input_transformations"].as_array().unwrap();
        let paths: Vec<_> = dropped.iter().map(|entry| &entry["path"]).collect();
        assert_eq!(paths, ["messages.3.content.0", "messages.5.content.0"]);
    }
}

#[tokio::test]
async fn a_changed_signature_or_run_is_refused_on_any_model() {
    let step =
        Step::new().thinking("A").thinking("B").text("So").thinking("C").call("look", json!({}));
    let changes: [(Change<Vec<Value>>, &str); 4] = [
        (
            |all| all[0]["signature"] = all[0]["signature"].as_str().unwrap()[4..].into(),
            "Invalid `signature`",
        ),
        (|all| drop(all.remove(1)), "cannot be modified"),
        (|all| all.swap(0, 1), "cannot be modified"),
        (|all| all.insert(3, all[3].clone()), "cannot be modified"),
    ];
    for model in ["claude-opus-5-6", "claude-opus-5"] {
        for (change, cause) in changes {
            let (mock, mut chat) = three_turns(step.clone().forever(), model).await;
            change(blocks(&mut chat.body, 5));
            let message = refusal(&chat, &mock).await;
            assert!(
                message.starts_with("messages.5.content.") && message.contains(cause),
                "{message}"
            );
        }
    }
}

#[tokio::test]
async fn turns_kept_after_a_summary_keep_their_thinking() {
    let (mock, mut chat) = three_turns(step(), "claude-opus-5-6").await;
    chat.betas = "compact-2026-09-04";
    let summary =
        json!({"role": "assistant", "content": [{"type": "compaction", "content": "So far."}]});
    let prompt = json!({"role": "user", "content": "Go on."});
    chat.body["messages"].as_array_mut().unwrap().splice(..3, [summary, prompt]);
    chat.turn(&mock, "seen").await;
    chat.reply(&mock).await;
}
