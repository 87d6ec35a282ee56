//! The workloads: what a client is asked to do, and what the server replies.

use std::time::Duration;

use axum::body::Bytes;
use serde_json::{Value, json};
use workload::{Job, Search, Tool};

pub const FINAL_TEXT: &str = "All searches are done.";
/// A call's id is this, then the number of its turn in four digits, then its place in the turn.
pub const CALL_ID: &str = "toolu_bench_";

const TOOLS: usize = 20;
const DELTA_BYTES: usize = 20;
const RESULT_BYTES: usize = 8192;
const PROSE: &str = "The last result points to another module, so I will search that one next. ";
const CODE: &str =
    "fn render(row: &Row) -> String {\n    format!(\"{}\\t{}\", row.name, row.total)\n}\n\n";

/// In workload (d), the time each call takes to stream, and the time each takes to run.
const CALL_STREAM_TIME: Duration = Duration::from_millis(250);
const SLEEPS_MS: [u64; 4] = [1000, 750, 500, 250];
/// When all of those calls end, if each starts as soon as it has streamed.
pub const IDEAL_SPAN_MS: f64 = 1250.0;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Workload {
    /// One conversation of 20 turns
    A20,
    /// One conversation of 200 turns
    A,
    /// 500 conversations of 10 turns, at once
    B,
    /// As `a`, over TLS and with paced events
    ATls,
    /// As `b`, over TLS and with paced events
    BTls,
    /// One call with 1 MB of input
    C,
    /// Four slow calls, streamed over a second
    D,
    /// Start-up, to the first request
    E,
}

/// One reply.
pub struct Turn {
    /// Server-sent events, each piece with the time after the request at which it is due.
    pub pieces: Vec<(Duration, Bytes)>,
    /// What each of the reply's calls should return.
    pub results: Vec<String>,
}

impl Turn {
    /// Its events, one by one.
    pub fn events(&self) -> Vec<Bytes> {
        let stream: String =
            self.pieces.iter().map(|(_, piece)| String::from_utf8_lossy(piece)).collect();
        stream.split_inclusive("\n\n").map(|event| event.to_owned().into()).collect()
    }
}

impl Workload {
    pub fn title(self) -> &'static str {
        match self {
            Self::A20 => "(a) 20 turns",
            Self::A => "(a) 200 turns",
            Self::B => "(b) 500 × 10 turns",
            Self::ATls => "(a) over TLS, paced",
            Self::BTls => "(b) over TLS, paced",
            Self::C => "(c) 1 MB input",
            Self::D => "(d) four slow calls",
            Self::E => "(e) cold start",
        }
    }

    /// Whether it goes over TLS, with a pause before each event.
    pub fn is_lifelike(self) -> bool {
        matches!(self, Self::ATls | Self::BTls)
    }

    pub fn job(self, overlap: bool) -> Job {
        let (conversations, turns) = match self {
            Self::A20 => (1, 20),
            Self::A | Self::ATls => (1, 200),
            Self::B | Self::BTls => (500, 10),
            Self::C | Self::D => (1, 2),
            Self::E => (1, 1),
        };
        let tool = |n| Tool {
            name: format!("search_{n:02}"),
            description: format!(
                "Search part {n} of the code base. Use it to find where a name is defined or used. \
                 It returns the matching source text, best match first."
            ),
        };
        let mut job = Job {
            model: "claude-opus-5-5".into(),
            max_tokens: 4096,
            system: "You answer questions about a code base.".into(),
            prompt: "Where are rows rendered?".into(),
            tools: (0..TOOLS).map(tool).collect(),
            found: String::new(),
            conversations,
            turns,
            overlap,
        };
        job.found = fill(CODE, RESULT_BYTES - job.result("").len());
        job
    }

    /// The replies of one conversation. All but the last call tools.
    pub fn script(self, job: &Job) -> Vec<Turn> {
        let pace = if self == Self::D { CALL_STREAM_TIME } else { Duration::ZERO };
        let queries = |turn| match self {
            Self::C => vec![fill(CODE, 1_000_000)],
            Self::D => SLEEPS_MS.map(|millis| format!("sleep {millis}")).into(),
            _ => vec![format!("uses of render_{turn}")],
        };
        let last = job.turns - 1;
        (0..last)
            .map(|turn| reply(job, turn, &fill(PROSE, 200), &queries(turn), pace))
            .chain([reply(job, last, FINAL_TEXT, &[], pace)])
            .collect()
    }
}

/// A reply of `text`, then a call for each query. Each call stays open for `pace`.
pub fn reply(job: &Job, turn: usize, text: &str, queries: &[String], pace: Duration) -> Turn {
    let mut stream = Stream::default();
    stream.send(json!({"type": "message_start", "message": {
        "id": format!("msg_bench_{turn:04}"), "type": "message", "role": "assistant", "model": job.model,
        "content": [], "stop_reason": null, "stop_sequence": null,
        "usage": {"input_tokens": 100, "output_tokens": 1},
    }}));
    stream.open(0, json!({"type": "text", "text": ""}), ("text_delta", "text"), text);
    stream.close(0);
    for (index, query) in (1..).zip(queries) {
        let (id, name) =
            (format!("{CALL_ID}{turn:04}{index}"), &job.tools[(turn + index) % TOOLS].name);
        let call = json!({"type": "tool_use", "id": id, "name": name, "input": {}});
        let input = json!(Search { query: query.clone(), limit: 10 }).to_string();
        stream.open(index, call, ("input_json_delta", "partial_json"), &input);
        stream.wait(pace);
        stream.close(index);
    }
    let stop_reason = if queries.is_empty() { "end_turn" } else { "tool_use" };
    stream.send(json!({
        "type": "message_delta",
        "delta": {"stop_reason": stop_reason, "stop_sequence": null},
        "usage": {"output_tokens": 80},
    }));
    stream.send(json!({"type": "message_stop"}));
    Turn {
        pieces: stream.finish(),
        results: queries.iter().map(|query| job.result(query)).collect(),
    }
}

#[derive(Default)]
struct Stream {
    pieces: Vec<(Duration, Bytes)>,
    now: Duration,
    pending: String,
}

impl Stream {
    fn send(&mut self, event: Value) {
        let name = event["type"].as_str().unwrap_or_default();
        self.pending += &format!("event: {name}\ndata: {event}\n\n");
    }

    fn open(&mut self, index: usize, block: Value, (delta, field): (&str, &str), ascii: &str) {
        self.send(json!({"type": "content_block_start", "index": index, "content_block": block}));
        for part in ascii.as_bytes().chunks(DELTA_BYTES).map(String::from_utf8_lossy) {
            self.send(json!({
                "type": "content_block_delta", "index": index, "delta": {"type": delta, field: part},
            }));
        }
    }

    fn close(&mut self, index: usize) {
        self.send(json!({"type": "content_block_stop", "index": index}));
    }

    fn wait(&mut self, time: Duration) {
        if !time.is_zero() {
            self.pieces.push((self.now, std::mem::take(&mut self.pending).into()));
            self.now += time;
        }
    }

    fn finish(mut self) -> Vec<(Duration, Bytes)> {
        self.pieces.push((self.now, self.pending.into()));
        self.pieces
    }
}

fn fill(ascii: &str, length: usize) -> String {
    ascii.chars().cycle().take(length).collect()
}
