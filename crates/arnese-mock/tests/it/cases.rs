//! Requests whose verdict the API is reported or recorded to give.

use arnese_mock::Mock;
use arnese_wire::{Json, Node};

use crate::client::{post_as, read};

const CASES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../arnese-check/tests/cases");
/// The version that the sources used.
const VERSION: &str = "2023-06-01";

#[tokio::test]
async fn each_case_gets_its_reported_status_wording_and_location() {
    let mock = Mock::builder().start().await.unwrap();
    let (mut count, mut wrong) = (0, Vec::new());
    for path in std::fs::read_dir(CASES).unwrap().map(|entry| entry.unwrap().path()) {
        if path.extension().is_none_or(|extension| extension != "json") {
            continue;
        }
        let case = Json::parse(std::fs::read(&path).unwrap()).unwrap();
        let [request, betas, expect] =
            ["request", "betas", "expect"].map(|key| case.root().get(key).unwrap());
        let betas = betas.items().filter_map(Node::as_str).collect::<Vec<_>>().join(",");
        let response =
            post_as(&mock, "/v1/messages", request.raw(), VERSION, &betas).send().await.unwrap();
        let (status, body) = (response.status().as_u16(), read(response).await);
        let message = body["error"]["message"].as_str().unwrap_or_default();
        let is_right = expect.get("status").and_then(Node::as_number) == Some(status)
            && expect.get_str("error_contains").is_none_or(|words| message.contains(&*words))
            && expect.get_str("at").is_none_or(|at| message.starts_with(&format!("{at}: ")));
        count += 1;
        if !is_right {
            wrong.push(format!("{}: {status} {message}", path.file_name().unwrap().display()));
        }
    }
    assert!(count >= 42 && wrong.is_empty(), "of {count}: {wrong:#?}");
}
