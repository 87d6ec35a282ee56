//! A random model, network and tools. The same seed gives the same world to any driver.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use arnese::client::{Chunks, Endpoint, Transport};
use arnese::{
    Agent, BoxFuture, Call, Client, ClientError, Decision, Effect, FnTool, Output, Request,
    ServerTool,
};
use fastrand::Rng;
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::sleep;

use crate::server_tools::{found, search};
use crate::support::{MODEL, blocks, definition};

const TICK: Duration = Duration::from_millis(10);

#[derive(Clone, Copy)]
pub(super) enum Action {
    Steer,
    Instruct,
    Cancel,
    Stop,
}

#[derive(Clone, Default)]
pub(super) struct Seen {
    pub requests: Vec<Value>,
    /// The keys of the writes that began, and of those that ended.
    pub started: Vec<String>,
    pub written: Vec<String>,
}

pub(super) struct World {
    pub seed: u64,
    pub agent: Agent,
    pub client: Client,
    shared: Shared,
    actions: tokio::sync::Mutex<mpsc::UnboundedReceiver<Action>>,
}

#[derive(Clone)]
struct Shared {
    seed: u64,
    /// Adds what depends on timing: paced streams and background calls.
    racy: bool,
    seen: Arc<Mutex<Seen>>,
    act: mpsc::UnboundedSender<Action>,
}

impl World {
    pub(super) fn new(seed: u64, racy: bool) -> Self {
        let (act, actions) = mpsc::unbounded_channel();
        let shared = Shared { seed, racy, seen: Arc::default(), act };
        let client = Client::builder().transport(shared.clone()).build().unwrap();
        let effects =
            [("read", Effect::ReadOnly), ("write", Effect::Write), ("pay", Effect::Irreversible)];
        let agent = Agent::builder(client.clone(), MODEL)
            .tools(effects.map(|(name, effect)| shared.tool(name, effect)))
            .tool(shared.tool("slow", Effect::Write).define(|it| it.background(racy)))
            .server_tool(ServerTool::web_search())
            .max_turns(12);
        Self { seed, agent: agent.build().unwrap(), client, shared, actions: actions.into() }
    }

    pub(super) fn seen(&self) -> Seen {
        self.shared.seen.lock().unwrap().clone()
    }

    pub(super) async fn next_action(&self) -> Action {
        self.actions.lock().await.recv().await.unwrap()
    }
}

pub(super) fn decide(call: &Call) -> Decision {
    match call.input::<Value>().unwrap()["roll"].as_u64().unwrap() % 5 {
        0 => Decision::Deny { reason: Some("No.".into()) },
        _ => Decision::Approve,
    }
}

impl Shared {
    fn tool(&self, name: &str, effect: Effect) -> FnTool {
        let shared = self.clone();
        FnTool::new(definition(name, effect), move |call| {
            shared.clone().work(call, effect != Effect::ReadOnly)
        })
    }

    async fn work(self, call: Call, writes: bool) -> Output {
        let input: Value = call.input().unwrap();
        let (key, roll) =
            (input["key"].as_str().unwrap().to_owned(), input["roll"].as_u64().unwrap());
        if writes {
            self.seen.lock().unwrap().started.push(key.clone());
            self.maybe_act(roll / 10 % 20);
        }
        sleep(TICK * (1 + roll as u32 % 7)).await;
        match roll % 10 {
            0 => Output::error(""),
            1 => std::future::pending().await,
            2 => std::panic::resume_unwind(Box::new("a bug")),
            _ if writes => {
                self.seen.lock().unwrap().written.push(key.clone());
                Output::text(format!("wrote {key}."))
            }
            _ => Output::text(" ".repeat(roll as usize % 2)).and((roll % 3 == 0).then_some(key)),
        }
    }

    fn maybe_act(&self, roll: u64) {
        let actions =
            [Action::Steer, Action::Steer, Action::Instruct, Action::Cancel, Action::Stop];
        actions.get(roll as usize).into_iter().for_each(|action| self.act.send(*action).unwrap());
    }

    /// The blocks of a reply, each call with its input as text, and the stop reason.
    fn reply(
        &self,
        random: &mut Rng,
        request: &Value,
        number: usize,
        broken: bool,
    ) -> (Vec<Value>, &'static str) {
        let stops = [
            "end_turn",
            "pause_turn",
            "max_tokens",
            "refusal",
            "schema_enforcement_failed",
            "novel",
        ];
        let stop = stops.get(random.usize(..16)).copied().unwrap_or("tool_use");
        let doomed = if broken || !["tool_use", "end_turn", "pause_turn"].contains(&stop) {
            "doomed"
        } else {
            "key"
        };
        let ids = |tag, key| {
            blocks(request)
                .filter(|it| it["type"] == tag)
                .map(|it| it[key].as_str().unwrap())
                .collect::<Vec<_>>()
        };
        let answered = ids("web_search_tool_result", "tool_use_id");
        let owed = ids("server_tool_use", "id").into_iter().filter(|id| !answered.contains(id));
        let mut content: Vec<_> = owed.map(found).collect();
        for index in 0..random.usize(..5) {
            let key = format!("{doomed}-{number}-{index}");
            let names = [
                "read",
                "read",
                "read",
                "write",
                "write",
                "pay",
                "slow",
                "unknown",
                if self.racy { "wait" } else { "read" },
            ];
            content.push(match random.u8(..12) {
                0 => json!({"type": "text", "text": random.choice(["", " ", "Words."])}),
                1 => json!({"type": "thinking", "thinking": "", "signature": random.choice(["", "signed"])}),
                2 => json!({"type": "novel", "n": index}),
                // The model gives up only where it has no server call left open.
                3 if stop != "refusal" => search(&format!("srvtoolu_{number}_{index}")),
                roll => {
                    let input = json!({"key": key, "roll": random.u32(..)}).to_string();
                    let (id, input) = match roll {
                        4 => ("reused.id", &*input),
                        5 => (&*key, &input[..9]),
                        _ => (&*key, &*input),
                    };
                    json!({"type": "tool_use", "id": id, "name": random.choice(names), "input": input})
                }
            });
        }
        (
            content,
            if stop == "refusal" && !answered.len().eq(&ids("server_tool_use", "id").len()) {
                "novel"
            } else {
                stop
            },
        )
    }
}

impl Transport for Shared {
    fn send<'a>(
        &'a self,
        _: Endpoint,
        request: &'a Request,
    ) -> BoxFuture<'a, Result<http::Response<Chunks>, ClientError>> {
        let request: Value = serde_json::from_slice(&request.body().to_bytes()).unwrap();
        let mut seen = self.seen.lock().unwrap();
        let number = seen.requests.len();
        let mut random = Rng::with_seed(self.seed * 1000 + number as u64);
        let fault = random.u8(..25);
        let (content, stop) = self.reply(&mut random, &request, number, fault < 4);
        seen.requests.push(request);
        self.maybe_act(random.u64(..40));

        let mut events = events(content, stop);
        if fault < 4 {
            events.truncate(random.usize(..events.len()));
            events.extend(
                (fault == 0)
                    .then(|| json!({"type": "error", "error": {"type": "overloaded_error"}})),
            );
        }
        let pace = if self.racy { TICK / 2 } else { Duration::ZERO };
        let chunks = stream::iter(events).then(move |event| async move {
            if !pace.is_zero() {
                sleep(pace).await;
            }
            Ok(format!("data: {event}\n\n").into())
        });
        let body =
            if fault == 1 { chunks.chain(stream::pending()).boxed() } else { chunks.boxed() };
        let response =
            http::Response::builder().status(if fault == 2 { 529 } else { 200 }).body(body);
        Box::pin(async {
            sleep(TICK).await;
            Ok(response.unwrap())
        })
    }
}

fn events(content: Vec<Value>, stop: &str) -> Vec<Value> {
    let mut events =
        vec![json!({"type": "message_start", "message": {"role": "assistant", "model": MODEL}})];
    for (index, mut block) in content.into_iter().enumerate() {
        let input = (block["type"] == "tool_use")
            .then(|| std::mem::replace(&mut block["input"], json!({})));
        let delta = input.map(|input| json!({"type": "input_json_delta", "partial_json": input}));
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        events.extend(
            delta.map(
                |delta| json!({"type": "content_block_delta", "index": index, "delta": delta}),
            ),
        );
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    events.extend([
        json!({"type": "message_delta", "delta": {"stop_reason": stop}}),
        json!({"type": "message_stop"}),
    ]);
    events
}
