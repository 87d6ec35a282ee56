//! Prompt caching on each cloud.

use arnese::{Agent, Conversation, Prompt, Settings, Tools, tool};
use arnese_mock::{Script, Step};
use serde_json::{Value, json};

use crate::gateway::{Gateway, KINDS, Kind, MODEL, hello};

/// Look a word up.
#[tool(read_only)]
async fn look_up(word: String) -> String {
    format!("{word} ").repeat(2000)
}

fn calls(count: usize) -> Step {
    let words = (0..count).map(|n| json!({"word": format!("word{count}-{n}")}));
    words.fold(Step::new().thinking("Hm."), |step, word| step.call("look_up", word))
}

/// The message and block of each marker among the messages.
fn markers(body: &Value) -> Vec<(usize, usize)> {
    let messages = body["messages"].as_array().unwrap().iter().enumerate();
    let marked = messages.flat_map(|(message, it)| {
        let blocks = it["content"].as_array().into_iter().flatten().enumerate();
        blocks.filter(|(_, it)| it.get("cache_control").is_some()).map(move |(n, _)| (message, n))
    });
    marked.collect()
}

#[tokio::test]
async fn each_turn_reads_all_of_the_last_from_the_cache() {
    for kind in KINDS {
        let script = [calls(1), calls(2), Step::new().text("Done.")];
        let gateway = Gateway::start(script).await;
        let agent = Agent::builder(gateway.client(kind).await, MODEL).system("Be brief.");
        let mut events = agent.tool(look_up).build().unwrap().run("Go. ".repeat(2000)).events();
        let mut turns = Vec::new();
        while let Some(event) = events.next().await {
            if let arnese::Event::Reply { usage, .. } = event {
                turns.push(usage);
            }
        }
        events.await.unwrap();
        assert_eq!(turns.len(), 3);
        for pair in turns.windows(2) {
            let cached = pair[0].cache_read_tokens + pair[0].cache_write_tokens;
            assert!(pair[0].cache_write_tokens > 1000 && pair[0].input_tokens < 10, "{kind:?}");
            assert_eq!(pair[1].cache_read_tokens, cached, "{kind:?}");
        }
    }
}

#[tokio::test]
async fn a_turn_longer_than_the_lookback_also_marks_where_the_last_request_ended() {
    for (kind, count, expected) in [
        (Kind::Runtime, 9, &[(2, 8)][..]),
        (Kind::Runtime, 10, &[(0, 0), (2, 9)]),
        (Kind::Messages, 10, &[(0, 0)]),
        (Kind::Vertex, 10, &[(0, 0)]),
        (Kind::Foundry, 10, &[]),
    ] {
        let script = [calls(count), Step::new().text("Done.")];
        let gateway = Gateway::start(script).await;
        let agent = Agent::builder(gateway.client(kind).await, MODEL).tool(look_up);
        agent.build().unwrap().run("Go.").await.unwrap();
        assert_eq!(markers(&gateway.take()[1].body()), expected, "{kind:?} with {count} calls");
    }
}

#[tokio::test]
async fn the_runtime_marker_keeps_its_ttl_and_respects_the_users_own() {
    let gateway = Gateway::start(Step::new().text("Hi.").forever()).await;
    let client = gateway.client(Kind::Runtime).await;
    let hour = json!({"type": "ephemeral", "ttl": "1h"});
    let marked = json!({"type": "text", "text": "Hello.", "cache_control": hour});
    let settings = Settings::new(MODEL).set("cache_control", hour.clone());

    let imported = Conversation::import(r#"[{"role":"user","content":"Hello."}]"#).unwrap().0;
    let mut own = Conversation::new("", &Tools::new());
    own.say(Prompt::new().block(&marked));
    for mut conversation in [imported, own] {
        client.send(&client.prepare(&settings, &mut conversation).unwrap()).await.unwrap();
        assert_eq!(gateway.take()[0].body()["messages"][0]["content"], json!([marked]));
    }

    client.send(&hello(&client, Settings::new(MODEL).caching(false))).await.unwrap();
    assert!(!gateway.take()[0].text.contains("cache_control"));
}

#[tokio::test]
async fn the_runtime_marker_passes_over_thinking_and_messages_for_one_turn() {
    let gateway = Gateway::start(Script::default()).await;
    let client = gateway.client(Kind::Runtime).await;
    let thought = json!({"type": "thinking", "thinking": "Hm.", "signature": "s"});
    for (last, expected) in [
        (json!({"role": "assistant", "content": [{"type": "text", "text": "A"}, thought]}), (1, 0)),
        (json!({"role": "assistant", "content": [{"type": "text", "text": ""}]}), (0, 0)),
        (json!({"role": "system", "content": "Now.", "clear_at": "next_user_message"}), (0, 0)),
    ] {
        let history = json!([
            {"role": "user", "content": "Hello."},
            {"role": "user", "content": "Replaced."},
        ]);
        let mut conversation = Conversation::import(&history.to_string()).unwrap().0;
        let request = client.prepare(&MODEL.into(), &mut conversation).unwrap();
        let _ = client.send(&request.with_message(1, last.to_string())).await;
        assert_eq!(markers(&gateway.take()[0].body()), [expected], "{last}");
    }
}
