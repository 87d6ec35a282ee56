//! Random conversations, and the ways in which clients damage them.

use fastrand::Rng;
use serde_json::{Value, json};

/// A valid request in which every text and result is different.
pub(crate) fn conversation(rng: &mut Rng) -> Value {
    let mut count = 0;
    let mut next = |kind: &str| {
        count += 1;
        format!("{kind}{count}")
    };
    let text = |text: String| json!({"type": "text", "text": text});
    let mut messages = vec![json!({"role": "user", "content": next("asked ")})];
    for _ in 0..rng.usize(1..7) {
        let (mut reply, mut answer) = (Vec::new(), Vec::new());
        if rng.bool() {
            reply.push(json!({"type": "thinking", "thinking": "", "signature": next("signed")}));
        }
        if rng.u8(..4) == 0 {
            let id = next("srvtoolu_");
            reply.push(
                json!({"type": "server_tool_use", "id": id, "name": "web_search", "input": {}}),
            );
            reply.push(json!({"type": "web_search_tool_result", "tool_use_id": id, "content": [{"url": next("found ")}]}));
        }
        reply.push(text(next("said ")));
        for _ in 0..rng.usize(..4) {
            let id = next("toolu_");
            let content =
                if rng.bool() { json!(next("output ")) } else { json!([text(next("output "))]) };
            reply.push(json!({"type": "tool_use", "id": id, "name": "look", "input": {"at": next("place ")}}));
            answer.push(json!({"type": "tool_result", "tool_use_id": id, "content": content, "is_error": rng.bool()}));
        }
        if answer.is_empty() || rng.bool() {
            answer.push(text(next("asked ")));
        }
        messages.push(json!({"role": "assistant", "content": reply}));
        messages.push(json!({"role": "user", "content": answer}));
        if rng.u8(..6) == 0 {
            messages.push(json!({"role": "system", "content": next("ordered ")}));
        }
    }
    let tools = json!([
        {"name": "look", "input_schema": {"type": "object"}},
        {"type": "web_search_20250305", "name": "web_search"},
    ]);
    let model = if rng.bool() { "claude-opus-5-5" } else { "claude-opus-4-8" };
    json!({"model": model, "max_tokens": 99, "tools": tools, "messages": messages})
}

/// Drops, repeats, splits, reorders, trims or spoils something in `messages`.
pub(crate) fn damage(messages: &mut Vec<Value>, rng: &mut Rng) {
    if messages.len() < 2 {
        return;
    }
    let (one, other) = (rng.usize(..messages.len()), rng.usize(..messages.len()));
    match rng.u8(..14) {
        0 => drop(messages.remove(one)),
        1 => messages.insert(other, messages[one].clone()),
        2 => messages.swap(one, other),
        3 => drop(messages.drain(..one)),
        4 => messages.truncate(one + 1),
        5 => {
            messages.insert(one, json!({"role": "user", "content": rng.choice(["", " ", "wait"])}))
        }
        _ => damage_block(messages, (one, other), rng),
    }
}

fn damage_block(messages: &mut Vec<Value>, (one, other): (usize, usize), rng: &mut Rng) {
    let role = messages[one]["role"].clone();
    let Some(blocks) = messages[one]["content"].as_array_mut().filter(|it| !it.is_empty()) else {
        return;
    };
    let (at, to) = (rng.usize(..blocks.len()), rng.usize(..blocks.len()));
    match rng.u8(..10) {
        0 => drop(blocks.remove(at)),
        1 => blocks.insert(to, blocks[at].clone()),
        2 => blocks.swap(at, to),
        3 => {
            let rest = blocks.split_off(at);
            messages.insert(one + 1, json!({"role": role, "content": rest}));
        }
        4 => blocks.insert(at, json!({"type": "text", "text": rng.choice(["", "\n"])})),
        5 => {
            blocks[at]["cache_control"] =
                json!({"type": "ephemeral", "ttl": rng.choice(["5m", "1h"])})
        }
        6 => {
            let spoilt = rng.choice(["call:0", "toolu_same", ""]);
            for key in ["id", "tool_use_id", "signature"] {
                blocks[at].get_mut(key).into_iter().for_each(|id| *id = json!(spoilt));
            }
        }
        7 if blocks[at]["type"] == "tool_result" => {
            let mut retried = blocks[at].clone();
            retried["content"] = json!(format!("output again {}", rng.u32(..)));
            blocks.insert(to, retried);
        }
        _ => {
            let moved = blocks.remove(at);
            if messages[other]["role"] != "system"
                && let Some(blocks) = messages[other]["content"].as_array_mut()
            {
                blocks.insert(rng.usize(..=blocks.len()), moved);
            }
        }
    }
}

/// Replaces or removes one value anywhere, with no regard for what belongs there.
pub(crate) fn garble(value: &mut Value, rng: &mut Rng, donors: &[Value]) {
    let donor = &donors[rng.usize(..donors.len())];
    let mut children: Vec<_> = match (&mut *value, donor) {
        (Value::Object(fields), Value::Object(donated)) if rng.u8(..8) == 0 => {
            fields.extend(donated.clone().into_iter().filter(|_| rng.bool()));
            return fields.retain(|_, _| rng.u8(..8) != 0);
        }
        (Value::Object(fields), _) => fields.values_mut().collect(),
        (Value::Array(items), _) => items.iter_mut().collect(),
        _ => Vec::new(),
    };
    // Most of the rules are about what lies deep in the lists.
    if rng.bool() && children.iter().any(|child| child.is_array()) {
        children.retain(|child| child.is_array());
    }
    match rng.choice(children).filter(|_| rng.u8(..12) != 0) {
        Some(child) => garble(child, rng, donors),
        None => value.clone_from(donor),
    }
}

/// Every value inside `value`, itself included.
pub(crate) fn parts(value: &Value) -> Vec<Value> {
    let inside = value
        .as_array()
        .into_iter()
        .flatten()
        .chain(value.as_object().into_iter().flat_map(|it| it.values()));
    inside.flat_map(parts).chain([value.clone()]).collect()
}
