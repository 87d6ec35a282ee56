//! The tools of an MCP server, and the search over them.

use std::io::{BufRead, Write};
use std::path::Path;

use anyhow::Result;
use arnese::{Call, Tool, Tools};
use arnese_tools::{Mcp, McpServer, ToolSearch};
use serde_json::{Value, json};

use crate::{Table, median, odd_text, time};

const COUNTS: [usize; 3] = [10, 300, 3000];
const KILOBYTES: [usize; 3] = [1, 1000, 10_000];

pub async fn rows(table: &Table) -> Result<()> {
    let add = async |size| Ok::<_, anyhow::Error>(Tools::new().tool(connect(size).await?)?);
    let list = async |size, _: &Path| median(async || add(size).await.map(drop)).await;
    table.row("MCP: start, list and add, tools", COUNTS, list).await?;
    let call = |input| Call::new("shop__get_item_9", input);
    let among = async |size, _: &Path| time(&add(size).await?, call(json!({})), "end").await;
    table.row("MCP: a call, tools", COUNTS, among).await?;
    let input = async |size, _: &Path| {
        time(&add(10).await?, call(json!({"note": odd_text(size)})), "end").await
    };
    table.row("MCP: input, KB", KILOBYTES, input).await?;
    for (name, key) in [("MCP: text result, KB", "text"), ("MCP: structured result, KB", "rows")] {
        let output =
            async |size, _: &Path| time(&add(10).await?, call(json!({key: size})), "end").await;
        table.row(name, KILOBYTES, output).await?;
    }

    let search = async |size, _: &Path| {
        let definitions = connect(size).await?.definitions().into_iter();
        let definitions: Vec<_> = definitions.map(|definition| definition.deferred(true)).collect();
        let call = Call::new("search_tools", json!({"query": "get the item 7"}));
        median(async || {
            let tools = Tools::new().tool(ToolSearch::new(definitions.clone()))?;
            crate::check(&tools, &call, "get_item_7").await.map(drop)
        })
        .await
    };
    table.row("Tool search: index and find, tools", COUNTS, search).await
}

async fn connect(tools: usize) -> Result<Mcp> {
    let server = McpServer::program("shop", std::env::current_exe()?);
    Ok(server.args(["--serve", &tools.to_string()]).connect().await?)
}

/// A server on standard input and output. It makes each result once, so that it costs little.
pub fn serve(tools: usize) -> Result<()> {
    let (mut out, mut last) = (std::io::stdout().lock(), (Value::Null, String::new()));
    for line in std::io::stdin().lock().lines() {
        let request: Value = serde_json::from_str(&line?)?;
        let arguments = &request["params"]["arguments"];
        let asked = json!([request["method"], arguments["text"], arguments["rows"]]);
        if request["id"].is_null() {
            continue;
        } else if asked != last.0 {
            last = (asked, result(&request, tools).to_string());
        }
        writeln!(out, r#"{{"jsonrpc":"2.0","id":{},"result":{}}}"#, request["id"], last.1)?;
    }
    Ok(())
}

fn result(request: &Value, tools: usize) -> Value {
    let size = |key: &str| request["params"]["arguments"][key].as_u64().map(|size| size as usize);
    let content = |text: String| json!([{"type": "text", "text": text}]);
    match (request["method"].as_str(), size("rows")) {
        (Some("initialize"), _) => json!({
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "shop", "version": "1"},
        }),
        (Some("tools/list"), _) => json!({"tools": (0..tools).map(tool).collect::<Value>()}),
        (_, Some(kilobytes)) => {
            let row = |n| json!({"id": n, "name": format!("già {n}"), "tags": ["a", "end"]});
            let rows = json!({"rows": (0..kilobytes * 10).map(row).collect::<Value>()});
            json!({"content": content(rows.to_string()), "structuredContent": rows})
        }
        _ => json!({"content": content(odd_text(size("text").unwrap_or(0)) + "end")}),
    }
}

fn tool(n: usize) -> Value {
    let count = json!({"type": "integer", "minimum": 0, "description": "How many to give back."});
    json!({
        "name": format!("get_item_{n}"),
        "description": format!("Get the item {n} of the catalogue, with its price and its reviews."),
        "inputSchema": {
            "$schema": "http://json-schema.org/draft-07/schema#",
            "type": "object",
            "properties": {"note": {"type": "string"}, "text": count, "rows": count,
                "order": {"enum": ["newest", "cheapest"]}},
            "additionalProperties": false,
        },
    })
}
