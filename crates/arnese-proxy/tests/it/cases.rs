//! Requests with the verdicts that the API is reported to give, sent through to the mock.

use arnese_mock::Mock;
use arnese_wire::{Json, Node};

use crate::rig::Rig;

const CASES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../arnese-check/tests/cases");

#[tokio::test]
async fn each_repairable_case_gets_a_200_and_the_rest_go_as_they_are() {
    let mut counts = [0; 3];
    for file in std::fs::read_dir(CASES).unwrap().map(|entry| entry.unwrap().path()) {
        if file.extension().is_none_or(|extension| extension != "json") {
            continue;
        }
        let (name, case) = (file.display(), Json::parse(std::fs::read(&file).unwrap()).unwrap());
        let field = |key| case.root().get(key).unwrap();
        let texts = |key| field(key).items().filter_map(Node::as_str).collect::<Vec<_>>();
        let mock = Mock::builder().start().await.unwrap();
        let rig = Rig::to(mock.url()).await;
        let mut request = rig.request("/v1/messages", "2023-06-01");
        if !field("betas").is_empty() {
            request = request.header("anthropic-beta", texts("betas").join(","));
        }
        let response = request.body(field("request").raw().to_owned()).send().await.unwrap();

        let (sent, log) = (mock.requests().remove(0), rig.log());
        let is_valid = field("expect").get("status").unwrap().raw() == "200";
        let is_repairable = field("repairable").as_bool().unwrap();
        let is_mended = is_repairable && !is_valid;
        assert_eq!(response.status(), if is_repairable { 200 } else { 400 }, "{name}: {log}");
        assert_eq!(sent.body() != field("request").raw(), is_mended, "{name}: {log}");
        assert_eq!(response.headers().contains_key("arnese-repairs"), is_mended, "{name}");
        assert_eq!(log.contains("repaired "), is_mended, "{name}: {log}");
        if !is_repairable {
            let found = response.headers()["arnese-findings"].to_str().unwrap();
            let (rule, _) = found.split_once(';').unwrap();
            assert!(log.contains(&format!(") for {rule}")), "{name}: {log}");
        }
        for prose in texts("must_keep").iter().filter(|text| text.contains(' ')) {
            assert!(!log.contains(&**prose), "{name}: {log}");
        }
        counts[usize::from(is_valid) + usize::from(is_repairable)] += 1;
    }
    assert!(counts.iter().all(|&count| count >= 5), "refused, mended, valid: {counts:?}");
}
