//! The spans of a run, as a receiver gets them.

use arnese::{Agent, Client, tool};
use arnese_mock::{Mock, Step};
use axum::http::StatusCode;
use serde_json::{Value, json};
use tracing::{Instrument, Span, info_span};
use tracing_subscriber::registry::{LookupSpan, Registry};

use crate::receiver::{Ran, Receiver, run};

const CONFIG: &str = r#"
system = "Guard the secret-system."

[[tools]]
name = "echo"
description = "Repeat the input."
input_schema = { type = "object" }
command = ["cat"]
effect = "idempotent"

[[tools]]
name = "fail"
description = "Fail."
input_schema = { type = "object" }
command = ["sh", "-c", "echo secret-error >&2; false"]

[[tools]]
name = "refund"
description = "Refund an order."
input_schema = { type = "object" }
command = ["true"]
effect = "irreversible"
"#;

const SCRIPT: &str = r#"
[[reply]]
calls = [{ name = "echo", input = { word = "secret-input" }, id = "toolu_1" }, { name = "fail" }, { name = "refund" }]
usage = { input_tokens = 10, cache_read_input_tokens = 200, cache_creation_input_tokens = 3000, output_tokens = 4 }
faults = [{ status = 429, retry_after = "1ms" }]

[[reply]]
text = "The secret-answer."
usage = { input_tokens = 1, cache_read_input_tokens = 0, cache_creation_input_tokens = 0, output_tokens = 5 }
"#;

const AS_JSON: (&str, &str) = ("OTEL_EXPORTER_OTLP_PROTOCOL", "http/json");

async fn export(to: &Receiver, script: &str, variables: &[(&str, &str)]) -> Ran {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("script.toml"), script).unwrap();
    let arguments = ["--script", "script.toml", "--on-ask", "deny", "A secret-prompt."];
    let variables = [&[("OTEL_EXPORTER_OTLP_ENDPOINT", &*to.url)], variables].concat();
    run(folder.path(), CONFIG, &arguments, &variables).await
}

/// The spans in the order of their start.
async fn spans(script: &str, variables: &[(&str, &str)]) -> Vec<Value> {
    let receiver = Receiver::start(StatusCode::OK, "{}").await;
    export(&receiver, script, &[&[AS_JSON], variables].concat()).await;
    let mut spans = Vec::new();
    for (_, body) in receiver.take() {
        let batch = &serde_json::from_slice::<Value>(&body).unwrap()["resourceSpans"][0];
        assert_eq!(attribute(&batch["resource"], "service.name"), "arnese");
        spans.extend(batch["scopeSpans"][0]["spans"].as_array().unwrap().clone());
    }
    spans.sort_by_key(|span| time(span, "start"));
    spans
}

fn time(span: &Value, edge: &str) -> u64 {
    span[format!("{edge}TimeUnixNano")].as_str().unwrap().parse().unwrap()
}

fn attribute(owner: &Value, key: &str) -> Value {
    let found = owner["attributes"].as_array().unwrap().iter().find(|it| it["key"] == key);
    match found.and_then(|found| found["value"].as_object()?.iter().next()) {
        Some((kind, value)) if kind == "intValue" => value.as_str().unwrap().parse().unwrap(),
        other => other.map_or(Value::Null, |(_, value)| value.clone()),
    }
}

fn tree(spans: &[Value], parent: &str, depth: usize) -> String {
    let line = |span: &Value| {
        let error = attribute(span, "error.type").as_str().map(|kind| format!(" ({kind})"));
        assert_eq!(span["status"]["code"] == 2, error.is_some());
        let children = tree(spans, span["spanId"].as_str().unwrap(), depth + 1);
        let (name, error) = (span["name"].as_str().unwrap(), error.unwrap_or_default());
        format!("{}{name}{error}\n{children}", "  ".repeat(depth))
    };
    spans.iter().filter(|span| span["parentSpanId"] == parent).map(line).collect()
}

#[tokio::test]
async fn a_run_is_a_tree_of_requests_and_calls_without_content() {
    let spans = spans(SCRIPT, &[]).await;
    let expected = "\
invoke_agent
  chat claude-opus-5-5
  execute_tool refund (not_run)
  execute_tool echo
  execute_tool fail (tool_error)
  chat claude-opus-5-5
";
    assert_eq!(tree(&spans, "", 0), expected);
    assert!(!json!(spans).to_string().contains("secret"));

    let [run, chat, _, echo, ..] = &spans[..] else { unreachable!() };
    for (span, key, value) in [
        (run, "arnese.run.status", json!("finished")),
        (run, "arnese.run.turns", json!(2)),
        (run, "gen_ai.usage.input_tokens", json!(3211)),
        (run, "gen_ai.usage.output_tokens", json!(9)),
        (chat, "gen_ai.provider.name", json!("anthropic")),
        (chat, "gen_ai.request.max_tokens", json!(32000)),
        (chat, "gen_ai.response.finish_reasons", json!(r#"["tool_use"]"#)),
        (chat, "gen_ai.usage.input_tokens", json!(3210)),
        (chat, "gen_ai.usage.cache_read.input_tokens", json!(200)),
        (chat, "gen_ai.usage.cache_write.input_tokens", json!(3000)),
        (&chat["events"][0], "error.type", json!("rate_limit_error")),
        (echo, "gen_ai.tool.call.id", json!("toolu_1")),
    ] {
        assert_eq!(attribute(span, key), value, "{key}");
    }
    assert_eq!(chat["kind"], 3, "a client's");
    assert!(time(chat, "end") <= time(echo, "start"), "a pooled connection holds no span open");
}

#[tokio::test]
async fn content_comes_on_request() {
    let capture = ("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "true");
    let spans = spans(&SCRIPT.replace("The secret-answer.", &"è".repeat(9000)), &[capture]).await;
    let [_, first, _, echo, fail, last] = &spans[..] else { panic!("{spans:?}") };
    let content = |span, key| attribute(span, key).as_str().unwrap().parse::<Value>().unwrap();
    let text = |text: &str| json!([{"type": "text", "content": text}]);

    assert_eq!(content(first, "gen_ai.system_instructions"), text("Guard the secret-system."));
    let asked = json!([{"role": "user", "parts": text("A secret-prompt.")}]);
    assert_eq!(content(first, "gen_ai.input.messages"), asked);
    let input = json!({"word": "secret-input"});
    let call = json!({"type": "tool_call", "id": "toolu_1", "name": "echo", "arguments": input});
    assert_eq!(content(first, "gen_ai.output.messages")[0]["parts"][0], call);
    assert_eq!(content(echo, "gen_ai.tool.call.arguments"), input);
    assert_eq!(content(echo, "gen_ai.tool.call.result"), input);
    assert!(fail["status"]["message"].as_str().unwrap().contains("secret-error"));
    assert_eq!(content(last, "gen_ai.input.messages")[0]["parts"][0]["id"], "toolu_1");
    let clipped = "è".repeat(8192) + "… [1616 more bytes]";
    assert_eq!(content(last, "gen_ai.output.messages")[0]["parts"], text(&clipped));
}

#[tokio::test]
async fn a_failed_run_is_exported_under_the_span_that_started_the_process() {
    let (trace, parent) = ("0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331");
    let script = "[[reply]]\ntext = 'Hi.'\nfaults = [{ status = 403 }]";
    let spans = spans(script, &[("TRACEPARENT", &format!("00-{trace}-{parent}-01"))]).await;
    let expected = "invoke_agent (permission_error)\n  chat claude-opus-5-5 (permission_error)\n";
    assert_eq!(tree(&spans, parent, 0), expected);
    assert!(spans.iter().all(|span| span["traceId"] == trace));
}

#[tokio::test]
async fn the_standard_variables_hold() {
    let receiver = Receiver::start(StatusCode::OK, "{}").await;
    export(&receiver, SCRIPT, &[("OTEL_EXPORTER_OTLP_HEADERS", "x-team=shop")]).await;
    let (head, _) = receiver.take().remove(0);
    assert_eq!(head.uri, "/v1/traces");
    assert_eq!(head.headers["content-type"], "application/x-protobuf");
    assert_eq!(head.headers["x-team"], "shop");

    for off in [("OTEL_SDK_DISABLED", "TRUE"), ("OTEL_TRACES_EXPORTER", "none")] {
        assert_eq!(export(&receiver, SCRIPT, &[off]).await.status, 0);
        assert!(receiver.take().is_empty(), "{off:?}");
    }
}

#[tokio::test]
async fn a_fault_in_tracing_is_reported_and_stops_nothing() {
    let receiver = Receiver::start(StatusCode::UNAUTHORIZED, "{}").await;
    for (protocol, words) in [("http/protobuf", "401"), ("grpc", "use `http/protobuf`")] {
        let ran = export(&receiver, SCRIPT, &[("OTEL_EXPORTER_OTLP_PROTOCOL", protocol)]).await;
        assert_eq!((ran.status, &*ran.stdout), (0, "The secret-answer.\n"));
        let warning = ran.stderr.lines().find(|line| line.contains("spans were not exported"));
        assert!(warning.is_some_and(|line| line.contains(words)), "{}", ran.stderr);
    }
}

/// The names of a new span and its ancestors.
fn ancestry() -> String {
    let names = Span::with_subscriber(&info_span!("own"), |(id, subscriber)| {
        let span = subscriber.downcast_ref::<Registry>().unwrap().span(id).unwrap();
        span.scope().map(|span| span.name()).collect::<Vec<_>>().join(" < ")
    });
    names.unwrap()
}

/// Runs on the runtime.
#[tool(read_only)]
async fn on_a_task() -> String {
    ancestry()
}

/// Runs on a thread.
#[tool]
fn on_a_thread() -> String {
    ancestry()
}

#[tokio::test]
async fn a_tools_own_spans_nest_under_its_call_and_the_run_under_its_caller() {
    tracing::subscriber::set_global_default(Registry::default()).unwrap();
    let calls = Step::new().call("on_a_task", json!({})).call("on_a_thread", json!({}));
    let mock = Mock::start([calls, Step::new().text("Done.")]).await.unwrap();
    let client = Client::builder().api_key("test").base_url(mock.url()).build().unwrap();
    let agent = Agent::builder(client, "claude-opus-5-5").tool(on_a_task).tool(on_a_thread);
    let run = agent.build().unwrap().run("Go.");
    run.into_future().instrument(info_span!("caller")).await.unwrap();

    let results = mock.requests()[1].json()["messages"][2].to_string();
    let nested = results.matches("own < execute_tool < invoke_agent < caller");
    assert_eq!(nested.count(), 2, "{results}");
}
