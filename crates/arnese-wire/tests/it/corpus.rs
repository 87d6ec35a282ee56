use arnese_testkit::exchanges;
use arnese_wire::stream::Assembler;
use arnese_wire::{Json, Reply};
use serde_json::{Value, json};

#[test]
#[ignore = "needs ARNESE_CORPUS"]
fn every_body_reads_as_serde_reads_it() {
    for recorded in exchanges().iter().filter(|recorded| recorded.status == 200) {
        let plain = (!recorded.is_streamed()).then_some(&recorded.response);
        for text in plain.into_iter().chain([&recorded.request]) {
            let ours: Json = text.parse().unwrap();
            let read = |text: &str| serde_json::from_str::<Value>(text).unwrap();
            assert_eq!(read(&ours.root().canonical()), read(text), "{}", recorded.id);
        }
        if let Some(text) = plain.filter(|_| recorded.is_reply()) {
            assert_eq!(Reply::parse(text.clone()).unwrap().json().as_str(), text);
        }
    }
}

#[test]
#[ignore = "needs ARNESE_CORPUS"]
fn every_stream_gives_one_message_however_it_is_split() {
    let mut random = fastrand::Rng::with_seed(2);
    let streams =
        exchanges().iter().filter(|recorded| recorded.is_reply() && recorded.is_streamed());
    assert!(streams.clone().count() > 500);
    for recorded in streams {
        let whole = Assembler::assemble(recorded.response.as_bytes()).unwrap();
        let read: Value = whole.json().root().deserialize().unwrap();
        assert_eq!(read, assemble_naively(&recorded.response), "{}", recorded.id);
        for longest in [1, 7, 300] {
            let mut assembler = Assembler::default();
            let mut rest = recorded.response.as_bytes();
            while let Some(chunk) =
                rest.split_off(..random.usize(1..=longest).min(rest.len().max(1)))
            {
                assembler.feed(chunk, |_| {}).unwrap();
            }
            assert_eq!(assembler.finish().unwrap(), whole, "{}", recorded.id);
        }
    }
}

/// The documented assembly on `Value`s, sharing nothing with ours.
fn assemble_naively(stream: &str) -> Value {
    let (mut message, mut input) = (Value::Null, String::new());
    for data in stream.split('\n').filter_map(|line| line.strip_prefix("data:")) {
        let event: Value = serde_json::from_str(data).unwrap();
        let index = event["index"].as_u64().unwrap_or(0) as usize;
        let delta = &event["delta"];
        match event["type"].as_str().unwrap() {
            "message_start" => message = event["message"].clone(),
            "content_block_start" => push(&mut message["content"], &event["content_block"]),
            "content_block_delta" => {
                let block = &mut message["content"][index];
                for (key, value) in
                    delta.as_object().unwrap().iter().filter(|(key, _)| *key != "type")
                {
                    match (key.as_str(), value.as_str()) {
                        ("partial_json", Some(piece)) => input += piece,
                        (_, Some(piece)) => {
                            block[key] =
                                json!(block[key].as_str().unwrap_or("").to_owned() + piece);
                        }
                        _ => push(&mut block["citations"], value),
                    }
                }
            }
            "content_block_stop" if !input.is_empty() => {
                let text = std::mem::take(&mut input);
                message["content"][index]["input"] =
                    serde_json::from_str(&text).unwrap_or(json!({"INVALID_JSON": text}));
            }
            "message_delta" => {
                delta.as_object().unwrap().iter().for_each(|(key, new)| message[key] = new.clone());
                for (key, new) in event["usage"].as_object().unwrap() {
                    message["usage"][key] = new.clone();
                }
                if let Some(edits) = event.get("context_management") {
                    message["context_management"] = edits.clone();
                }
            }
            _ => {}
        }
    }
    message
}

fn push(list: &mut Value, item: &Value) {
    let earlier = list.as_array().into_iter().flatten();
    *list = earlier.chain([item]).cloned().collect();
}
