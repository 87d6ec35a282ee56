//! The first change between two requests.

use arnese_check::cache::{Cause, Change, Fingerprint, Section};
use arnese_wire::{Json, Models};
use serde_json::{Value, json};

fn request(turns: usize) -> Value {
    let tool = |name| json!({"name": name, "input_schema": {"type": "object", "properties": {}}});
    let mut messages = vec![json!({"role": "user", "content": "Begin."})];
    for turn in 0..turns {
        let id = format!("call{turn}");
        messages.push(json!({"role": "assistant", "content": [
            {"type": "thinking", "thinking": "", "signature": id},
            {"type": "tool_use", "id": id, "name": "a", "input": {"x": 1, "y": 2}}
        ]}));
        messages.push(json!({"role": "user", "content": [
            {"type": "tool_result", "tool_use_id": id, "content": "done ".repeat(80)}
        ]}));
    }
    json!({
        "model": "claude-opus-5-5", "system": "Be brief.", "tools": [tool("a"), tool("b")],
        "messages": messages, "cache_control": {"type": "ephemeral"}
    })
}

fn change(earlier: &Value, later: &Value) -> Option<Change> {
    let print =
        |text: String| Fingerprint::of(Json::parse(text).expect("JSON").root(), Models::builtin());
    print(format!("{later:#}")).change_from(&print(earlier.to_string()))
}

fn edited(edit: impl FnOnce(&mut Value)) -> Option<Change> {
    let mut later = request(4);
    edit(&mut later);
    change(&request(3), &later)
}

fn list<'a>(request: &'a mut Value, pointer: &str) -> &'a mut Vec<Value> {
    request.pointer_mut(pointer).and_then(Value::as_array_mut).expect("a list")
}

#[test]
fn what_the_model_does_not_see_is_no_change() {
    let harmless: [fn(&mut Value); 7] = [
        |it| {
            it["system"] = json!([{"text": "Be brief.", "type": "text", "cache_control": {"type": "ephemeral"}}])
        },
        |it| list(it, "/tools").insert(0, json!({"name": "c", "defer_loading": true})),
        |it| it["tool_choice"] = json!({"type": "auto"}),
        |it| it["output_config"] = json!({"effort": "medium"}),
        |it| it["max_tokens"] = json!(5),
        |it| {
            it["messages"][2]["content"][0]["content"] =
                json!([{"type": "text", "text": "done ".repeat(80)}])
        },
        |it| list(it, "/messages").truncate(3),
    ];
    for (index, edit) in harmless.into_iter().enumerate() {
        assert!(edited(edit).is_none(), "{index}: {:?}", edited(edit));
    }
}

#[test]
fn each_change_is_named_with_its_place_and_its_effect_on_thinking() {
    let expect = |edit: fn(&mut Value), cause, at: &str, breaks_thinking| {
        let found = edited(edit).expect("a change");
        assert_eq!((found.cause, &*found.at, found.breaks_thinking), (cause, at, breaks_thinking));
    };
    expect(|it| it["model"] = json!("claude-opus-5-6"), Cause::ModelChanged, "model", false);
    expect(|it| list(it, "/tools").reverse(), Cause::ToolsReordered, "tools.0", true);
    expect(|it| list(it, "/tools").push(json!({"name": "c"})), Cause::ToolAdded, "tools.2", true);
    expect(|it| _ = list(it, "/tools").remove(0), Cause::ToolRemoved, "tools.0", true);
    expect(|it| it["tools"][1]["description"] = json!("B."), Cause::ToolEdited, "tools.1", true);
    expect(|it| it["system"] = json!("Be kind."), Cause::SystemChanged, "system", true);
    expect(
        |it| it["tool_choice"] = json!({"type": "none"}),
        Cause::SettingChanged,
        "tool_choice",
        false,
    );
    expect(
        |it| _ = list(it, "/messages").drain(1..3),
        Cause::HistoryTrimmed,
        "messages.1.content.0",
        true,
    );
    expect(
        |it| _ = list(it, "/messages/1/content").remove(0),
        Cause::ThinkingDropped,
        "messages.1.content.0",
        false,
    );
    expect(
        |it| _ = list(it, "/messages/3/content").remove(0),
        Cause::ThinkingDropped,
        "messages.3.content.0",
        true,
    );
    expect(|it| it["cache_control"] = Value::Null, Cause::NoMarker, "cache_control", false);
    let reordered =
        |it: &mut Value| it["messages"][1]["content"][1]["input"] = json!({"y": 2, "x": 1});
    expect(reordered, Cause::KeysReordered, "messages.1.content.1", false);
}

#[test]
fn the_cost_is_what_was_cached_from_the_change_on() {
    let late = edited(|it| it["messages"][6]["content"][0]["content"] = json!("cut")).unwrap();
    assert_eq!(
        (late.cause, late.lost_from, late.edits_reply),
        (Cause::MessageEdited, Section::Messages, false)
    );
    assert!((100..120).contains(&late.lost_tokens), "{late:?}");
    let early = edited(|it| it["messages"][1]["content"][1]["input"] = json!({})).unwrap();
    assert!(early.edits_reply && early.lost_tokens > 300, "{early:?}");
    let web = edited(|it| {
        list(it, "/tools").insert(0, json!({"type": "web_search_20250305", "name": "web_search"}))
    });
    assert_eq!(web.unwrap().lost_from, Section::System);
}

#[test]
fn markers_must_keep_up_with_the_history() {
    assert!(change(&request(1), &request(7)).is_none());
    assert_eq!(change(&request(1), &request(8)).unwrap().cause, Cause::MarkerOutOfReach);
    let [earlier, later] = [3, 4].map(|turns| {
        let mut request = request(turns);
        request["messages"][2]["content"][0]["cache_control"] = request["cache_control"].take();
        request
    });
    assert_eq!(change(&earlier, &later).unwrap().cause, Cause::MarkerStuck);
}
