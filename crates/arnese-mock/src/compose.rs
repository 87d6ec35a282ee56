//! From a step to the message that the API would send.

use std::hash::{DefaultHasher, Hash, Hasher};

use arnese_wire::json::{self, Kind, Object};
use arnese_wire::{ApiError, Block, Json, Message, Reply, StopReason};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use crate::script::{Call, Part};
use crate::{Request, Step};

/// How the id of the search in a [`Fault::pause_turn`](crate::Fault::pause_turn) begins.
const PAUSE_ID: &str = "srvtoolu_pause";

/// What a message takes from its request.
pub(crate) struct Setting<'a> {
    pub(crate) request: &'a Request,
    /// A digest of the conversation, from which ids are made.
    pub(crate) seed: u64,
}

pub(crate) fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

pub(crate) fn estimate_tokens(bytes: usize) -> u64 {
    bytes.div_ceil(4) as u64
}

pub(crate) fn message(step: &Step, setting: &Setting<'_>) -> Result<Reply, ApiError> {
    let blocks = step.parts.iter().enumerate().map(|(index, part)| block(part, index, setting));
    let content = json::array(blocks);
    let mut usage = json!({
        "input_tokens": estimate_tokens(setting.request.body().len()),
        "cache_creation_input_tokens": 0,
        "cache_read_input_tokens": 0,
        "output_tokens": estimate_tokens(content.len()),
        "service_tier": "standard",
    });
    for (key, value) in &step.usage {
        usage[key] = value.clone();
    }
    let stop_reason = step.stop_reason.clone().unwrap_or_else(|| {
        if step.parts.iter().any(is_call) { StopReason::ToolUse } else { StopReason::EndTurn }
    });
    let model = setting.request.field("model").map_or("null", |model| model.raw());
    let own = [
        ("id", format!("\"msg_{:016x}\"", setting.seed)),
        ("type", "\"message\"".into()),
        ("role", "\"assistant\"".into()),
        ("model", model.into()),
        ("content", content),
        ("stop_reason", json::quote(stop_reason.as_str())),
        ("stop_sequence", "null".into()),
        ("stop_details", "null".into()),
        ("usage", usage.to_string()),
    ];
    let own = own.into_iter().filter(|(key, _)| !step.fields.contains_key(*key));
    let scripted = step.fields.iter().map(|(key, value)| (key.as_str(), value.to_string()));
    let message = own.chain(scripted).fold(Object::new(), |all, (key, json)| all.raw(key, json));
    Reply::parse(message.finish()).map_err(unusable)
}

pub(crate) fn unusable(error: impl std::fmt::Display) -> ApiError {
    ApiError::new(400, format!("arnese mock: the script's reply is unusable: {error}"))
}

fn is_call(part: &Part) -> bool {
    match part {
        Part::Call(_) => true,
        Part::Raw(block) => block.parse::<Json>().is_ok_and(|json| json.root().tag() == "tool_use"),
        Part::Text(_) | Part::Thinking(_) => false,
    }
}

fn block(part: &Part, index: usize, setting: &Setting<'_>) -> String {
    let id = digest((setting.seed, index));
    match part {
        Part::Text(text) => Object::tagged("text").str("text", text).finish(),
        Part::Thinking(text) => Object::tagged("thinking")
            .str("thinking", text)
            .str("signature", BASE64_STANDARD.encode(id.to_le_bytes().repeat(24)))
            .finish(),
        Part::Call(call) => Object::tagged("tool_use")
            .str("id", call.id.clone().unwrap_or_else(|| format!("toolu_{id:016x}")))
            .str("name", &call.name)
            .raw("input", input(call, setting.request.is_streamed()))
            .maybe_raw("caller", call.caller.as_ref().map(ToString::to_string))
            .maybe_str("toolset_name", call.toolset.as_ref())
            .finish(),
        Part::Raw(json) => json.clone(),
    }
}

fn input(call: &Call, is_streamed: bool) -> String {
    match call.input.parse::<Json>() {
        Ok(json) if json.root().kind() == Kind::Object => call.input.clone(),
        // The stream unwraps this again. A plain reply has no way to hold such a text.
        _ if is_streamed => Block::wrap_malformed_input(&call.input),
        _ => "{}".into(),
    }
}

/// `step`, stopped halfway through its last block.
pub(crate) fn cut_short(step: &Step) -> Step {
    let mut step = step.clone().stop_reason(StopReason::MaxTokens);
    if let Some(Part::Text(text) | Part::Thinking(text) | Part::Call(Call { input: text, .. })) =
        step.parts.last_mut()
    {
        text.truncate(text.ceil_char_boundary(text.len() / 2));
    }
    step
}

pub(crate) fn refused(step: &Step) -> Step {
    let details = json!({"type": "refusal", "category": null, "explanation": null});
    step.clone().stop_reason(StopReason::Refusal).field("stop_details", details)
}

pub(crate) fn pause(seed: u64) -> Step {
    let id = format!("{PAUSE_ID}{seed:016x}");
    let input = json!({"query": "example"});
    Step::new()
        .block(json!({"type": "server_tool_use", "id": id, "name": "web_search", "input": input}))
        .block(json!({"type": "web_search_tool_result", "tool_use_id": id, "content": []}))
        .stop_reason(StopReason::PauseTurn)
}

/// Whether a reply is only a [`pause`], which takes no step of the script.
pub(crate) fn is_pause(reply: Message<'_>) -> bool {
    reply.blocks().last().and_then(Block::call_id).is_some_and(|id| id.starts_with(PAUSE_ID))
}
