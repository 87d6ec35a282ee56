//! A mock, an agent on it, and tools that say what they did.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use arnese::{
    Agent, AgentBuilder, Call, Client, Conversation, Definition, Effect, Event, Events, FnTool,
    IntoOutput, Settings,
};
use arnese_mock::{Mock, Script, Step};
use serde_json::{Value, json};

use crate::judge;

pub(crate) const MODEL: &str = "claude-opus-5-5";

/// One transparent pixel.
pub(crate) const PNG: &[u8] =
    b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\x06\0\0\0\x1f\x15\xc4\x89\
    \0\0\0\nIDATx\x9cc\0\x01\0\0\x05\0\x01\r\n-\xb4\0\0\0\0IEND\xaeB`\x82";

pub(crate) struct Bench(pub Mock);

impl Bench {
    pub(crate) async fn new(script: impl Into<Script>) -> Self {
        Self(Mock::start(script).await.unwrap())
    }

    /// A model that calls each of these tools at once with no input, and then says "done".
    pub(crate) async fn calling(names: &[&str]) -> Self {
        Self::new([calls(names), done()]).await
    }

    pub(crate) fn client(&self) -> Client {
        Client::builder().api_key("dummy").base_url(self.0.url()).build().unwrap()
    }

    pub(crate) fn agent(&self) -> AgentBuilder {
        self.agent_on(MODEL)
    }

    pub(crate) fn agent_on(&self, settings: impl Into<Settings>) -> AgentBuilder {
        Agent::builder(self.client(), settings)
    }

    /// The bodies so far, none of which the mock refused.
    pub(crate) fn accepted(&self) -> Vec<Value> {
        assert_eq!(self.0.refusals(), []);
        self.0.requests().iter().map(arnese_mock::Request::json).collect()
    }

    /// The same, each also passed by the judge and extending the one before.
    pub(crate) fn requests(&self) -> Vec<Value> {
        let requests = self.accepted();
        judge::sequence(&requests);
        requests
    }

    pub(crate) fn last_request(&self) -> Value {
        self.requests().pop().unwrap()
    }

    /// The results in the last request, in order.
    pub(crate) fn results(&self) -> Vec<Value> {
        blocks(&self.last_request())
            .filter(|block| block["type"] == "tool_result")
            .cloned()
            .collect()
    }

    /// Shows that a conversation can go on, and gives the results that it held.
    pub(crate) async fn go_on(&self, mut conversation: Conversation) -> Vec<Value> {
        conversation.say("Go on.");
        let request = self.client().prepare(&MODEL.into(), &mut conversation).unwrap();
        assert_eq!(request.notices(), [""; 0]);
        let body = serde_json::from_slice(&request.body().to_bytes()).unwrap();
        judge::request(&body);
        self.client().count_tokens(&request).await.unwrap();
        blocks(&body).filter(|block| block["type"] == "tool_result").cloned().collect()
    }
}

pub(crate) fn calls(names: &[&str]) -> Step {
    names.iter().fold(Step::new(), |step, name| step.call(*name, json!({})))
}

pub(crate) fn done() -> Step {
    Step::new().text("done").forever()
}

pub(crate) fn blocks(request: &Value) -> impl Iterator<Item = &Value> {
    let messages = request["messages"].as_array().unwrap();
    messages.iter().filter_map(|message| message["content"].as_array()).flatten()
}

pub(crate) fn last_message(request: &Value) -> &Value {
    request["messages"].as_array().unwrap().last().unwrap()
}

#[track_caller]
pub(crate) fn assert_error(result: &Value, words: &str) {
    assert_eq!(result["is_error"], true, "{result}");
    assert!(result["content"].to_string().contains(words), "{words:?} is not in {result}");
}

pub(crate) fn definition(name: &str, effect: Effect) -> Definition {
    Definition::new(name, "A tool for a test.", json!({"type": "object"})).effect(effect)
}

pub(crate) fn answering<T: IntoOutput>(
    name: &str,
    answer: impl Fn(Call) -> T + Send + Sync + 'static,
) -> FnTool {
    FnTool::new(definition(name, Effect::ReadOnly), move |call| {
        std::future::ready(answer(call).into_output())
    })
}

pub(crate) fn hanging(name: &str, effect: Effect) -> FnTool {
    FnTool::new(definition(name, effect), |_| std::future::pending::<()>())
}

/// What tools have done, in order.
#[derive(Clone, Default)]
pub(crate) struct Log(Arc<Mutex<Vec<String>>>);

impl Log {
    pub(crate) fn add(&self, entry: impl Into<String>) {
        self.0.lock().unwrap().push(entry.into());
    }

    pub(crate) fn entries(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }

    /// A tool that logs its name.
    pub(crate) fn tool(&self, name: &str, effect: Effect) -> FnTool {
        let log = self.clone();
        FnTool::new(definition(name, effect), move |call| {
            log.add(call.name());
            async move { format!("{} ran", call.name()) }
        })
    }

    pub(crate) async fn wait_for(&self, entry: &str) {
        while !self.entries().iter().any(|logged| logged == entry) {
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
    }

    /// A tool that logs `+name`, waits until `signal` is logged, and logs `-name`.
    pub(crate) fn waiting(&self, name: &str, effect: Effect, signal: &'static str) -> FnTool {
        let log = self.clone();
        FnTool::new(definition(name, effect), move |call| {
            let log = log.clone();
            async move {
                log.add(format!("+{}", call.name()));
                log.wait_for(signal).await;
                log.add(format!("-{}", call.name()));
                format!("{} ran", call.name())
            }
        })
    }
}

pub(crate) async fn drain(events: &mut Events) -> Vec<Event> {
    futures_util::StreamExt::collect(events).await
}

pub(crate) fn notices(events: &[Event]) -> Vec<&str> {
    events
        .iter()
        .filter_map(
            |event| if let Event::Notice { message, .. } = event { Some(&**message) } else { None },
        )
        .collect()
}
