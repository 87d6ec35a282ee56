//! The files that the commands are given. Each takes a number of items.

use serde_json::{Value, json};

const SOURCE: &str = "    let name = format!(\"{}\\t{}\", item.name, item.price);\n";
const FOREIGN: &str = "東京の天気は晴れ 🌤 Привет, \"κόσμε\"\t\\ مرحبا\n";

pub const ERROR: &str = "API Error: 400 messages.3: `tool_use` ids were found without \
    `tool_result` blocks immediately after: toolu_1.";

pub fn history(turns: usize) -> String {
    request(20, conversation(turns, &SOURCE.repeat(16), false)).to_string()
}

pub fn tools(count: usize) -> String {
    request(count, conversation(1, SOURCE, false)).to_string()
}

/// Screenshots of 500 KB.
pub fn images(count: usize) -> String {
    let data = format!("iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAAA{}", "c2NyZWVu".repeat(62_500));
    let source = json!({"type": "base64", "media_type": "image/png", "data": data});
    let content = vec![json!({"type": "image", "source": source}); count];
    request(1, vec![json!({"role": "user", "content": content})]).to_string()
}

pub fn non_ascii(turns: usize) -> String {
    request(20, conversation(turns, &FOREIGN.repeat(16), false)).to_string()
}

/// The same as Python writes it, with an escape for each character outside ASCII.
pub fn escaped(turns: usize) -> String {
    let mut text = String::new();
    for unit in non_ascii(turns).encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii() => text.push(byte.into()),
            _ => text += &format!("\\u{unit:04x}"),
        }
    }
    text
}

pub fn faults(turns: usize) -> String {
    request(20, conversation(turns, SOURCE, true)).to_string()
}

pub fn printed_faults(turns: usize) -> String {
    format!("{:#}", request(20, conversation(turns, SOURCE, true)))
}

/// JSON lines of short requests whose system prompt changes with every tenth.
pub fn lines(count: usize) -> String {
    let line = |index: usize| {
        let mut request = request(3, conversation(index % 10, SOURCE, false));
        request["system"] = format!("You are on task {}.", index / 10).into();
        format!("{request}\n")
    };
    (0..count).map(line).collect()
}

/// A server's log, with one refusal at its end.
pub fn log(lines: usize) -> String {
    let line = |index: usize| {
        format!(
            "12:00:{:02} \x1b[32mINFO\x1b[0m worker {index} sent a request to /v1/messages?a=1&b=2, and got \"tool_use\"\n",
            index % 60
        )
    };
    (0..lines).map(line).collect::<String>() + ERROR
}

/// A script for `arnese run`, in which each reply but the last calls the editor.
pub fn script(turns: usize) -> String {
    let reply = |turn: usize| {
        let input = format!(
            r#"{{ command = "view", path = "source.rs", view_range = [{turn}, {}] }}"#,
            turn + 15
        );
        format!(
            "[[reply]]\ntext = \"I will read on.\"\ncalls = [{{ name = \"str_replace_based_edit_tool\", input = {input} }}]\n"
        )
    };
    (1..turns).map(reply).collect::<String>() + &"[[reply]]\ntext = \"Done.\"\n".repeat(2)
}

/// The files that the script's run needs beside it.
pub fn agent(most_turns: usize) -> [(&'static str, String); 2] {
    let config = format!("max_turns = {most_turns}\n[editor]\nworkspace = \"work\"\n");
    [("agent.toml", config), ("work/source.rs", SOURCE.repeat(most_turns + 15))]
}

fn request(tools: usize, messages: Vec<Value>) -> Value {
    json!({
        "model": "claude-opus-5-5", "max_tokens": 4096, "cache_control": {"type": "ephemeral"},
        "tools": Vec::from_iter((0..tools).map(tool)), "messages": messages
    })
}

fn tool(index: usize) -> Value {
    let properties = json!({
        "path": {"type": "string", "description": format!("A path in project {index}.")},
        "mode": {"type": "string", "enum": ["text", "outline", "history"]},
        "lines": {"type": "array", "items": {"type": "integer", "minimum": 1}}
    });
    json!({
        "name": format!("project{index}_readFile"),
        "description": format!("Reads a file of project {index}. Use it before an edit. It changes nothing."),
        "input_schema": {"type": "object", "properties": properties, "required": ["path", "mode"]}
    })
}

/// If it is `damaged`, each turn has one of four faults.
fn conversation(turns: usize, output: &str, damaged: bool) -> Vec<Value> {
    let mut messages = vec![json!({"role": "user", "content": "Find the fault."})];
    for turn in 0..turns {
        let (id, fault) = (format!("toolu_{turn:024}"), damaged.then_some(turn % 4));
        let text =
            json!({"type": "text", "text": if fault == Some(0) { "" } else { "I will read on." }});
        let input = json!({"path": format!("src/{turn}.rs"), "mode": "text"});
        let call =
            json!({"type": "tool_use", "id": id, "name": "project0_readFile", "input": input});
        let result = json!({"type": "tool_result", "tool_use_id": id, "content": output});
        let answer = match fault {
            Some(1) => json!("Stop."),
            Some(2) => json!([text, result]),
            Some(3) => json!([result, result]),
            _ => json!([result]),
        };
        messages.push(json!({"role": "assistant", "content": [text, call]}));
        messages.push(json!({"role": "user", "content": answer}));
    }
    messages
}
