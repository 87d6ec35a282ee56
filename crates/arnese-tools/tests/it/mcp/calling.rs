//! Results, failures and trust.

use std::time::Duration;

use arnese::{Agent, Approval, Call, Cause, Client, Tools, Why};
use arnese_mock::{Mock, Script};
use arnese_tools::McpServer;
use serde_json::json;

use super::fake::{self, Fake, TOKEN};
use super::{assert_says, call, connect};

const GIF: &str = "R0lGODlhAQABAAAAACwAAAAAAQABAAACADs=";

async fn every_server() -> [McpServer; 3] {
    [fake::over_stdio(), Fake::usual().over_http().await, Fake::usual().modern().over_http().await]
}

#[tokio::test]
async fn every_kind_of_content_arrives() {
    let content = json!({"content": [
        {"type": "text", "text": "Words."},
        {"type": "image", "mimeType": "image/png", "data": GIF},
        {"type": "image", "mimeType": "image/gif", "data": &GIF[..20]},
        {"type": "image", "mimeType": "image/svg+xml", "data": "PHN2Zy8+"},
        {"type": "audio", "mimeType": "audio/wav", "data": "AAEC"},
        {"type": "resource", "resource": {"uri": "a:1", "text": "Inside."}},
        {"type": "resource", "resource": {"uri": "a:2", "blob": "JVBERi0lJUVPRg=="}},
        {"type": "resource_link", "uri": "a:3", "name": "Third"},
    ]});
    let expected = "Words.\n\
        [an image or PDF, not shown]\n\
        The image or PDF can't be shown: the file is damaged or cut short.\n\
        <svg/>\n\
        [3 bytes of audio/wav data, which can't be shown]\n\
        Resource a:1:\nInside.\n\
        Resource a:2:\n[an image or PDF, not shown]\n\
        A link to a resource: a:3\nThird";
    for server in every_server().await {
        let output = call(&connect(server).await, "fake__reply", content.clone()).await;
        assert_eq!((output.is_error(), &*output.to_text()), (false, expected));
    }
}

#[tokio::test]
async fn structured_content_is_told_once() {
    let tools = connect(Fake::usual().over_http().await).await;
    for (texts, structured, expected) in [
        (&[][..], json!({"n": 2}), r#"{"n":2}"#),
        (&["{ \"n\": 2 }"], json!({"n": 2}), "{ \"n\": 2 }"),
        (&["a", "b"], json!({"result": ["a", "b"]}), "a\nb"),
        (&["Searched."], json!({"hits": []}), "Searched.\n{\"hits\":[]}"),
        (&["Found one."], json!({"id": 7}), "Found one.\n{\"id\":7}"),
    ] {
        let content: Vec<_> = texts.iter().map(|it| json!({"type": "text", "text": it})).collect();
        let result = json!({"content": content, "structuredContent": structured});
        assert_eq!(call(&tools, "fake__reply", result).await.to_text(), expected);
    }
}

#[tokio::test]
async fn failures_become_error_results() {
    let failed = json!({"isError": true, "content": [{"type": "text", "text": "Disk full."}]});
    for server in every_server().await {
        let tools = connect(server).await;
        assert_says(&call(&tools, "fake__reply", failed.clone()).await, true, "Disk full.");
        assert_says(&call(&tools, "fake__refuse", json!({})).await, true, "No such repository");
    }
}

#[tokio::test]
async fn a_timeout_cancels_the_call_and_the_server_goes_on() {
    for server in [fake::over_stdio(), Fake::usual().over_http().await] {
        let mcp = server.connect().await.unwrap().define(|name, definition| match name {
            "hang" => definition.timeout(Duration::from_millis(300)),
            _ => definition,
        });
        let tools = Tools::new().tool(mcp).unwrap();
        assert_says(&call(&tools, "fake__hang", json!({})).await, true, "outcome is unknown");
        let heard = async {
            while call(&tools, "fake__cancelled", json!({})).await.to_text() != "1 cancelled" {}
        };
        tokio::time::timeout(Duration::from_secs(20), heard).await.unwrap();
    }
}

#[tokio::test]
async fn a_program_that_dies_is_reported_and_started_again() {
    let tools = connect(fake::over_stdio()).await;
    let died = call(&tools, "fake__die", json!({})).await;
    assert_says(&died, true, "Out of memory, with the key [FAKE_KEY]");
    assert_says(&died, true, "outcome is unknown");
    assert_says(&call(&tools, "fake__cancelled", json!({})).await, false, "0 cancelled");
}

#[cfg(unix)]
#[tokio::test]
async fn a_program_that_fails_to_start_says_why() {
    let shell = |script| McpServer::program("s", "sh").args(["-c", script]);
    for (server, words) in [
        (McpServer::program("s", "/no/such/program"), "/no/such/program can't be run"),
        (shell("sleep 60 & echo No database >&2; exit 3"), "3). It last wrote:\nNo database"),
        (shell("sleep 60").start_timeout(Duration::from_millis(100)), "no answer within 100ms"),
    ] {
        let error = server.connect().await.unwrap_err().to_string();
        assert!(error.starts_with("the MCP server `s` failed") && error.contains(words), "{error}");
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_program_and_its_children_end_with_their_owner() {
    let folder = tempfile::tempdir().unwrap();
    let fifo = folder.path().join("fifo");
    assert!(std::process::Command::new("mkfifo").arg(&fifo).status().unwrap().success());
    let reader = tokio::task::spawn_blocking(|| std::fs::read(fifo));
    let script =
        r#"exec 3>fifo; sleep 60 & exec "$0" --exact mcp::fake::serve --ignored --nocapture"#;
    let server = McpServer::program("fake", "sh").args(["-c", script]);
    let server = server.args([std::env::current_exe().unwrap()]).env("FAKE_KEY", TOKEN);
    let tools = connect(server.current_dir(folder.path())).await;
    assert!(!reader.is_finished());
    drop(tools);
    tokio::time::timeout(Duration::from_secs(20), reader).await.unwrap().unwrap().unwrap();
}

#[tokio::test]
async fn secrets_reach_neither_messages_nor_other_origins() {
    let ((url, listener), (other, _)) =
        (Fake::usual().listen().await, Fake::usual().listen().await);
    let wrong = McpServer::url("fake", &format!("{url}/mcp")).header("X-Key", "a-wrong-token");
    let refusal = wrong.connect().await.unwrap_err().to_string();
    assert!(refusal.contains("401") && !refusal.contains("a-wrong-token"), "{refusal}");

    let refusal = fake::at(&format!("{url}/moved?{other}/mcp")).connect().await.unwrap_err();
    assert!(refusal.reason.contains("307"), "{refusal}");
    let tools = connect(fake::at(&format!("{url}/moved?/mcp?key=in-the-url"))).await;

    listener.abort();
    listener.await.unwrap_err();
    let unsent = call(&tools, "fake__reply", json!({})).await;
    assert_says(&unsent, true, "Not run: the MCP server `fake` failed: it can't be reached");
    assert!(!unsent.to_text().contains("in-the-url"));
}

#[tokio::test]
async fn hints_count_only_when_trusted() {
    let tool = |name, hints| json!({"name": name, "inputSchema": {"type": "object"}, "annotations": hints});
    let listing = json!([
        tool("look", json!({"readOnlyHint": true, "openWorldHint": false})),
        tool("fetch", json!({"readOnlyHint": true})),
        tool("add", json!({"destructiveHint": false, "openWorldHint": false})),
        tool("silent", json!({})),
    ]);
    let server = Fake::with(listing).over_http().await;
    let allowed = server.clone().connect().await.unwrap();
    let allowed = Tools::new().tool(allowed.define(|_, it| it.approval(Approval::Allow))).unwrap();
    let (doubted, trusted) =
        (connect(server.clone()).await, connect(server.clone().trust_hints(true)).await);

    let (asks, runs_untrusted, runs) = ((true, false), (false, true), (false, false));
    for (name, as_hinted) in
        [("look", runs), ("fetch", runs_untrusted), ("add", runs), ("silent", asks)]
    {
        for (tools, expected) in
            [(&doubted, asks), (&allowed, runs_untrusted), (&trusted, as_hinted)]
        {
            let output = tools.call(Call::new(&format!("fake__{name}"), json!({}))).await;
            let asked = output.to_text().contains("needs approval");
            assert_eq!((asked, output.is_untrusted()), expected, "{name}");
        }
    }

    // What one call to the open world brings in could leave through the next.
    let script = Script::parse("[[reply]]\ncalls = [{ name = 'fake__fetch' }]\nforever = true");
    let mock = Mock::builder().script(script.unwrap()).start().await.unwrap();
    let client = Client::builder().api_key("test").base_url(mock.url()).build().unwrap();
    let mcp = server.trust_hints(true).connect().await.unwrap();
    let agent = Agent::builder(client, "claude-opus-5-5").tool(mcp).build().unwrap();
    let error = agent.run("Fetch it.").await.unwrap_err();
    let Cause::Paused(calls) = error.cause() else { panic!("{error}") };
    assert_eq!(calls[0].why, Why::OutboundAfterUntrusted);
}
