//! Shared support for the tests of arnese: the corpus of recorded traffic, and a fuzzer.
//!
//! The corpus lives outside the project, in the folder that `ARNESE_CORPUS` names. Tests that read
//! it are ignored by default, and fail if it is missing.

mod mutate;

use std::fs::File;
use std::io::BufReader;
use std::path::PathBuf;
use std::sync::LazyLock;

use flate2::read::GzDecoder;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use self::mutate::mutations;

/// One recorded request and its answer.
#[derive(Debug, Deserialize)]
pub struct Recorded {
    /// Twelve hex digits.
    pub id: String,
    /// Where it was recorded.
    pub source: Source,
    /// `/v1/messages` or `/v1/messages/count_tokens`.
    pub endpoint: String,
    /// The values of the `anthropic-beta` header, unless `betas_unknown`.
    pub betas: Vec<String>,
    /// The recorder dropped the headers.
    #[serde(default)]
    pub betas_unknown: bool,
    /// The request is not exactly what the API saw.
    #[serde(default)]
    pub altered: bool,
    /// The request body.
    pub request: String,
    /// The answer's status.
    pub status: u16,
    /// The answer's content type.
    pub content_type: String,
    /// The answer's body: JSON, or the whole event stream.
    pub response: String,
}

/// A cassette. Its exchanges are neighbours in the corpus, in recorded order.
#[derive(Debug, PartialEq, Eq, Deserialize)]
pub struct Source {
    repo: String,
    commit: String,
    path: String,
}

impl Recorded {
    /// Whether the answer is an event stream.
    pub fn is_streamed(&self) -> bool {
        self.content_type.starts_with("text/event-stream")
    }

    /// Whether the answer is a message from the model.
    pub fn is_reply(&self) -> bool {
        self.status == 200 && self.endpoint == "/v1/messages"
    }
}

/// Every recorded exchange.
pub fn exchanges() -> &'static [Recorded] {
    static EXCHANGES: LazyLock<Vec<Recorded>> = LazyLock::new(|| read("exchanges.jsonl.gz"));
    &EXCHANGES
}

/// Every recorded tool definition: `name`, `description` and `input_schema`.
pub fn tool_definitions() -> Vec<Value> {
    read::<Value>("tools.jsonl.gz").into_iter().map(|mut line| line["tool"].take()).collect()
}

fn read<T: DeserializeOwned>(name: &str) -> Vec<T> {
    let folder = std::env::var_os("ARNESE_CORPUS").expect("ARNESE_CORPUS names the corpus folder");
    let file = File::open(PathBuf::from(folder).join(name)).expect("the corpus is in its folder");
    serde_json::Deserializer::from_reader(BufReader::new(GzDecoder::new(file)))
        .into_iter()
        .map(|line| line.expect("the corpus is JSON lines"))
        .collect()
}
