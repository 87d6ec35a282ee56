use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex};

use arnese::client::{Chunks, Endpoint, Transport};
use arnese::wire::stream::Assembler;
use arnese::{
    Agent, BoxFuture, Cause, Client, ClientError, Conversation, Definition, FnTool, Output, Reply,
    Request, ServerTool, Settings, Tools,
};
use arnese_testkit::{Recorded, exchanges, tool_definitions};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};

use crate::judge;
use crate::support::{blocks, last_message};

fn reply(recorded: &Recorded) -> Reply {
    match recorded.is_streamed() {
        true => Assembler::assemble(recorded.response.as_bytes()).unwrap(),
        false => Reply::parse(recorded.response.clone()).unwrap(),
    }
}

fn value(json: &str) -> Value {
    serde_json::from_str(json).unwrap()
}

/// All but what the API refuses back: empty text, and thinking or white space at the end.
fn sendable(recorded: &Recorded) -> Vec<Value> {
    let mut content = value(reply(recorded).json().as_str())["content"].as_array().unwrap().clone();
    content.retain(|block| block["text"] != "");
    let trailing = |block: &mut Value| {
        block["type"].as_str().unwrap().ends_with("thinking")
            || block["text"].as_str().is_some_and(|it| it.trim().is_empty())
    };
    while content.pop_if(trailing).is_some() {}
    content
}

/// The recorded parameters and betas that a history depends on.
fn settings(recorded: &Recorded) -> Settings {
    let request = value(&recorded.request);
    let mut settings = Settings::new(request["model"].as_str().unwrap());
    for key in ["thinking", "mcp_servers", "context_management"] {
        if let Some(given) = request.get(key).filter(|given| !given.is_null()) {
            settings = settings.set(key, given.clone());
        }
    }
    let unrecorded = [
        if recorded.request.contains("mcp_toolset") {
            "mcp-client-2025-11-20"
        } else {
            "mcp-client-2025-04-04"
        },
        "context-management-2025-06-27",
        "compact-2026-01-12",
        "advisor-tool-2026-03-01",
        "mid-conversation-tool-changes-2026-07-01",
        "files-api-2025-04-14",
        "computer-use-2025-11-24",
        "computer-use-2025-01-24",
        "code-execution-2025-05-22",
    ];
    recorded.betas.iter().map(String::as_str).chain(unrecorded).fold(settings, Settings::beta)
}

/// Answers with recorded bodies, and keeps the requests.
#[derive(Clone, Default)]
struct Replay(Arc<Mutex<(VecDeque<&'static Recorded>, Vec<Value>)>>);

impl Transport for Replay {
    fn send<'a>(
        &'a self,
        _: Endpoint,
        request: &'a Request,
    ) -> BoxFuture<'a, Result<http::Response<Chunks>, ClientError>> {
        let (answers, requests) = &mut *self.0.lock().unwrap();
        requests.push(serde_json::from_slice(&request.body().to_bytes()).unwrap());
        let response = answers.pop_front().map(|recorded| {
            let chunks =
                stream::iter(recorded.response.as_bytes().chunks(97).map(|chunk| Ok(chunk.into())));
            http::Response::builder()
                .status(recorded.status)
                .header("content-type", &recorded.content_type)
                .body(chunks.boxed())
                .unwrap()
        });
        Box::pin(async { response.ok_or(ClientError::Setup("the recording has ended".into())) })
    }
}

fn client(replay: &Replay) -> Client {
    Client::builder().transport(replay.clone()).api_version("2023-06-01").build().unwrap()
}

#[test]
#[ignore = "needs ARNESE_CORPUS"]
fn every_reply_can_be_followed_by_results_or_a_user_turn() {
    let client = client(&Replay::default());
    let mut count = 0;
    for recorded in exchanges().iter().filter(|recorded| recorded.is_reply()) {
        let (mut conversation, _) = Conversation::import(&recorded.request).unwrap();
        let before = conversation.messages().len();
        conversation.add_reply(&reply(recorded));
        for call in conversation.open_calls() {
            conversation.add_result(call.id(), Output::text("a result")).unwrap();
        }
        conversation.say("Thanks.");
        let request = client.prepare(&settings(recorded), &mut conversation);
        let request = request.unwrap_or_else(|error| panic!("{}: {error}", recorded.id));
        let body: Value = serde_json::from_slice(&request.body().to_bytes()).unwrap();
        // A recorder's placeholders may part a server call from its result, which is then mended.
        let has_placeholders =
            ["_REDACTED_", "_tool_result"].iter().all(|it| recorded.response.contains(it));
        if !recorded.altered && !has_placeholders {
            assert_eq!(request.notices(), [""; 0], "{}", recorded.id);
            let content = sendable(recorded);
            assert!(
                content.is_empty() || body["messages"][before]["content"] == json!(content),
                "{}",
                recorded.id
            );
        }
        // One cassette reuses an id, which the judge is stricter about than the API was.
        let ids: Vec<_> = blocks(&value(&recorded.request))
            .filter_map(|block| block.get("id").cloned())
            .collect();
        if !(1..ids.len()).any(|index| ids[..index].contains(&ids[index])) {
            judge::request(&body);
        }
        count += 1;
    }
    println!("{count} replies were followed");
    assert!(count > 1600);
}

/// Whether `next` goes on from the reply of `recorded`: with results, or after a pause.
fn continues(recorded: &Recorded, next: &Recorded) -> bool {
    if recorded.source != next.source || !recorded.is_reply() || next.endpoint != "/v1/messages" {
        return false;
    }
    let (content, request) = (sendable(recorded), value(&next.request));
    let answered = |call: &Value| blocks(&request).any(|block| block["tool_use_id"] == call["id"]);
    let mut calls = content.iter().filter(|block| block["type"] == "tool_use").peekable();
    match reply(recorded).stop_reason().as_str() {
        "tool_use" => calls.peek().is_some() && calls.all(answered),
        stop => matches!(stop, "pause_turn" | "compaction"),
    }
}

fn agent(replay: &Replay, cassette: &[Recorded]) -> Agent {
    let mut tools = BTreeMap::new();
    for recorded in cassette {
        for tool in value(&recorded.request)["tools"].as_array().into_iter().flatten() {
            tools.insert(tool.get("name").unwrap_or(&tool["type"]).to_string(), tool.clone());
        }
    }
    let builder = Agent::builder(client(replay), settings(&cassette[0])).max_repeats(u32::MAX);
    let builder = tools.into_values().fold(builder, |builder, mut tool| {
        tool.as_object_mut().unwrap().retain(|key, _| key != "cache_control");
        let by_server = ["web_", "code_", "tool_search", "advisor", "mcp_"];
        if by_server
            .iter()
            .any(|start| tool["type"].as_str().is_some_and(|tag| tag.starts_with(start)))
        {
            return builder.server_tool(ServerTool::from_json(tool));
        }
        builder.tool(FnTool::new(Definition::from_json(tool), |call| async move {
            call.id().to_owned()
        }))
    });
    builder.build().unwrap_or_else(|error| panic!("{}: {error}", cassette[0].id))
}

#[tokio::test]
#[ignore = "needs ARNESE_CORPUS"]
async fn the_recorded_loops_replay_through_the_runner() {
    let mut seen = BTreeMap::<String, u32>::new();
    for cassette in exchanges().chunk_by(continues).filter(|cassette| cassette[0].is_reply()) {
        let replay = Replay(Arc::new(Mutex::new((cassette.iter().collect(), Vec::new()))));
        let (history, _) = Conversation::import(&cassette[0].request).unwrap();
        let run = agent(&replay, cassette).resume(history);
        let is_prefill = last_message(&value(&cassette[0].request))["role"] == "assistant";
        let outcome = if is_prefill { run.say("Go on.") } else { run }.await;

        let (unused, requests) = replay.0.lock().unwrap().clone();
        assert!(unused.is_empty(), "{}: {outcome:?}", cassette[0].id);
        if let Err(error) = &outcome {
            let expected = matches!(
                error.cause(),
                Cause::Client(ClientError::Setup(_) | ClientError::Api { status: 400, .. })
                    | Cause::Stopped(_)
            );
            assert!(expected, "{}: {error}", cassette[0].id);
        }
        for (recorded, pair) in
            cassette.iter().zip(requests.windows(2)).filter(|(recorded, _)| !recorded.altered)
        {
            let content = sendable(recorded);
            let added = &pair[1]["messages"].as_array().unwrap()
                [pair[0]["messages"].as_array().unwrap().len()..];
            assert_eq!(
                added[0],
                json!({"role": "assistant", "content": content}),
                "{}",
                recorded.id
            );
            let ids = |blocks: &[Value], key| {
                blocks
                    .iter()
                    .filter(|it| it["type"] == key)
                    .map(|it| it.get("id").unwrap_or(&it["tool_use_id"]).clone())
                    .collect::<Vec<_>>()
            };
            let results = added.get(1).map_or(&[][..], |turn| turn["content"].as_array().unwrap());
            assert_eq!(ids(results, "tool_result"), ids(&content, "tool_use"), "{}", recorded.id);
        }
        *seen.entry("loops".into()).or_default() += u32::from(cassette.len() > 1);
        *seen.entry("steps".into()).or_default() += cassette.len() as u32 - 1;
        for reply in cassette.iter().filter(|recorded| recorded.is_reply()).map(reply) {
            for kind in reply
                .blocks()
                .map(|block| block.0.tag().into_owned())
                .chain([reply.stop_reason().into()])
            {
                *seen.entry(kind).or_default() += 1;
            }
        }
    }
    println!("replayed: {seen:?}");
    assert!(seen["loops"] >= 179 && seen["steps"] >= 232);
    assert!(
        ["pause_turn", "compaction", "server_tool_use", "tool_search_tool_result"]
            .iter()
            .all(|kind| seen[*kind] >= 3)
    );
}

#[test]
#[ignore = "needs ARNESE_CORPUS"]
fn every_real_definition_builds_and_is_made_strict_or_refused_with_a_reason() {
    let (mut strict, mut refused) = (0, 0);
    for tool in tool_definitions() {
        let define = |definition| FnTool::new(definition, |_| async {});
        Tools::new().tool(define(Definition::from_json(tool.clone()))).unwrap();
        let builder = Agent::builder(client(&Replay::default()), "claude-opus-5-6");
        match builder.tool(define(Definition::from_json(tool.clone()).strict(true))).build() {
            Ok(_) => strict += 1,
            Err(error) => {
                refused += 1;
                println!("{error}");
                assert!(error.to_string().contains(tool["name"].as_str().unwrap()));
            }
        }
    }
    println!("{strict} are strict, and {refused} refused");
    assert!(strict + refused == 479 && strict > 400);
}
