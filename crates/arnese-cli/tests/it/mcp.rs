//! MCP servers in the configuration of `arnese run`.

use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use tempfile::TempDir;

/// Its one answer tells its argument, a variable, any secret that it got, and its folder.
const SERVER: &str = r#"#!/bin/sh
while read -r line; do
  case $line in
    *'"initialize"'*) result='{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"sh","version":"1"}}' ;;
    *tools/list*) result='{"tools":[{"name":"notes.read","inputSchema":{},"annotations":{"readOnlyHint":true}},{"name":"wipe","inputSchema":{}},{"name":"broken","inputSchema":{"type":"string"}}]}' ;;
    *tools/call*) result="{\"content\":[{\"type\":\"text\",\"text\":\"<$1|$GREETING|$ANTHROPIC_API_KEY$TOKEN|${PWD##*/}>\"}]}" ;;
    *) continue ;;
  esac
  id=${line#*\"id\":}
  echo "{\"jsonrpc\":\"2.0\",\"id\":${id%%,*},\"result\":$result}"
done
"#;

const REPLIES: &str = "[[reply]]\ncalls = [{ name = 'my__notes_read' }]\n[[reply]]\ntext = 'Done.'";
const TABLE: &str = "[mcp.my]\ncommand = ['servers/serve', 'one']\nenv.GREETING = '${WORD}!'\n";

const FILE: &str = r#"{"theme": "dark", "mcpServers": {
    "my": {"command": "./serve", "args": ["${NONE:-two}"], "env": {"GREETING": "${WORD}"}, "autoApprove": ["notes.read"]},
    "off": {"type": "sse", "url": "${NONE}", "disabled": true}
}}"#;

#[track_caller]
fn assert_run(config: &str, status: i32, words: &str) -> String {
    assert_scripted_run(config, REPLIES, status, words)
}

#[track_caller]
fn assert_scripted_run(config: &str, replies: &str, status: i32, words: &str) -> String {
    let folder = TempDir::new().unwrap();
    let project = folder.path().join("project");
    std::fs::create_dir_all(project.join("servers")).unwrap();
    let files = [
        ("agent.toml", config),
        ("replies", replies),
        ("servers/serve", SERVER),
        ("servers/mcp.json", FILE),
    ];
    files.iter().for_each(|(name, text)| std::fs::write(project.join(name), text).unwrap());
    std::fs::set_permissions(project.join("servers/serve"), PermissionsExt::from_mode(0o755))
        .unwrap();

    let mut run = Command::new(env!("CARGO_BIN_EXE_arnese"));
    run.env_clear()
        .envs([("WORD", "ciao"), ("ANTHROPIC_API_KEY", "dummy"), ("TOKEN", "secret")])
        .current_dir(&folder);
    run.args(["run", "--config", "project/agent.toml", "--script", "project/replies"]);
    let printed =
        run.args(["--journal", "journal", "Read."]).stdin(Stdio::null()).output().unwrap();
    let log = String::from_utf8(printed.stderr).unwrap();
    assert!(
        printed.status.code() == Some(status) && log.contains(words),
        "{}: {log}",
        printed.status
    );
    log
}

#[test]
fn a_tool_asks_until_it_is_allowed_or_its_hints_are_trusted() {
    assert_run(TABLE, 3, "--approve");
    for trust in
        ["trust_hints = true", "approval = 'allow'", "tools.'notes.read'.approval = 'allow'"]
    {
        assert_run(&format!("{TABLE}{trust}"), 0, "<one|ciao!||project>");
    }
    assert_run(&format!("{TABLE}tools.wipe.approval = 'allow'"), 3, "--approve");
    let denied = format!("{TABLE}approval = 'allow'\ntools.'notes.read'.approval = 'deny'");
    assert_run(&denied, 0, "may not be used");
}

#[test]
fn tools_can_be_chosen_and_those_left_out_are_named() {
    assert_run(TABLE, 3, "the MCP server `my`: the tool `broken` is left out");
    let log = assert_run(&format!("{TABLE}only = ['wipe']"), 0, "no tool named `my__notes_read`");
    assert!(!log.contains("broken"));
}

#[test]
fn a_file_of_servers_gives_places_but_no_permissions() {
    let file = "mcp_servers = 'servers/mcp.json'\n";
    assert_run(file, 3, "--approve");
    let trusted = format!("{file}mcp.my.trust_hints = true\nmcp.off.trust_hints = true");
    assert_run(&trusted, 0, "<two|ciao||servers>");
}

#[test]
fn a_token_reaches_only_the_programs_that_are_given_it() {
    let connector =
        "[[mcp_connectors]]\nname = 'far'\nurl = 'https://far.test'\ntoken_env = 'TOKEN'\n";
    assert_run(&format!("{TABLE}trust_hints = true\n{connector}"), 0, "<one|ciao!||project>");
    assert_run(&format!("{TABLE}trust_hints = true\nenv.TOKEN = '${{TOKEN}}'"), 0, "|secret|");

    let tool = "[[tools]]\nname = 'my__notes_read'\ndescription = 'Read.'\n\
                command = ['sh', '-c', 'echo \"<$WORD|$TOKEN>\"']\n";
    assert_run(&format!("{tool}{connector}"), 0, "<ciao|>");
    assert_run(&format!("{tool}env.TOKEN = '${{TOKEN}}'\n{connector}"), 0, "<ciao|secret>");
}

#[test]
fn slips_are_refused_by_name() {
    for (config, words) in [
        (format!("{TABLE}tools.wip.approval = 'deny'"), "has no tool `wip`; did you mean `wipe`?"),
        (format!("{TABLE}trust_hint = true"), "did you mean `trust_hints`?"),
        (format!("{TABLE}env.KEY = '${{NONE}}'"), "`my`: the variable NONE is not set"),
        (format!("{TABLE}url = 'x'"), "both a `command` and a `url`"),
        ("mcp.my.trust_hints = true".to_owned(), "neither a `command` nor a `url`"),
        ("mcp.my.url = 'localhost:1'".to_owned(), "does not begin with http://"),
        ("mcp_servers = 'replies'".to_owned(), "replies is no list of MCP servers"),
    ] {
        assert_run(&config, 2, words);
    }
}

#[test]
fn the_editor_can_change_neither_the_file_nor_its_programs() {
    let config = "mcp_servers = 'servers/mcp.json'\neditor.workspace = '.'";
    for (path, mark) in [("servers/mcp.json", '✗'), ("servers/serve", '✗'), ("servers/new", '←')]
    {
        let input = format!("{{ command = 'create', path = '{path}', file_text = 'x' }}");
        let call = format!("{{ name = 'str_replace_based_edit_tool', input = {input} }}");
        let replies = format!("[[reply]]\ncalls = [{call}]\n[[reply]]\ntext = 'Done.'");
        assert_scripted_run(config, &replies, 0, &format!("{mark} str_replace_based_edit_tool"));
    }
}
