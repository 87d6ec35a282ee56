//! Makes the same calls as the official Python SDK, to the same server, and compares.

use std::collections::BTreeMap;
use std::process::Command;

use arnese::wire::ApiError;
use arnese::{Agent, ClientError, Definition, FnTool, Settings};
use arnese_cloud::{Bedrock, BedrockApi, Cloud, Foundry, Vertex};
use arnese_mock::Step;
use serde_json::{Value, json};

use crate::frames;
use crate::gateway::{Answer, Gateway, Kind, MODEL, Seen, TOKEN, client};

const ARN: &str = "arn:aws:bedrock:eu-west-1:1:application-inference-profile/a1";

/// Runs `tests/sdks/clouds.py` with no environment, and so no credentials but those it is given.
async fn python(job: Value) -> Value {
    let mut command = Command::new(std::env::var("ARNESE_PYTHON").unwrap());
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/sdks/clouds.py");
    command.env_clear().env("HOME", env!("CARGO_TARGET_TMPDIR")).args(["-B", script]);
    command.arg(job.to_string());
    let output = tokio::task::spawn_blocking(move || command.output()).await.unwrap().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

async fn connect(gateway: &Gateway, kind: Kind, bearer: bool) -> Cloud {
    let foundry = Foundry::new().base_url(&gateway.base_url(kind));
    match kind {
        Kind::Foundry if bearer => foundry.token(TOKEN).connect().await.unwrap(),
        _ if bearer => gateway.bedrock(kind).token(TOKEN).connect().await.unwrap(),
        _ => gateway.cloud(kind).await,
    }
}

/// Our side of one call: its result, as the SDK's side reports it.
async fn call(cloud: Cloud, action: &str) -> Value {
    let client = client(cloud);
    let settings = Settings::new(MODEL).max_tokens(2000).beta("a-2026-01-01").beta("b-2026-01-01");
    let schema = json!({"type": "object", "properties": {"city": {"type": "string"}}});
    let tool = FnTool::new(Definition::new("weather", "Get the weather.", schema), async |_| "");
    let agent = Agent::builder(client.clone(), settings.clone()).system("Be brief.").tool(tool);
    let mut conversation = agent.build().unwrap().conversation();
    conversation.say("Che tempo fa a Forlì?");
    let request = client.prepare(&settings, &mut conversation).unwrap();
    let reply = match action {
        "count" => return client.count_tokens(&request).await.unwrap().into(),
        "send" => client.send(&request).await,
        _ => client.stream(&request, |_| {}).await,
    };
    match reply {
        Ok(reply) => without_nulls(reply.json().root().deserialize().unwrap()),
        Err(ClientError::Api { error, .. }) => {
            let ApiError { code, message, .. } = *error;
            json!({"type": code, "message": message})
        }
        Err(error) => panic!("{error}"),
    }
}

fn without_nulls(value: Value) -> Value {
    match value {
        Value::Object(fields) => {
            let kept = fields.into_iter().filter(|(_, value)| !value.is_null());
            kept.map(|(key, value)| (key, without_nulls(value))).collect()
        }
        Value::Array(items) => items.into_iter().map(without_nulls).collect(),
        other => other,
    }
}

/// All but what tells the two programs, their JSON writers or the two moments apart.
fn comparable(seen: &Seen) -> BTreeMap<&str, &str> {
    let own = ["user-agent", "accept-encoding", "connection", "content-length", "x-amz-date"];
    let headers = seen.headers.iter().map(|(name, value)| (name.as_str(), value.as_str()));
    headers
        .filter(|(name, _)| !own.contains(name) && !name.starts_with("x-stainless-"))
        .map(|(name, value)| match value.strip_prefix("AWS4-HMAC-SHA256 ") {
            // The region and the service. The signature itself is checked apart.
            Some(rest) => (name, rest.split(',').next().unwrap().splitn(3, '/').last().unwrap()),
            None => (name, value),
        })
        .collect()
}

#[tokio::test]
#[ignore = "needs ARNESE_PYTHON"]
async fn requests_signatures_and_replies_match() {
    let reply = Step::new().thinking("Hm…").text("Vediamo, però…").delta_bytes(5);
    let gateway = Gateway::start(reply.call("weather", json!({"city": "Forlì"})).forever()).await;
    let (mut cases, mut ours) = (Vec::new(), Vec::new());
    for (kind, bearer, id) in [
        (Kind::Runtime, false, "eu.anthropic.claude-opus-5-5"),
        (Kind::Runtime, false, ARN),
        (Kind::Runtime, true, "eu.anthropic.claude-opus-5-5"),
        (Kind::Messages, false, "anthropic.claude-opus-5-5"),
        (Kind::Messages, true, "anthropic.claude-opus-5-5"),
        (Kind::Vertex, false, MODEL),
        (Kind::Foundry, false, MODEL),
        (Kind::Foundry, true, MODEL),
    ] {
        let failing = (kind == Kind::Runtime).then_some("fail");
        for action in ["stream", "send", "count"].into_iter().chain(failing) {
            let mut cloud = connect(&gateway, kind, bearer).await;
            if id == ARN {
                cloud = cloud.deployment(MODEL, ARN);
            }
            if action == "fail" {
                gateway.queue(Answer::frames(frames::exception("validationException", "No.")));
            }
            let result = call(cloud, action).await;
            let seen = gateway.take().remove(0);
            cases.push(json!({
                "cloud": format!("{kind:?}"),
                "bearer": bearer,
                "base_url": gateway.base_url(kind),
                "model": if action == "count" { id.trim_start_matches("eu.") } else { id },
                "action": action,
                "ours": {"url": gateway.url.clone() + &seen.path, "headers": seen.headers, "body": seen.text},
            }));
            ours.push((seen, result));
        }
    }

    ours.iter().for_each(|(seen, _)| gateway.queue(seen.answer.clone()));
    let reports = python(json!({"calls": cases})).await;
    let theirs = gateway.take();
    assert_eq!(theirs.len(), ours.len());
    for (index, ((ours, result), theirs)) in ours.iter().zip(theirs).enumerate() {
        let (case, report) = (format!("{} {}", cases[index]["cloud"], ours.path), &reports[index]);
        assert_eq!(ours.path, theirs.path, "{case}");
        assert_eq!(comparable(ours), comparable(&theirs), "{case}");
        assert_eq!(ours.body(), theirs.body(), "{case}");
        assert_eq!(*result, without_nulls(report["result"].clone()), "{case}");
        let signed = ours.headers.get("authorization").and_then(|it| it.split_once("Signature="));
        assert_eq!(signed.map(|(_, hex)| hex), report["signature"].as_str(), "{case}");
    }
    println!("{} calls match", ours.len());
}

#[tokio::test]
#[ignore = "needs ARNESE_PYTHON"]
async fn default_addresses_match() {
    let vertex = |region| Vertex::new().project("shop").region(region).token(TOKEN).connect();
    let clouds = [
        ("Runtime", "eu-west-1", Bedrock::new().region("eu-west-1").token(TOKEN).connect().await),
        (
            "Messages",
            "eu-west-1",
            Bedrock::new()
                .api(BedrockApi::Messages)
                .region("eu-west-1")
                .token(TOKEN)
                .connect()
                .await,
        ),
        ("Vertex", "global", vertex("global").await),
        ("Vertex", "us", vertex("us").await),
        ("Vertex", "eu", vertex("eu").await),
        ("Vertex", "us-east5", vertex("us-east5").await),
        ("Foundry", "shop", Foundry::new().resource("shop").token(TOKEN).connect().await),
    ];
    let places: Vec<_> = clouds.iter().map(|(cloud, place, _)| [cloud, place]).collect();
    let theirs = python(json!({"addresses": places})).await;
    let ours = clouds.map(|(.., cloud)| cloud.unwrap().base_url().trim_end_matches('/').to_owned());
    assert_eq!(json!(ours), theirs);
}
