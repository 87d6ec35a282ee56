//! `check`, `fix`, `explain` and `cache`.

use std::process::Command;

use serde_json::{Value, json};

use crate::closed_pipe;

const CLEAN: &str =
    r#"{"model":"claude-opus-5-5","max_tokens":9,"messages":[{"role":"user","content":"Hi"}]}"#;

const OPEN_CALL: &str = r#"{
  "model": "claude-opus-5-5",
  "max_tokens": 9,
  "messages": [
    {"role": "user", "content": "Time?"},
    {"role": "assistant", "content": [
      {"type": "tool_use", "id": "a", "name": "clock", "input": {}}
    ]},
    {"role": "user", "content": "Never mind."}
  ]
}
"#;

struct Ran {
    status: i32,
    out: String,
    err: String,
}

/// A command with `input` both on standard input and in `in.json`.
fn command(args: &[&str], input: impl AsRef<[u8]>) -> (tempfile::TempDir, Command) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("in.json");
    std::fs::write(&path, input).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_arnese"));
    command.args(args).env_clear().current_dir(&folder).stdin(std::fs::File::open(path).unwrap());
    (folder, command)
}

fn arnese(args: &[&str], input: impl AsRef<[u8]>) -> Ran {
    let (_folder, mut command) = command(args, input);
    let output = command.output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Ran { status: output.status.code().unwrap(), out, err }
}

impl Ran {
    fn lines(&self) -> Vec<Value> {
        self.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

fn one_line(text: &str) -> String {
    text.lines().map(str::trim).collect()
}

#[test]
fn a_diagnostic_shows_the_place() {
    let ran = arnese(&["check", "in.json"], OPEN_CALL);
    let lines: Vec<_> = ran.out.lines().collect();
    assert!(lines[0].starts_with("error[missing-tool-result]: "), "{}", ran.out);
    assert_eq!(lines[1..3], [" --> in.json:7:7", "  |"]);
    assert_eq!(lines[3], format!("7 | {}", OPEN_CALL.lines().nth(6).unwrap()));
    assert_eq!(lines[4], format!("  |       {} messages.1.content.0", "^".repeat(61)));
    assert_eq!((ran.status, arnese(&["check"], CLEAN).status), (1, 0));
}

#[test]
fn a_long_line_is_cut_and_escapes_are_shown_as_text() {
    let long = one_line(OPEN_CALL)
        .replace("Time?", &"é".repeat(2_500_000))
        .replace("clock", "\\u001b[2J\u{9b}");
    let ran = arnese(&["check"], long);
    assert!(ran.out.len() < 2000 && ran.out.contains("<stdin>:1:2500"), "{}", ran.out);
    assert!(!ran.out.contains(['\u{1b}', '\u{9b}']) && ran.out.contains("\\u{9b}"), "{}", ran.out);
}

#[test]
fn every_way_of_saving_gives_the_same_findings() {
    let check =
        |input: &[u8]| arnese(&["check", "--format", "json"], input).lines()[0]["findings"].clone();
    let expected = check(OPEN_CALL.as_bytes());
    let message = &expected[0]["message"];
    let at = "messages.1.content.0";
    assert_eq!(
        expected,
        json!([{"rule": "missing-tool-result", "severity": "error", "at": at, "message": message, "fix": "safe"}])
    );
    let marked = format!("\u{feff}{}", OPEN_CALL.replace('\n', "\r\n"));
    let value: Value = serde_json::from_str(OPEN_CALL).unwrap();
    let recorded = json!({"endpoint": "/v1/messages", "betas": [], "request": OPEN_CALL});
    for text in [
        marked.clone(),
        one_line(OPEN_CALL),
        OPEN_CALL.repeat(2),
        value["messages"].to_string(),
        recorded.to_string(),
    ] {
        assert_eq!(check(text.as_bytes()), expected, "{text}");
    }
    assert_eq!(check(&Vec::from_iter(marked.encode_utf16().flat_map(u16::to_le_bytes))), expected);
}

#[test]
fn a_torn_line_is_named_and_the_others_are_checked() {
    let ran = arnese(
        &["check", "--format", "json"],
        format!("{CLEAN}\n{}\n{CLEAN}\n{}", &CLEAN[..20], &CLEAN[..42]),
    );
    assert_eq!(
        Vec::from_iter(ran.lines().iter().map(|it| it["source"].clone())),
        ["<stdin>:1", "<stdin>:3"]
    );
    assert!(
        ran.err.contains("cut off at line 2") && ran.err.contains("cut off at line 4"),
        "{}",
        ran.err
    );
    assert_eq!(ran.status, 2);
}

#[test]
fn what_is_no_request_is_named() {
    for (input, cause) in [
        ("", "empty"),
        ("{'model': 'claude-opus-5-5'}", "Python repr"),
        (r#"{"messages":[{"role":"tool","tool_call_id":"a"}]}"#, "OpenAI"),
        ("{\"type\":\"user\",\"parentUuid\":null}\n{\"parentUuid\":\"a\"}\n", "transcript"),
        (r#"{"type":"message","role":"assistant","content":[]}"#, "a reply"),
        ("event: message_start\ndata: {}", "a reply"),
        (r#"{"type":"error","error":{}}"#, "arnese explain"),
        (&OPEN_CALL[..99], "cut off at line 5"),
        (&"[".repeat(100_000), "256 levels"),
        (r#"{"messages": [],}"#, "comma"),
    ] {
        let ran = arnese(&["check"], input);
        assert!(ran.err.contains(cause) && ran.err.lines().count() == 1, "{}", ran.err);
        assert_eq!((ran.status, &*ran.out), (2, ""));
    }
}

#[test]
fn an_mcp_listing_is_checked_and_mended_in_its_own_spelling() {
    let listing = r#"{"id":1,"result":{"tools":[{"name":"a","description":"Adds.","title":"A","inputSchema":{}}]}}"#;
    let findings = &arnese(&["check", "--format", "json"], listing).lines()[0]["findings"];
    assert_eq!(
        (findings.as_array().unwrap().len(), &findings[0]["at"]),
        (1, &json!("result.tools.0.inputSchema"))
    );
    assert!(
        arnese(&["check"], listing)
            .out
            .contains(&format!(":1:{}\n", listing.find("{}").unwrap() + 1))
    );
    assert_eq!(arnese(&["fix"], listing).out, listing.replace("{}", r#"{"type":"object"}"#));
}

#[test]
fn advice_is_summed_up_and_can_be_switched_off() {
    let tools = json!(
        ["a", "b", "c"].map(|name| json!({"name": name, "input_schema": {"type": "object"}}))
    )
    .to_string();
    let ran = arnese(&["check"], &tools);
    assert_eq!((ran.status, ran.out.matches("-->").count()), (0, 1));
    assert!(ran.out.contains("and 2 more places"), "{}", ran.out);
    assert_eq!(
        arnese(&["check", "--ignore", "missing-description"], &tools).out,
        "No faults in 1 request.\n"
    );
    assert!(
        arnese(&["check", "--ignore", "missing-descr"], &tools)
            .err
            .contains("mean `missing-description`")
    );
}

#[test]
fn sarif_places_each_result() {
    let log: Value =
        serde_json::from_str(&arnese(&["check", "in.json", "--format", "sarif"], OPEN_CALL).out)
            .unwrap();
    let (run, result) = (&log["runs"][0], &log["runs"][0]["results"][0]);
    assert_eq!(result["ruleId"], run["tool"]["driver"]["rules"][0]["id"]);
    let place = json!({"artifactLocation": {"uri": "in.json"}, "region": {"startLine": 7, "startColumn": 7}});
    assert_eq!(result["locations"][0]["physicalLocation"], place);
}

#[test]
fn fix_prints_the_request_and_tells_what_it_did() {
    let ran = arnese(&["fix"], format!("{CLEAN}\r\n{}\r\n", one_line(OPEN_CALL)));
    assert!(
        ran.out.starts_with(&format!("{CLEAN}\r\n"))
            && ran.err.contains("fixed[missing-tool-result]")
    );
    assert_eq!((ran.status, arnese(&["check"], &ran.out).status), (0, 0));
    assert_eq!(arnese(&["fix"], &ran.out).out, ran.out);
    let diff = arnese(&["fix", "--diff"], one_line(OPEN_CALL)).out;
    assert!(
        diff.lines().any(|line| line.starts_with('+') && line.ends_with("\"tool_result\",")),
        "{diff}"
    );

    let dotted = r#"[{"name":"a.b","input_schema":{"type":"object"}}]"#;
    let ran = arnese(&["fix"], dotted);
    assert_eq!(
        (ran.status, &*ran.out, ran.err.contains("`--unsafe` mends more")),
        (1, dotted, true)
    );
    assert_eq!(arnese(&["fix", "--unsafe"], dotted).out, dotted.replace("a.b", "a_b"));
}

#[test]
fn explain_gives_the_mend_and_with_a_request_the_place() {
    let error = "API Error: 400 messages.1: tool_use ids were found without tool_result blocks immediately after: a.";
    let ran = arnese(&["explain"], error);
    assert!(
        ran.out.starts_with("missing-tool-result: ")
            && ran.out.contains("arnese proxy --mode observe --record")
    );
    let placed =
        &arnese(&["explain", error, "--request", "in.json", "--format", "json"], OPEN_CALL).lines()
            [0];
    assert_eq!(
        (&placed["rules"][0], &placed["at"]),
        (&json!("missing-tool-result"), &json!("messages.1.content.0"))
    );
    let dotted = r#"[{"name":"a.b","input_schema":{"type":"object"}}]"#;
    let renamed = arnese(&["explain", "bad-tool-name", "--request", "in.json"], dotted).out;
    assert!(renamed.contains("`arnese fix --unsafe` prints"), "{renamed}");
    let unseen = "messages.1.content.0: The block is bound to a different conversation.";
    let shown = arnese(&["explain", unseen, "--request", "in.json"], OPEN_CALL).out;
    assert!(shown.contains(r#"{"id":"a","input":{},"name":"clock""#), "{shown}");
    assert!(arnese(&["explain", "strict-regex"], "").out.contains("Evidence"));
    let unknown = arnese(&["explain", "--format", "json"], "segmentation fault");
    assert_eq!((unknown.status, &unknown.lines()[0]["rules"]), (1, &json!([])));
}

#[test]
fn cache_shows_the_text_that_changed() {
    let at = |time| {
        CLEAN.replacen(
            '{',
            &format!(r#"{{"system":"It is {time}.","cache_control":{{"type":"ephemeral"}},"#),
            1,
        )
    };
    let requests = [at("9:00"), at("9:00"), at("9:05")].join("\n");
    let ran = arnese(&["cache"], &requests);
    assert!(ran.out.contains("- | \"It is 9:00.\"\n+ | \"It is 9:05.\""), "{}", ran.out);
    let pairs = arnese(&["cache", "--format", "json"], &requests).lines();
    assert_eq!(
        (ran.status, &pairs[0]["change"], &pairs[1]["change"]["cause"]),
        (1, &Value::Null, &json!("system-changed"))
    );
    assert_eq!(arnese(&["cache"], CLEAN).status, 2);
}

#[test]
fn places_are_the_same_whatever_ends_the_lines() {
    let text = format!("{CLEAN}\n{}\n{CLEAN}\n\n{OPEN_CALL}", &CLEAN[..20]);
    let expected = arnese(&["check"], &text);
    assert!(expected.out.contains("<stdin>:11:7") && expected.err.contains("line 2, column 21"));
    for end in ["\r", "\r\n"] {
        let ran = arnese(&["check"], text.replace('\n', end));
        assert_eq!((&ran.out, &ran.err), (&expected.out, &expected.err), "{end:?}");
    }
}

#[test]
fn sarif_is_whole_with_no_result_or_many() {
    for (input, count) in [(CLEAN.to_owned(), 0), (OPEN_CALL.repeat(3), 3)] {
        let log: Value =
            serde_json::from_str(&arnese(&["check", "--format", "sarif"], input).out).unwrap();
        assert_eq!(log["runs"][0]["results"].as_array().unwrap().len(), count);
    }
}

/// Each command, with an input that gives far more output than a pipe holds.
fn talkative() -> [(&'static [&'static str], String); 7] {
    let faults = format!(
        "[{}]",
        [r#"{"role":"user","content":[{"type":"text","text":""},"Hi"]}"#; 2000].join(",")
    );
    [
        (&["check"], faults.clone()),
        (&["check", "--format", "json"], faults.clone()),
        (&["check", "--format", "sarif"], faults.clone()),
        (&["fix"], faults.clone()),
        (&["fix", "--diff"], faults.clone()),
        (&["explain", "empty-text", "--request", "in.json"], faults),
        (&["cache"], format!("{CLEAN}\n").repeat(2000)),
    ]
}

#[test]
fn styles_are_for_terminals_and_people_who_want_them() {
    for (args, input) in talkative() {
        let is_styled = |variables: &[(&str, &str)]| {
            let (_folder, mut command) = command(args, &input);
            let output = command.envs(variables.iter().copied()).output().unwrap();
            [output.stdout, output.stderr].map(|bytes| bytes.contains(&0x1b))
        };
        assert_eq!(is_styled(&[]), [false; 2], "{args:?}");
        let is_fix = args[0] == "fix";
        let forced = [!is_fix && !args.contains(&"--format"), is_fix];
        assert_eq!(is_styled(&[("CLICOLOR_FORCE", "1")]), forced, "{args:?}");
        assert_eq!(
            is_styled(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]),
            [false; 2],
            "{args:?}"
        );
    }
}

#[test]
fn a_closed_pipe_ends_quietly_and_changes_no_verdict() {
    for (args, input) in talkative() {
        let (_folder, mut command) = command(args, input);
        let output = command.stdout(closed_pipe()).output().unwrap();
        let finds_fault = matches!(args[0], "check" | "cache");
        assert_eq!(output.status.code(), Some(finds_fault.into()), "{args:?}");
        let log = String::from_utf8(output.stderr).unwrap();
        let is_usual = |line: &str| line.starts_with("fixed[") || line.contains(" made, ");
        assert!(log.lines().all(is_usual), "{args:?}: {log}");
    }
}

#[test]
fn fix_gives_its_output_when_nobody_reads_the_log() {
    let (_folder, mut command) = command(&["fix"], OPEN_CALL);
    let output = command.stderr(closed_pipe()).output().unwrap();
    assert_eq!(output.stdout, arnese(&["fix"], OPEN_CALL).out.as_bytes());
}
