use std::io::Write;

use arnese_mock::Mock;
use flate2::write::GzEncoder;
use serde_json::json;

use crate::client::{Chat, MODEL, http, post, post_as, read};

async fn mock() -> Mock {
    Mock::builder().start().await.unwrap()
}

async fn refusal(request: reqwest::RequestBuilder) -> (u16, String) {
    let response = request.send().await.unwrap();
    let status = response.status().as_u16();
    (status, read(response).await["error"]["message"].as_str().unwrap_or_default().into())
}

#[tokio::test]
async fn needs_a_key_and_a_version() {
    let mock = mock().await;
    let bare = || {
        http().post(format!("{}/v1/messages", mock.url())).body(Chat::new("Hi").body.to_string())
    };
    let keyed = || bare().bearer_auth("key");
    assert_eq!(refusal(bare()).await, (401, "x-api-key header is required".into()));
    assert_eq!(refusal(keyed()).await, (400, "anthropic-version: header is required".into()));
    let wrong = refusal(keyed().header("anthropic-version", "2024-01-01")).await;
    assert_eq!(wrong, (400, "anthropic-version: \"2024-01-01\" is not a valid version".into()));
    assert_eq!(refusal(keyed().header("anthropic-version", "2023-06-01")).await.0, 200);
}

#[tokio::test]
async fn refuses_what_is_no_request() {
    let mock = mock().await;
    for body in ["", "{", "[]", "3", "{}", &"[".repeat(100_000)] {
        assert_eq!(refusal(post(&mock, "/v1/messages", body)).await.0, 400, "{body:.10}");
    }
    assert_eq!(refusal(post(&mock, "/v1/v1/messages", "{}")).await.0, 404);
}

#[tokio::test]
async fn takes_any_model_that_could_be_claude() {
    let mock = mock().await;
    Chat::new("Hi").with("model", "claude-opus-9").reply(&mock).await;
    let (status, error) = Chat::new("Hi").with("model", "opus").error(&mock).await;
    assert_eq!(
        (status, error),
        (404, json!({"type": "not_found_error", "message": "model: opus"}))
    );
}

#[tokio::test]
async fn refuses_a_prompt_beyond_the_window_but_counts_it() {
    let mock = mock().await;
    let mut chat = Chat::new(&"word".repeat(200_000)).with("model", "claude-haiku-4-5");
    assert_eq!(
        chat.error(&mock).await.1["message"],
        "prompt is too long: 200004 tokens > 200000 maximum"
    );
    chat.body.as_object_mut().unwrap().remove("max_tokens");
    let counted = post(&mock, "/v1/messages/count_tokens", &chat.body).send().await.unwrap();
    assert_eq!(read(counted).await, json!({"input_tokens": 200_004}));
}

#[tokio::test]
async fn reads_compressed_bodies_up_to_the_size_limit() {
    let mock = mock().await;
    let gzip = |text: &str| {
        let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(text.as_bytes()).unwrap();
        encoder.finish().unwrap()
    };
    let send = |body: Vec<u8>| {
        refusal(post(&mock, "/v1/messages", "").header("content-encoding", "gzip").body(body))
    };
    assert_eq!(send(gzip(&Chat::new("Hi").body.to_string())).await.0, 200);
    assert_eq!(send(b"{}".to_vec()).await.0, 400);
    let too_large = (413, "Request exceeds the maximum allowed size of 128 MB".into());
    assert_eq!(send(gzip(&" ".repeat(1 << 20)).repeat(129)).await, too_large);
    assert_eq!(refusal(post(&mock, "/v1/messages", " ".repeat((128 << 20) + 1))).await, too_large);
}

#[tokio::test]
async fn no_tokens_only_warm_the_cache() {
    let reply = Chat::new("Hi").with("max_tokens", 0).reply(&mock().await).await;
    assert_eq!((&reply["content"], &reply["stop_reason"]), (&json!([]), &json!("max_tokens")));
}

#[tokio::test]
async fn lists_models_page_by_page() {
    let mock = mock().await;
    let get = async |path: &str| {
        let request = http().get(format!("{}/v1/models{path}", mock.url())).bearer_auth("key");
        read(request.header("anthropic-version", "2023-06-01").send().await.unwrap()).await
    };
    assert_eq!(get(&format!("/{MODEL}")).await["max_tokens"], 128_000);
    let all = get("?limit=1000").await;
    let second = get(&format!("?limit=1&after_id={}", all["first_id"].as_str().unwrap())).await;
    assert_eq!((&second["data"][0], &second["has_more"]), (&all["data"][1], &json!(true)));
    assert_eq!(all["has_more"], false);
}

/// Some recorders dropped the headers. The betas that those requests need are told from the body.
#[tokio::test]
#[ignore = "needs ARNESE_CORPUS"]
async fn corpus_requests_of_unknown_betas_lack_nothing_but_their_documented_beta() {
    const DOCUMENTED: [(&str, &str); 9] = [
        ("mcp_servers", "mcp-client-2025-04-04"),
        ("advisor_20260301", "advisor-tool-2026-03-01"),
        ("context_management", "context-management-2025-06-27"),
        ("compact_20260112", "compact-2026-01-12"),
        ("task_budget", "task-budgets-2026-03-13"),
        ("code_execution_20250522", "code-execution-2025-05-22"),
        ("output_format", "structured-outputs-2025-11-13"),
        ("computer_20251124", "computer-use-2025-11-24"),
        ("computer_20250124", "computer-use-2025-01-24"),
    ];
    let (mock, mut sent) = (mock().await, 0);
    for one in arnese_testkit::exchanges() {
        if one.is_reply() && one.betas_unknown && !one.altered {
            let used = DOCUMENTED.iter().filter(|(sign, _)| one.request.contains(sign));
            let betas = used.map(|(_, beta)| *beta).collect::<Vec<_>>().join(",");
            let request = post_as(&mock, "/v1/messages", &one.request, "2023-06-01", &betas);
            let response = request.send().await.unwrap();
            assert_eq!(response.status(), 200, "{}: {:?}", one.id, response.text().await);
            sent += 1;
        }
    }
    assert!(sent > 400, "{sent}");
}
