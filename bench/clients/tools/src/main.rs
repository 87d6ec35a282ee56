//! arnese's bash and editor. The arguments are described in harness/src/tools.rs.

use std::time::Instant;

use anyhow::{Result, bail, ensure};
use arnese::{Call, Tools};
use arnese_tools::{Bash, Editor, Sandbox};
use serde_json::json;

const EDITOR: &str = "str_replace_based_edit_tool";

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [workspace, operation, calls, line] = &arguments[..] else { bail!("wrong arguments") };
    let line: u64 = line.parse()?;
    let tools = match operation.as_str() {
        "echo" => Tools::new().tool(Bash::in_sandbox(workspace, Sandbox::Bubblewrap)?)?,
        _ => Tools::new().tool(Editor::new(workspace)?)?,
    };
    for index in 0..calls.parse()? {
        let (old, new) = (format!("version {index};"), format!("version {};", index + 1u64));
        let call = match operation.as_str() {
            "echo" => Call::new("bash", json!({"command": "echo version 0"})),
            "view" => Call::new(
                EDITOR,
                json!({"command": "view", "path": "file", "view_range": [line - 99, line]}),
            ),
            _ => Call::new(
                EDITOR,
                json!({"command": "str_replace", "path": "file", "old_str": old, "new_str": new}),
            ),
        };
        let started = Instant::now();
        let output = tools.call(call).await;
        println!("{}", started.elapsed().as_secs_f64());
        ensure!(!output.is_error() && output.to_text().contains("version"), "{output}");
    }
    Ok(())
}
