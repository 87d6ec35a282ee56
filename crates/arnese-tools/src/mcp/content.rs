//! A server's result as a tool's output.

use std::borrow::Cow;
use std::collections::HashSet;

use arnese::Output;
use base64::prelude::{BASE64_STANDARD, Engine};
use rmcp::model::CallToolResult;
use serde_json::{Value, json};

pub(super) fn output(result: CallToolResult) -> Output {
    let blocks: Vec<Value> = result.content.into_iter().map(|block| json!(block)).collect();
    let structured = result.structured_content.filter(|data| !is_told_by(&blocks, data));
    let structured = structured.map(|data| Output::text(data.to_string()));
    let output: Output = blocks.iter().map(block).chain(structured).collect();
    if result.is_error == Some(true) { output.failed() } else { output }
}

fn block(block: &Value) -> Output {
    let resource = &block["resource"];
    match text(block, "type") {
        "text" => Output::text(text(block, "text")),
        "image" | "audio" => binary(text(block, "data"), text(block, "mimeType")),
        "resource" => {
            let heading = format!("Resource {}:", text(resource, "uri"));
            match resource["text"].as_str() {
                Some(words) => Output::text(format!("{heading}\n{words}")),
                None => Output::text(heading)
                    .and(binary(text(resource, "blob"), text(resource, "mimeType"))),
            }
        }
        "resource_link" => {
            let fields = ["uri", "name", "description"].map(|key| text(block, key));
            Output::text(format!("A link to a resource: {}", fields.join("\n").trim_end()))
        }
        _ => Output::text(block.to_string()),
    }
}

/// What can't be shown becomes a note, not an error: the call itself did its work.
fn binary(base64: &str, media_type: &str) -> Output {
    let base64: Vec<u8> = base64.bytes().filter(|byte| !byte.is_ascii_whitespace()).collect();
    let Ok(bytes) = BASE64_STANDARD.decode(base64) else {
        return Output::text(format!("[{media_type} data that is not valid base64]"));
    };
    if Output::is_media(&bytes) {
        let media = Output::media(bytes);
        return if media.is_error() { Output::text(media.to_text()) } else { media };
    }
    match str::from_utf8(&bytes) {
        Ok(words) if !words.contains('\0') => Output::text(words),
        _ => Output::text(format!(
            "[{} bytes of {media_type} data, which can't be shown]",
            bytes.len()
        )),
    }
}

/// Most servers send the same facts as content and as structured content, in one wrapping or
/// another. The model should pay for them once, and miss none.
fn is_told_by(blocks: &[Value], structured: &Value) -> bool {
    let texts = blocks.iter().map(|block| text(block, "text"));
    // The protocol advises this very form, which needs no comparing of values.
    let compact = structured.to_string();
    if texts.clone().any(|text| text == compact) {
        return true;
    }
    let parsed: Vec<Value> = texts.filter_map(|text| serde_json::from_str(text).ok()).collect();
    if parsed.contains(structured) {
        return true;
    }
    let told: HashSet<_> = blocks.iter().chain(&parsed).flat_map(leaves).collect();
    !blocks.is_empty() && leaves(structured).all(|leaf| told.contains(&leaf))
}

fn leaves(value: &Value) -> Box<dyn Iterator<Item = Cow<'_, str>> + '_> {
    match value {
        // That a list is empty is a fact too.
        Value::Array(items) if !items.is_empty() => Box::new(items.iter().flat_map(leaves)),
        Value::Object(fields) => Box::new(fields.values().flat_map(leaves)),
        Value::String(text) => Box::new([text.into()].into_iter()),
        other => Box::new([other.to_string().into()].into_iter()),
    }
}

fn text<'a>(object: &'a Value, key: &str) -> &'a str {
    object[key].as_str().unwrap_or_default()
}
