//! The API's rules for a history, written again on plain values. It shares no code with the
//! runner, the checker or the mock.

use std::collections::HashSet;

use serde_json::Value;

/// Each request is valid, and extends the one before.
pub(crate) fn sequence(requests: &[Value]) {
    requests.iter().for_each(request);
    for pair in requests.windows(2) {
        assert_eq!(pair[0]["system"], pair[1]["system"]);
        for field in ["tools", "messages"] {
            assert!(
                list(&pair[1][field]).starts_with(list(&pair[0][field])),
                "{field}: {}\n{}",
                pair[0],
                pair[1]
            );
        }
    }
}

pub(crate) fn request(request: &Value) {
    let mut history = History::default();
    let turns: Vec<_> =
        list(&request["messages"]).chunk_by(|a, b| a["role"] == b["role"]).collect();
    let role = |index: usize| turns.get(index).map(|turn| text(&turn[0]["role"]));
    for (index, turn) in turns.iter().enumerate() {
        let blocks: Vec<_> = turn.iter().flat_map(|message| list(&message["content"])).collect();
        let fault = match role(index) {
            Some("user")
                if turn.iter().any(|message| message["content"] == Value::Array(vec![])) =>
            {
                Err("empty")
            }
            Some("user") => history.user(&blocks),
            Some("assistant") if turn.iter().any(ends_in_thinking) => Err("ends in thinking"),
            Some("assistant") => history.assistant(&blocks),
            _ if index == 0
                || !may_precede_system(turns[index - 1])
                || role(index + 1) == Some("user") =>
            {
                Err("misplaced")
            }
            _ => Ok(()),
        };
        assert_eq!(fault, Ok(()), "turn {index} of {request}");
        assert!(
            !blocks.iter().any(|block| block["type"] == "text" && block["text"] == ""),
            "{request}"
        );
    }
    assert!(!turns.is_empty() && history.owed.is_empty(), "a call has no result in {request}");
}

#[derive(Default)]
struct History<'a> {
    ids: HashSet<&'a str>,
    owed: Vec<&'a str>,
    running: HashSet<&'a str>,
    owed_by_server: HashSet<&'a str>,
}

impl<'a> History<'a> {
    fn assistant(&mut self, blocks: &[&'a Value]) -> Result<(), &'static str> {
        for block in blocks {
            let id = text(&block["id"]);
            match text(&block["type"]) {
                "tool_use" if !block["input"].is_object() => return Err("an input is no object"),
                "tool_use" if id.is_empty() || id.contains(['.', ':', ' ']) => {
                    return Err("a bad id");
                }
                "tool_use" if !self.ids.insert(id) => return Err("an id repeats"),
                "tool_use" => self.owed.push(id),
                "thinking" if text(&block["signature"]).is_empty() => {
                    return Err("unsigned thinking");
                }
                "server_tool_use" | "mcp_tool_use" => drop(self.owed_by_server.insert(id)),
                _ => drop(self.owed_by_server.remove(text(&block["tool_use_id"]))),
            }
        }
        Ok(())
    }

    fn user(&mut self, blocks: &[&'a Value]) -> Result<(), &'static str> {
        let count = blocks.iter().take_while(|block| block["type"] == "tool_result").count();
        let (results, rest) = blocks.split_at(count);
        let mut owed = std::mem::take(&mut self.owed).into_iter();
        for result in results {
            let id = text(&result["tool_use_id"]);
            if !self.running.remove(id) && owed.next() != Some(id) {
                return Err("a result answers no call, or is out of order");
            }
            self.running.extend((result["status"] == "running").then_some(id));
            let content = &result["content"];
            let is_text = !text(content).is_empty()
                || !list(content).is_empty()
                    && list(content).iter().all(|part| part["type"] == "text");
            if result["is_error"] == true && !is_text {
                return Err("an error result is not text");
            }
        }
        match rest {
            _ if owed.next().is_some() => Err("a call has no result"),
            [_, ..] if !self.owed_by_server.is_empty() => Err("text follows an open server call"),
            _ if rest.iter().any(|block| block["type"] == "tool_result") => {
                Err("a result is not first")
            }
            _ => Ok(()),
        }
    }
}

fn may_precede_system(turn: &[Value]) -> bool {
    let last = turn.iter().flat_map(|message| list(&message["content"])).last();
    turn[0]["role"] == "user"
        || last.is_some_and(|block| text(&block["type"]).ends_with("_tool_result"))
}

fn ends_in_thinking(message: &Value) -> bool {
    list(&message["content"]).last().is_some_and(|last| text(&last["type"]).ends_with("thinking"))
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

#[test]
#[should_panic = "a call has no result"]
fn the_judge_refuses_an_unanswered_call() {
    request(&serde_json::json!({"messages": [
        {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "input": {}}]},
        {"role": "user", "content": [{"type": "text", "text": "Well?"}]},
    ]}));
}
