//! A run that began under an earlier release must replay under this one.

use arnese::Decision;
use arnese_mock::Step;
use arnese_temporal::AgentWorkflow;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use temporalio_client::WorkflowHistory;
use temporalio_sdk::workflow_replayer::{WorkflowReplayer, WorkflowReplayerOptions};

use crate::rig::{Rig, records, waiting};

const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/samples/history-1.json");

async fn replay(history: &str) -> anyhow::Result<()> {
    let options = WorkflowReplayerOptions::new().register_workflow::<AgentWorkflow>()?.build();
    let history = WorkflowHistory::from_json(history.as_bytes())?;
    Ok(WorkflowReplayer::new(options)?.replay_workflow(history).await?)
}

/// Every payload within `json`, decoded.
fn payloads(json: &Value) -> String {
    match (json, json["data"].as_str()) {
        (_, Some(data)) => String::from_utf8(BASE64_STANDARD.decode(data).unwrap()).unwrap(),
        (Value::Array(items), _) => items.iter().map(payloads).collect(),
        (Value::Object(fields), _) => fields.values().map(payloads).collect(),
        _ => String::new(),
    }
}

#[tokio::test]
async fn a_stored_history_replays_and_an_altered_one_does_not() {
    let history = std::fs::read_to_string(SAMPLE).unwrap();
    replay(&history).await.unwrap();
    replay(&history.replace("arnese.ask", "arnese.call")).await.unwrap_err();
}

/// This run made the sample. To store another, name its file in `ARNESE_SAVE_HISTORY`.
#[tokio::test]
#[ignore = "needs Temporal and PostgreSQL"]
async fn a_new_history_replays_and_holds_no_content() {
    let read = |step: Step, page| step.call("read", json!({"page": page, "bytes": 3}));
    let refund = |step: Step, order| step.call("refund", json!({"order": order}));
    let script = [
        read(read(Step::new(), 1), 2).call("absent", json!({})),
        refund(refund(Step::new(), "secret-1"), "secret-2"),
        Step::new().text("A secret answer."),
    ];
    let rig = Rig::new(script).await;
    let (_worker, run) = (rig.worker(), rig.start("A secret prompt.").await);
    let first = waiting(&run).await;
    run.say("Secret words.").await.unwrap();
    run.decide(&first.id, Decision::Deny { reason: None }).await.unwrap();
    run.decide(&waiting(&run).await.id, Decision::Approve).await.unwrap();
    assert_eq!(run.result().await.unwrap().text, "A secret answer.");
    assert_eq!(Vec::from_iter(rig.effects().into_iter().map(|it| it.entry)), ["secret-2"]);
    assert!(rig.mock.requests()[2].last_user_text().contains("Secret words."));
    assert!(records(&run).await.contains("A secret prompt."));

    let history = String::from_utf8(rig.history().await).unwrap();
    replay(&history).await.unwrap();
    let text = payloads(&serde_json::from_str(&history).unwrap()) + &history;
    let holds = |part: &str| text.contains(part);
    assert_eq!((holds(&first.id), holds("ecret"), holds("dummy-key")), (true, false, false));
    if let Some(path) = std::env::var_os("ARNESE_SAVE_HISTORY") {
        std::fs::write(path, history).unwrap();
    }
}
