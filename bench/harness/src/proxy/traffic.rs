//! What crosses the proxies: the conversation and replies of the tool loop suite.

use std::time::Duration;

use axum::body::Bytes;
use serde_json::{Value, json};
use workload::Search;

pub use crate::tool_loop::script::CALL_ID;
use crate::tool_loop::script::{self, Workload};

pub const MODEL: &str = "claude-sonnet-4-6";
/// Stands in a request's first message and call ids, for a number that makes it another conversation.
const CONVERSATION: &str = "0000000000";

const TEXT: &str = "The last result points to another module, so I will search that one next. \
                    It should show where rows are rendered, and what the totals are made of.";

#[derive(Clone, Copy)]
pub enum Size {
    Small,
    Large,
}

impl Size {
    pub fn title(self) -> &'static str {
        match self {
            Self::Small => "2 KB",
            Self::Large => "500 KB",
        }
    }

    /// A valid request of exactly this size, with prompt caching on.
    pub fn request(self, stream: bool) -> String {
        let (bytes, tools, turns) = match self {
            Self::Small => (2_000, 2, 1),
            Self::Large => (500_000, 20, 51),
        };
        let job = Workload::A.job(false);
        let found = &job.found[..job.found.len().min(bytes / 8)];
        let tools = job.tools[..tools].iter().map(|tool| {
            json!({"name": tool.name, "description": tool.description, "input_schema": Search::schema()})
        });
        let tools: Vec<_> = tools.collect();
        let mut messages =
            vec![json!({"role": "user", "content": format!("Task {CONVERSATION}.")})];
        for turn in 0..turns {
            let result = json!({"type": "tool_result", "tool_use_id": id(turn), "content": found});
            messages
                .push(json!({"role": "assistant", "content": content(turn, &job.tools[0].name)}));
            messages.push(json!({"role": "user", "content": [result]}));
        }
        let mut request = json!({
            "model": MODEL, "max_tokens": job.max_tokens, "stream": stream,
            "cache_control": {"type": "ephemeral"}, "system": "", "tools": tools, "messages": messages,
        });
        let room = bytes.checked_sub(request.to_string().len()).expect("the turns fit the size");
        request["system"] = TEXT.chars().cycle().take(room).collect::<String>().into();
        request.to_string()
    }
}

/// Request `number` of a series in which each is a new conversation.
pub fn numbered(request: &str, number: usize) -> Bytes {
    request.replace(CONVERSATION, &format!("{number:010}")).into()
}

pub fn plain_reply() -> Bytes {
    let reply = json!({
        "id": "msg_bench", "type": "message", "role": "assistant", "model": MODEL,
        "content": content(999, "search"), "stop_reason": "tool_use", "stop_sequence": null,
        "usage": {"input_tokens": 100, "output_tokens": 80},
    });
    reply.to_string().into()
}

/// The 20 events of a streamed reply.
pub fn events() -> Vec<Bytes> {
    let text: String = TEXT.chars().cycle().take(200).collect();
    let queries = ["uses of render_row in reports".to_owned()];
    let events =
        script::reply(&Workload::A.job(false), 999, &text, &queries, Duration::ZERO).events();
    assert_eq!(events.len(), 20);
    events
}

fn id(turn: usize) -> String {
    format!("{CALL_ID}{CONVERSATION}{turn:04}")
}

fn content(turn: usize, tool: &str) -> Value {
    let input = Search { query: format!("uses of render_{turn}"), limit: 10 };
    json!([
        {"type": "text", "text": TEXT},
        {"type": "tool_use", "id": id(turn), "name": tool, "input": input},
    ])
}
