//! What each mode does with a faulty request, and what it says.

use arnese_mock::{Mock, Step};
use arnese_proxy::Mode;

use crate::rig::{Rig, gzip, interrupted, read, valid};

const DISCLOSED: &str = r#"missing-tool-result;count=1;at="messages.1.content.0""#;

async fn pair(mode: Mode) -> (Mock, Rig) {
    let mock = Mock::start([Step::new().text("Fine.").forever()]).await.unwrap();
    let rig = Rig::with(mock.url(), |proxy| proxy.mode(mode)).await;
    (mock, rig)
}

#[tokio::test]
async fn repair_mends_and_discloses_without_logging_content() {
    let (mock, rig) = pair(Mode::Repair).await;
    let plain = rig.post(interrupted().to_string());
    let packed = rig.post(gzip(interrupted())).header("content-encoding", "gzip");
    let mut large = interrupted();
    large["metadata"] = serde_json::json!({});
    let large = rig.post(format!("{large}{}", " ".repeat(2 << 20)));
    for request in [plain, packed, large] {
        let response = request.send().await.unwrap();
        assert_eq!(response.status(), 200);
        assert_eq!(response.headers()["arnese-repairs"], DISCLOSED);
        let sent = mock.requests().pop().unwrap();
        assert_eq!(sent.json()["messages"][2]["content"][0]["tool_use_id"], "toolu_1");
        assert_eq!(sent.header("content-encoding"), None);
    }
    let log = rig.log();
    assert!(log.starts_with("request 1: repaired missing-tool-result at messages.1.content.0: "));
    assert!(!log.contains("Timbuktu") && !log.contains("Never mind"));

    let metrics = rig.get("/metrics").await;
    assert!(metrics.contains("arnese_proxy_repairs_total{rule=\"missing-tool-result\"} 3\n"));
    assert!(metrics.contains("arnese_proxy_responses_total{status=\"200\"} 3\n"));
    assert_eq!(rig.get("/healthz").await, "ok\n");
    let summary = rig.proxy.shut_down(async {}).await;
    assert_eq!((summary.requests, summary.repaired, summary.faulty), (3, 3, 0));
}

#[tokio::test]
async fn observe_reports_and_changes_nothing() {
    let (mock, rig) = pair(Mode::Observe).await;
    let response = rig.send(interrupted()).await;
    assert_eq!(response.headers()["arnese-findings"], DISCLOSED);
    assert!(!response.headers().contains_key("arnese-repairs"));
    assert_eq!(mock.requests()[0].body(), &interrupted().to_string());
    assert!(rig.log().starts_with("request 1: found missing-tool-result at messages.1.content.0"));
}

#[tokio::test]
async fn reject_answers_as_the_api_would_and_sends_nothing() {
    let (mock, rig) = pair(Mode::Reject).await;
    let response = rig.send(interrupted()).await;
    assert_eq!(response.status(), 400);
    let error = read(response).await["error"].take();
    assert_eq!(error["type"], "invalid_request_error");
    assert!(error["message"].as_str().unwrap().contains("without `tool_result` blocks"));
    let error = read(rig.send("{\"model\":").await).await["error"]["message"].take();
    assert!(error.as_str().unwrap().starts_with("The request body is not valid JSON: "));
    assert!(mock.requests().is_empty());
    assert!(rig.log().starts_with("request 1: rejected for missing-tool-result"));
    assert_eq!(rig.send(valid()).await.status(), 200);
}

#[tokio::test]
async fn an_ignored_rule_is_left_alone() {
    let (mock, _) = pair(Mode::Repair).await;
    let rig = Rig::with(mock.url(), |proxy| proxy.ignore("missing-tool-result")).await;
    rig.send(interrupted()).await;
    assert_eq!(mock.requests()[0].body(), &interrupted().to_string());
}
