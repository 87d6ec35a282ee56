//! The clouds' tables in the configuration. Each test names its credentials, so none are sought.

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeyPair, KeySize};
use axum::http::StatusCode;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tempfile::tempdir;

use crate::receiver::{Receiver, run};

const REPLY: &str = r#"{"type":"message","role":"assistant","stop_reason":"end_turn",
    "content":[{"type":"text","text":"Hi."}]}"#;

#[tokio::test]
async fn bedrock_signs_with_the_named_profile_whatever_the_environment_holds() {
    let (folder, cloud) = (tempdir().unwrap(), Receiver::start(StatusCode::OK, REPLY).await);
    let profile = "[profile work]\nregion = eu-central-1\n\
        aws_access_key_id = PROFILEKEY\naws_secret_access_key = secret\n";
    std::fs::write(folder.path().join("aws"), profile).unwrap();
    let config = "[bedrock]\nprofile = 'work'\nheaders = { x-amzn-bedrock-trace = 'ENABLED' }";
    let variables = [
        ("AWS_CONFIG_FILE", "aws"),
        ("AWS_ACCESS_KEY_ID", "OTHERKEY"),
        ("AWS_SECRET_ACCESS_KEY", "other"),
        ("ANTHROPIC_API_KEY", "not-for-the-cloud"),
    ];
    let ran = run(folder.path(), config, &["--base-url", &cloud.url, "Hello."], &variables).await;
    assert_eq!(ran.stdout, "Hi.\n", "{}", ran.stderr);

    let (head, _) = cloud.take().remove(0);
    assert_eq!(head.uri, "/model/eu.anthropic.claude-opus-5-5/invoke-with-response-stream");
    let signature = head.headers["authorization"].to_str().unwrap();
    for part in ["Credential=PROFILEKEY/", "/eu-central-1/bedrock/", ";x-amzn-bedrock-trace"] {
        assert!(signature.contains(part), "{signature}");
    }
    assert!(!format!("{head:?}").contains("not-for-the-cloud"));
}

#[tokio::test]
async fn vertex_trades_a_service_accounts_key_for_a_token() {
    let (folder, cloud) = (tempdir().unwrap(), Receiver::start(StatusCode::OK, REPLY).await);
    let issuer =
        Receiver::start(StatusCode::OK, r#"{"access_token":"t1","expires_in":3600}"#).await;
    let der = KeyPair::generate(KeySize::Rsa2048).unwrap().as_der().unwrap();
    let pem = BASE64_STANDARD.encode(der.as_ref());
    let key = json!({
        "project_id": "shop",
        "client_email": "agent@shop.test",
        "token_uri": issuer.url,
        "private_key": format!("-----BEGIN PRIVATE KEY-----\n{pem}\n-----END PRIVATE KEY-----\n"),
    });
    std::fs::write(folder.path().join("key.json"), key.to_string()).unwrap();
    let config = format!("[vertex]\nkey_file = 'key.json'\nbase_url = '{}/v1'", cloud.url);
    let ran = run(folder.path(), &config, &["Hello."], &[("CLOUD_ML_REGION", "us-east5")]).await;
    assert_eq!(ran.stdout, "Hi.\n", "{}", ran.stderr);

    let (head, _) = cloud.take().remove(0);
    let models = "/v1/projects/shop/locations/us-east5/publishers/anthropic/models";
    assert_eq!(head.uri.path(), format!("{models}/claude-opus-5-5:streamRawPredict"));
    assert_eq!(head.headers["authorization"], "Bearer t1");
}

#[tokio::test]
async fn foundry_takes_its_key_from_the_environment_and_names_the_deployment() {
    let (folder, cloud) = (tempdir().unwrap(), Receiver::start(StatusCode::OK, REPLY).await);
    let config = "[foundry]\ndeployments = { claude-opus-5-5 = 'support' }";
    let variables =
        [("ANTHROPIC_FOUNDRY_BASE_URL", &*cloud.url), ("ANTHROPIC_FOUNDRY_API_KEY", "k1")];
    let ran = run(folder.path(), config, &["Hello."], &variables).await;
    assert_eq!(ran.stdout, "Hi.\n", "{}", ran.stderr);

    let (head, body) = cloud.take().remove(0);
    assert_eq!(head.headers["api-key"], "k1");
    assert_eq!(serde_json::from_slice::<Value>(&body).unwrap()["model"], "support");
}

#[tokio::test]
async fn a_token_command_runs_once_for_several_attempts() {
    let folder = tempdir().unwrap();
    let cloud = Receiver::start(StatusCode::SERVICE_UNAVAILABLE, "{}").await;
    let config = "max_retries = 1\n[foundry]\ntoken_command = ['sh', '-c', 'echo t1 | tee -a log']";
    run(folder.path(), config, &["--base-url", &cloud.url, "Hello."], &[]).await;
    let tokens: Vec<_> =
        cloud.take().iter().map(|it| it.0.headers["authorization"].clone()).collect();
    assert_eq!(tokens, ["Bearer t1", "Bearer t1"]);
    assert_eq!(std::fs::read_to_string(folder.path().join("log")).unwrap(), "t1\n");
}

#[tokio::test]
async fn mistakes_are_named_and_nothing_is_sent() {
    let (folder, cloud) = (tempdir().unwrap(), Receiver::start(StatusCode::OK, REPLY).await);
    let token = "token_command = ['echo', 't1']";
    for (config, words) in [
        (format!("[bedrock]\n{token}\n[foundry]"), "only one of [bedrock], [vertex] and [foundry]"),
        (format!("[bedrock]\n{token}\nregoin = 'us-east-1'"), "did you mean `region`?"),
        (format!("[bedrock]\n{token}"), "needs a `region`: give one, or set AWS_REGION"),
        (format!("[bedrock]\n{token}\nprofile = 'work'"), "not both"),
        (format!("[vertex]\n{token}\nregion = 'eu'"), "set ANTHROPIC_VERTEX_PROJECT_ID"),
        (format!("[web_search]\n[bedrock]\n{token}\nregion = 'us-east-1'"), "lacks web search"),
        ("[bedrock]\nregion = 'us-east-1'\nprofile = 'work'".into(), "has no credentials"),
        ("[foundry]".into(), "set ANTHROPIC_FOUNDRY_API_KEY"),
        ("[foundry]\ntoken_command = ['sh', '-c', 'echo log in >&2; false']".into(), "log in"),
        (
            "max_retries = 0\nidle_timeout = '1s'\n[foundry]\ntoken_command = ['sleep', '60']"
                .into(),
            "no credential for Microsoft Foundry came within 500.0ms",
        ),
    ] {
        let ran = run(folder.path(), &config, &["--base-url", &cloud.url, "Hello."], &[]).await;
        assert!(ran.status != 0 && ran.stderr.contains(words), "{config}\n{}", ran.stderr);
    }
    assert!(cloud.take().is_empty());
}
