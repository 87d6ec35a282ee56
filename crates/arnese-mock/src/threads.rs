//! Conversations that the API holds, so that a client sends only what is new.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use arnese_wire::json::{self, Kind, Object};
use arnese_wire::{ApiError, Json, Message, Node, Reply};
use tokio::time::Instant;

use crate::Request;
use crate::compose::digest;
use crate::recent::{Recent, lock};

const MAX_BYTES: usize = 256 << 20;
/// What an entry is taken to weigh, apart from its conversation.
const ENTRY_BYTES: usize = 1024;
const LIFETIME: Duration = Duration::from_secs(5 * 60);

const CREATE_ONLY: [&str; 2] = ["system", "tools"];
const FIXED: [&str; 7] = [
    "model",
    "tool_choice",
    "thinking",
    "mcp_servers",
    "context_management",
    "output_config",
    "cache_control",
];

pub(crate) struct Threads(Mutex<Recent<State>>);

enum State {
    Open(Arc<Held>),
    Continued,
}

struct Held {
    request: Json,
    reply: Reply,
    settings: Vec<(&'static str, u64)>,
    since: Instant,
}

impl Threads {
    pub(crate) fn new() -> Self {
        Self(Mutex::new(Recent::new(MAX_BYTES)))
    }

    /// The request that a continuation stands for, or `None` if `request` is no continuation.
    pub(crate) fn expand(&self, request: &Request) -> Result<Option<Json>, ApiError> {
        let (Ok(body), Some(id)) = (&request.whole, previous_id(request)) else { return Ok(None) };
        let new = request.field("messages").filter(|new| new.kind() == Kind::Array);
        let Some(new) = new else { return Ok(None) };
        if let Some(field) = CREATE_ONLY.iter().find(|field| request.field(field).is_some()) {
            let message = format!("{field}: may not be given when continuing a thread");
            return Err(ApiError::new(400, message));
        }
        let held = self.find(request, &id)?;
        if let Some((_, (field, _))) =
            held.settings.iter().zip(settings(request)).find(|(a, b)| *a != b)
        {
            let message = format!("`{field}` differs from the request that created the thread.");
            return Err(coded(400, "thread_fingerprint_mismatch", message));
        }
        let old = held.request.root();
        let content = held.reply.json().root().get("content").map_or("[]", Node::raw);
        let reply = Object::new().str("role", "assistant").raw("content", content).finish();
        let earlier = old.get("messages").into_iter().flat_map(Node::items).map(unmarked);
        let messages = earlier.chain([reply.into()]).chain(new.items().map(|new| new.raw().into()));
        let whole = CREATE_ONLY
            .iter()
            .fold(Object::without(body.root(), &["messages", "thread"]), |whole, field| {
                whole.maybe_raw(field, old.get(field).map(Node::raw))
            });
        let whole =
            whole.raw("thread", r#"{"type":"create"}"#).raw("messages", json::array(messages));
        let whole = Json::parse(whole.finish());
        whole.map(Some).map_err(|error| ApiError::new(400, format!("thread: {error}")))
    }

    /// Holds the conversation under the id of its reply, in place of the one that it continued.
    pub(crate) fn hold(&self, request: &Request, reply: Reply) {
        let Ok(whole) = &request.whole else { return };
        let id = key(request, &reply.json().root().get_str("id").unwrap_or_default());
        let bytes = ENTRY_BYTES + whole.as_str().len() + reply.json().as_str().len();
        let settings = settings(request).collect();
        let held = Held { request: whole.clone(), reply, settings, since: Instant::now() };
        let mut threads = lock(&self.0);
        if let Some(previous) = previous_id(request) {
            threads.insert(key(request, &previous), State::Continued, ENTRY_BYTES);
        }
        threads.insert(id, State::Open(Arc::new(held)), bytes);
    }

    fn find(&self, request: &Request, id: &str) -> Result<Arc<Held>, ApiError> {
        match lock(&self.0).get(key(request, id)) {
            Some(State::Open(held)) if held.since.elapsed() < LIFETIME => Ok(held.clone()),
            Some(State::Continued) => {
                let message = format!("The response {id} has already been continued.");
                Err(coded(400, "thread_already_continued", message))
            }
            _ => Err(coded(404, "thread_not_found", format!("No thread was found for {id}."))),
        }
    }
}

fn previous_id(request: &Request) -> Option<String> {
    continued_id(request.sent.as_ref()?.root())
}

/// The id of the reply that a request body continues.
pub(crate) fn continued_id(body: Node<'_>) -> Option<String> {
    let thread = body.get("thread").filter(|thread| thread.tag() == "continue")?;
    Some(thread.get_str("previous_message_id")?.into_owned())
}

fn key(request: &Request, id: &str) -> u64 {
    digest((request.credential(), id))
}

/// A digest of each thing that may not change along a thread.
fn settings(request: &Request) -> impl Iterator<Item = (&'static str, u64)> {
    let given = |field| request.field(field).filter(|value| !value.is_null());
    let betas: BTreeSet<_> = request.betas().collect();
    let others =
        [("anthropic-beta", digest(betas)), ("fallbacks", given("fallbacks").is_some().into())];
    FIXED.map(|field| (field, digest(given(field).map(Node::canonical)))).into_iter().chain(others)
}

/// A message without its cache markers, which don't count once it is held.
fn unmarked(message: Node<'_>) -> Cow<'_, str> {
    let blocks = Message(message).blocks().map(|block| block.0);
    if blocks.clone().all(|block| block.get("cache_control").is_none()) {
        return message.raw().into();
    }
    let blocks = blocks.map(|block| Object::without(block, &["cache_control"]).finish());
    Object::without(message, &["content"]).raw("content", json::array(blocks)).finish().into()
}

fn coded(status: u16, code: &str, message: String) -> ApiError {
    let mut error = ApiError::new(status, message);
    error.code = Some(code.into());
    error
}
