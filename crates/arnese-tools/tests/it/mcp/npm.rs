//! The protocol's reference servers, which `.ci/steps/30-mcp` installs.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use arnese::Tools;
use arnese_tools::McpServer;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

use super::{assert_all_pass, assert_says, call};

fn installed(path: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("ARNESE_MCP_SERVERS").expect("the servers' folder")).join(path)
}

fn program(name: &str) -> McpServer {
    McpServer::program(name, installed(&format!("node_modules/.bin/mcp-server-{name}")))
}

async fn everything_over_http() -> (McpServer, Child) {
    let mut node = Command::new("node");
    node.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    node.arg("--require").arg(installed("loopback.cjs"));
    node.arg(installed("node_modules/.bin/mcp-server-everything")).arg("streamableHttp");
    let mut child =
        node.stdout(Stdio::null()).stderr(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    let mut log = BufReader::new(child.stderr.take().unwrap()).lines();
    loop {
        let line = log.next_line().await.unwrap().expect("the server tells its URL");
        if line.starts_with("http://") {
            tokio::spawn(async move { while let Ok(Some(_)) = log.next_line().await {} });
            return (McpServer::url("everything", &format!("{line}/mcp")), child);
        }
    }
}

async fn exercise_everything(server: McpServer) -> Tools {
    let mcp = server.connect().await.unwrap();
    assert_all_pass(&mcp);
    assert!(mcp.names().count() >= 12);
    let mcp = mcp.define(|name, definition| match name {
        "trigger-long-running-operation" => definition.timeout(Duration::from_millis(300)),
        _ => definition,
    });
    let tools = Tools::new().tool(mcp).unwrap();
    for (name, input, is_error, words) in [
        ("trigger-long-running-operation", json!({"duration": 30}), true, "timed out"),
        ("echo", json!({"message": "ciao"}), false, "Echo: ciao"),
        ("get-sum", json!({"a": 2, "b": 40}), false, "42"),
        ("get-sum", json!({"a": 2}), true, "does not fit its schema"),
        ("get-tiny-image", json!({}), false, "[an image or PDF, not shown]"),
        ("get-annotated-message", json!({"messageType": "success"}), false, "success"),
        ("get-resource-links", json!({"count": 2}), false, "A link to a resource: demo://"),
        ("get-resource-reference", json!({"resourceType": "Text"}), false, "plaintext resource"),
        ("get-resource-reference", json!({"resourceType": "Blob"}), false, "base64 blob"),
        ("get-resource-reference", json!({"resourceId": -1}), true, "resourceId"),
        ("get-structured-content", json!({"location": "Chicago"}), false, "humidity"),
    ] {
        assert_says(&call(&tools, &format!("everything__{name}"), input).await, is_error, words);
    }
    tools
}

#[tokio::test]
#[ignore = "needs ARNESE_MCP_SERVERS"]
async fn everything_works_over_stdio_and_gets_no_credential() {
    assert!(std::env::var_os("ANTHROPIC_API_KEY").is_some(), "set a dummy key to look for");
    let tools = exercise_everything(program("everything").env("GIVEN", "on purpose")).await;
    let environment = call(&tools, "everything__get-env", json!({})).await.to_text();
    assert!(environment.contains("on purpose") && !environment.contains("ANTHROPIC_"));
}

#[tokio::test]
#[ignore = "needs ARNESE_MCP_SERVERS"]
async fn everything_works_over_http_and_may_die_in_a_call() {
    let (server, mut child) = everything_over_http().await;
    exercise_everything(server.clone()).await;

    let tools = super::connect(server).await;
    let long = call(&tools, "everything__trigger-long-running-operation", json!({"duration": 60}));
    let kill = async {
        tokio::time::sleep(Duration::from_millis(500)).await;
        child.kill().await.unwrap();
    };
    let (output, ()) = tokio::join!(long, kill);
    assert_says(&output, true, "the MCP server `everything` failed");
}

#[tokio::test]
#[ignore = "needs ARNESE_MCP_SERVERS"]
async fn filesystem_works_with_its_hints() {
    let folder = tempfile::tempdir().unwrap();
    let mcp =
        program("filesystem").args([folder.path()]).trust_hints(true).connect().await.unwrap();
    assert_all_pass(&mcp);
    assert!(mcp.names().count() >= 14);
    let tools = Tools::new().tool(mcp).unwrap();

    let file = folder.path().join("note.txt");
    let (write, read) = (json!({"path": file, "content": "Oak."}), json!({"path": file}));
    let unapproved = async |name, input| tools.call(arnese::Call::new(name, input)).await;
    assert_says(&unapproved("filesystem__write_file", write.clone()).await, true, "needs approval");
    assert_says(&unapproved("filesystem__read_text_file", read.clone()).await, true, "ENOENT");
    assert_says(&call(&tools, "filesystem__write_file", write).await, false, "note.txt");
    assert_eq!(std::fs::read_to_string(&file).unwrap(), "Oak.");
    assert_eq!(unapproved("filesystem__read_text_file", read).await.to_text(), "Oak.");
}
