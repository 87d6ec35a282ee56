//! A loopback server that keeps what `arnese run` sends to it.

use std::path::Path;
use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use tokio::process::Command;

pub(crate) struct Receiver {
    pub url: String,
    received: Arc<Mutex<Vec<(Parts, Bytes)>>>,
}

impl Receiver {
    /// Answers every request with this status and JSON.
    pub(crate) async fn start(status: StatusCode, json: &'static str) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let received = Arc::<Mutex<Vec<_>>>::default();
        let kept = received.clone();
        let app = axum::Router::new().fallback(async move |head: Parts, body: Bytes| {
            kept.lock().unwrap().push((head, body));
            (status, [(header::CONTENT_TYPE, "application/json")], json)
        });
        tokio::spawn(axum::serve(listener, app).into_future());
        Self { url, received }
    }

    pub(crate) fn take(&self) -> Vec<(Parts, Bytes)> {
        std::mem::take(&mut self.received.lock().unwrap())
    }
}

pub(crate) struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

/// Runs `arnese run` on `config` in `folder`, with no environment but `variables`.
pub(crate) async fn run(
    folder: &Path,
    config: &str,
    arguments: &[&str],
    variables: &[(&str, &str)],
) -> Ran {
    std::fs::write(folder.join("agent.toml"), config).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_arnese"));
    command.current_dir(folder).env_clear().env("HOME", folder).env("PATH", "/usr/bin:/bin");
    command.args(["run", "--no-journal", "--config", "agent.toml"]).args(arguments);
    command.envs(variables.iter().copied()).stdin(std::process::Stdio::null());
    let output = command.output().await.unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    let status = output.status.code().unwrap();
    Ran { status, stdout: text(output.stdout), stderr: text(output.stderr) }
}
