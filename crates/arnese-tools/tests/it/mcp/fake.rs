//! A small MCP server that shares no code with the client, on either transport.

use std::io::{BufRead, Write};
use std::sync::{Arc, Mutex};

use arnese_tools::McpServer;
use axum::Router;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Redirect};
use axum::routing::post;
use serde_json::{Value, json};
use tokio::task::JoinHandle;

pub(super) const TOKEN: &str = "a-secret-token";
const PAGE: usize = 2;

#[derive(Default)]
pub(super) struct Fake {
    tools: Vec<Value>,
    /// It knows only the protocol that has no `initialize`.
    is_modern: bool,
    cancelled: usize,
}

impl Fake {
    pub(super) fn with(tools: Value) -> Self {
        Self { tools: serde_json::from_value(tools).unwrap(), ..Self::default() }
    }

    pub(super) fn usual() -> Self {
        let names = ["reply", "hang", "die", "cancelled", "refuse"];
        Self::with(
            names.map(|name| json!({"name": name, "inputSchema": {"type": "object"}})).into(),
        )
    }

    pub(super) fn modern(self) -> Self {
        Self { is_modern: true, ..self }
    }

    /// Serves `/mcp` to those who hold the token, until the task is aborted.
    pub(super) async fn listen(self) -> (String, JoinHandle<()>) {
        let fake = Arc::new(Mutex::new(self));
        let serve = async move |headers: HeaderMap, body: String| {
            if headers.get("authorization").is_none_or(|it| *it != format!("Bearer {TOKEN}")) {
                return (StatusCode::UNAUTHORIZED, format!("no entry for {headers:?}"))
                    .into_response();
            }
            let request: Value = serde_json::from_str(&body).unwrap();
            let answer = fake.lock().unwrap().answer(&request);
            // No connection outlasts its request, so that none outlasts the listener.
            let headers = [("content-type", "application/json"), ("connection", "close")];
            match answer {
                Some(answer) => (headers, answer.to_string()).into_response(),
                None if request["id"].is_null() => (StatusCode::ACCEPTED, headers).into_response(),
                None => std::future::pending().await,
            }
        };
        let moved = async |uri: axum::http::Uri| Redirect::temporary(uri.query().unwrap());
        let routes = Router::new().route("/mcp", post(serve)).route("/moved", post(moved));
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        (url, tokio::spawn(async { axum::serve(listener, routes).await.unwrap() }))
    }

    pub(super) async fn over_http(self) -> McpServer {
        at(&format!("{}/mcp", self.listen().await.0))
    }

    fn answer(&mut self, request: &Value) -> Option<Value> {
        let parameters = &request["params"];
        let text = |text: String| json!({"content": [{"type": "text", "text": text}]});
        let error = |code: i32, message: &str| {
            Some(
                json!({"jsonrpc": "2.0", "id": request["id"], "error": {"code": code, "message": message}}),
            )
        };
        let mut result = match (request["method"].as_str()?, parameters["name"].as_str()) {
            ("initialize", _) if !self.is_modern => json!({
                "protocolVersion": "2025-06-18",
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "fake", "version": "1"},
            }),
            ("server/discover", _) if self.is_modern => json!({
                "supportedVersions": ["2026-07-28"],
                "capabilities": {"tools": {}},
                "ttlMs": 0,
                "cacheScope": "private",
            }),
            ("tools/list", _) => {
                let start = parameters["cursor"].as_str().map_or(0, |it| it.parse().unwrap());
                let page: Vec<_> = self.tools.iter().skip(start).take(PAGE).collect();
                let next = (start + PAGE < self.tools.len()).then(|| (start + PAGE).to_string());
                json!({"tools": page, "nextCursor": next})
            }
            ("tools/call", Some("reply")) => parameters["arguments"].clone(),
            ("tools/call", Some("hang")) => return None,
            ("tools/call", Some("refuse")) => return error(-32602, "No such repository"),
            ("tools/call", Some("cancelled")) => text(format!("{} cancelled", self.cancelled)),
            ("tools/call", Some("die")) => {
                eprintln!("Out of memory, with the key {TOKEN}");
                std::process::exit(7)
            }
            ("tools/call", Some(name)) => text(format!("{name} {}", parameters["arguments"])),
            ("notifications/cancelled", _) => {
                self.cancelled += 1;
                return None;
            }
            _ => return request.get("id").and(error(-32601, "Method not found")),
        };
        if self.is_modern {
            result["resultType"] = "complete".into();
        }
        Some(json!({"jsonrpc": "2.0", "id": request["id"], "result": result}))
    }
}

pub(super) fn at(url: &str) -> McpServer {
    McpServer::url("fake", url).header("Authorization", &format!("Bearer {TOKEN}"))
}

/// This test binary, as the usual server.
pub(super) fn over_stdio() -> McpServer {
    McpServer::program("fake", std::env::current_exe().unwrap())
        .args(["--exact", "mcp::fake::serve", "--ignored", "--nocapture"])
        .env("FAKE_KEY", TOKEN)
}

#[test]
#[ignore = "not a test, but the server that tests start"]
fn serve() {
    if std::env::var_os("FAKE_KEY").is_none() {
        return;
    }
    let (mut fake, mut out) = (Fake::usual(), std::io::stdout());
    // More than a pipe holds.
    eprintln!("{}", "a log line\n".repeat(20_000));
    for line in std::io::stdin().lock().lines() {
        if let Some(answer) = fake.answer(&serde_json::from_str(&line.unwrap()).unwrap()) {
            out.write_all(b"\nnoise \xff\n{\"level\": \"info\"}\n").unwrap();
            writeln!(out, "{answer}\r").unwrap();
        }
    }
}
