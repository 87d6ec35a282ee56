//! The MCP client, against a server written here from the protocol, and against real ones.

mod adapting;
mod calling;
mod fake;
mod npm;

use arnese::{Call, Output, Tool, Tools};
use arnese_check::{Options, check};
use arnese_tools::{Mcp, McpServer};
use serde_json::{Value, json};

async fn connect(server: McpServer) -> Tools {
    Tools::new().tool(server.connect().await.unwrap()).unwrap()
}

async fn call(tools: &Tools, name: &str, input: Value) -> Output {
    tools.call(Call::new(name, input).approved()).await
}

#[track_caller]
fn assert_says(output: &Output, is_error: bool, words: &str) {
    assert!(output.is_error() == is_error && output.to_text().contains(words), "{output:?}");
}

/// No tool is left out, and the checker finds no error in their definitions.
#[track_caller]
fn assert_all_pass(mcp: &Mcp) {
    assert_eq!(mcp.left_out(), []);
    let definitions = mcp.definitions();
    let entries = json!(definitions.iter().map(|it| it.json()).collect::<Vec<_>>());
    let errors = check(&entries.to_string().parse().unwrap(), &Options::errors_only());
    assert!(errors.is_empty(), "{errors:?}");
}
