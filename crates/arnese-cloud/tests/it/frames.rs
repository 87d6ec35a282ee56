//! Writes AWS's event stream, apart from the library that reads it.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

const STRING: u8 = 7;

pub(crate) fn frame(headers: &[(&str, &str)], payload: &str) -> Vec<u8> {
    let mut fields = Vec::new();
    for (name, value) in headers {
        fields.push(name.len() as u8);
        fields.extend(name.bytes().chain([STRING]).chain((value.len() as u16).to_be_bytes()));
        fields.extend(value.bytes());
    }
    let lengths = [16 + fields.len() + payload.len(), fields.len()];
    let mut frame: Vec<_> = lengths.iter().flat_map(|it| (*it as u32).to_be_bytes()).collect();
    frame.extend(crc32fast::hash(&frame).to_be_bytes());
    frame.extend(fields.into_iter().chain(payload.bytes()));
    frame.extend(crc32fast::hash(&frame).to_be_bytes());
    frame
}

/// One event of the Messages API, with the padding that Bedrock adds.
pub(crate) fn chunk(event: &str) -> Vec<u8> {
    let payload = json!({"bytes": BASE64_STANDARD.encode(event), "p": "abcdefgh"});
    frame(&[(":message-type", "event"), (":event-type", "chunk")], &payload.to_string())
}

pub(crate) fn exception(name: &str, message: &str) -> Vec<u8> {
    let payload = json!({"message": message}).to_string();
    frame(&[(":message-type", "exception"), (":exception-type", name)], &payload)
}

pub(crate) fn of_server_sent(stream: &str) -> Vec<u8> {
    stream.lines().filter_map(|line| line.strip_prefix("data: ")).flat_map(chunk).collect()
}
