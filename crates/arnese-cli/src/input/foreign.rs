//! What people have in hand when they have no request, and the way on from each.

use arnese_wire::Node;
use arnese_wire::json::Kind;

const REPLY: &str = "it is a reply from the API, not a request. Give the body that was sent; \
    `arnese proxy --record FILE -- YOUR_COMMAND` captures it";
const ERROR: &str = "it is an error from the API, not a request. Give it to `arnese explain`";

/// What a text is that stopped being JSON between `before` and `after`.
pub(super) fn text(before: &str, after: &str) -> Option<&'static str> {
    let opens = |words: &[&str]| words.iter().any(|word| after.starts_with(word));
    Some(match before.is_empty() {
        true if after.is_empty() => "it is empty",
        true if opens(&["event:", "data:"]) => REPLY,
        true if opens(&["curl "]) => {
            "it is a curl command. Save the body that follows `-d` by itself"
        }
        true if opens(&["```"]) => "it is in a Markdown fence. Remove the lines of backticks",
        true if after.contains("invalid_request_error") || opens(&["API Error", "Error code"]) => {
            ERROR
        }
        _ if opens(&[
            "'",
            "True",
            "False",
            "None",
            "b'",
            "Message(",
            "TextBlock(",
            "ToolUseBlock(",
        ]) =>
        {
            "it is a Python repr, not JSON. Save it with `json.dump(request, file)`, after \
             `.model_dump()` on any SDK object"
        }
        _ if opens(&["NaN", "Infinity"]) => {
            "it holds `NaN` or `Infinity`, which JSON has no room for"
        }
        _ => return None,
    })
}

/// Whether a value is one line of a file that holds no requests at all.
pub(super) fn is_log_record(value: Node<'_>) -> bool {
    value.get("arnese_journal").is_some() || is_transcript(value) || is_one_item(value)
}

/// What a JSON value is, if it is neither a request nor a list of messages or tools.
pub(super) fn value(value: Node<'_>) -> Option<&'static str> {
    let first = value.items().next().unwrap_or(value);
    let is_request = value.get("messages").is_some();
    Some(match value.kind() {
        Kind::String => "it is a JSON string. If that holds the request, decode it once: `jq -r .`",
        Kind::Null | Kind::Bool | Kind::Number => "it is a single value, not a request",
        _ if value.get("arnese_journal").is_some() => "it is a journal; `arnese show` prints it",
        _ if is_openai(value) => {
            "it is in OpenAI's format, which the Messages API doesn't take. To check what a gateway \
             makes of it, point the gateway at `arnese proxy --record FILE`"
        }
        _ if is_request => return None,
        _ if is_transcript(first) => {
            "it is a client's transcript, which the client reshapes before sending. Capture the \
             request itself: `arnese proxy --record FILE -- YOUR_COMMAND`"
        }
        _ if first.get("error").is_some() => ERROR,
        _ if value.tag() == "message" || value.get("stop_reason").is_some() => REPLY,
        _ if is_one_item(value) => {
            "it is a message or tool by itself. Put them in a list: `jq -s .`"
        }
        Kind::Array if first.get("messages").is_some() => {
            "it is a list of requests. Write one a line: `jq -c '.[]'`"
        }
        Kind::Object if !has_any(value, &["model", "max_tokens", "system"]) => {
            "it has no `messages`, `tools` or `model`, so it is no Messages API request"
        }
        _ => return None,
    })
}

fn is_transcript(record: Node<'_>) -> bool {
    has_any(record, &["parentUuid", "sessionId", "leafUuid"])
        || matches!(&*record.tag(), "summary" | "file-history-snapshot")
}

fn is_one_item(value: Node<'_>) -> bool {
    value.get("messages").is_none() && has_any(value, &["role", "input_schema", "inputSchema"])
}

fn is_openai(body: Node<'_>) -> bool {
    let lists = [body.get("messages"), body.get("tools"), Some(body)].into_iter().flatten();
    let is_theirs = |item: Node<'_>| {
        item.tag() == "function"
            || item.get("tool_call_id").is_some()
            || item.get("tool_calls").is_some_and(|calls| calls.items().next().is_some())
    };
    let is_their_model = body.get_str("model").is_some_and(|model| model.starts_with("gpt-"));
    lists.flat_map(Node::items).any(is_theirs)
        || has_any(body, &["max_completion_tokens", "max_output_tokens", "choices"])
        || is_their_model && body.get("max_tokens").is_none()
}

fn has_any(object: Node<'_>, keys: &[&str]) -> bool {
    keys.iter().any(|key| object.get(key).is_some())
}
