//! Plays a script to any number of conversations. It scans requests without parsing them, to stay out of the way.

use std::convert::Infallible;
use std::sync::{Arc, mpsc};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use axum::{Router, routing};
use futures_util::{StreamExt, stream};
use memchr::memmem;
use serde_json::json;
use tokio::net::TcpSocket;
use tokio::runtime::{self, Runtime};
use tokio::time::{Instant, sleep_until};

use super::script::{CALL_ID, Turn};

pub struct Server {
    url: String,
    arrivals: mpsc::Receiver<SystemTime>,
    runtime: Runtime,
}

struct Stage {
    script: Vec<Turn>,
    /// For each turn, its results as they stand in a request.
    results_json: Vec<Vec<String>>,
    arrivals: mpsc::Sender<SystemTime>,
}

impl Server {
    pub fn start(script: Vec<Turn>) -> Result<Self> {
        let runtime =
            runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let _entered = runtime.enter();
        let socket = TcpSocket::new_v4()?;
        socket.bind(([127, 0, 0, 1], 0).into())?;
        let url = format!("http://{}", socket.local_addr()?);
        // The backlog holds all of workload (b), which connects at once.
        let listener = socket.listen(1024)?.tap_io(|connection| _ = connection.set_nodelay(true));

        let (sender, arrivals) = mpsc::channel();
        let routes = Router::new()
            .route("/v1/messages", routing::post(answer))
            .layer(DefaultBodyLimit::disable())
            .with_state(Arc::new(Stage::new(script, sender)));
        runtime.spawn(axum::serve(listener, routes).into_future());
        Ok(Self { url, arrivals, runtime })
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// Returns the time at which each request arrived, refused ones included.
    pub fn stop(self) -> Vec<SystemTime> {
        drop(self.runtime);
        self.arrivals.try_iter().collect()
    }
}

async fn answer(State(stage): State<Arc<Stage>>, request: Bytes) -> Response {
    let arrived = Instant::now();
    _ = stage.arrivals.send(SystemTime::now());
    let turn = match stage.next_turn(&request) {
        Ok(turn) => turn,
        Err(error) => {
            let error = json!({"type": "invalid_request_error", "message": error.to_string()});
            let body = json!({"type": "error", "error": error}).to_string();
            return (StatusCode::BAD_REQUEST, body).into_response();
        }
    };
    let pieces = stream::iter(turn.pieces.clone()).then(move |(due, piece)| async move {
        if !due.is_zero() {
            sleep_until(arrived + due).await;
        }
        Ok::<_, Infallible>(piece)
    });
    ([(header::CONTENT_TYPE, "text/event-stream")], Body::from_stream(pieces)).into_response()
}

impl Stage {
    fn new(script: Vec<Turn>, arrivals: mpsc::Sender<SystemTime>) -> Self {
        let quote = |turn: &Turn| turn.results.iter().map(|text| json!(text).to_string()).collect();
        Self { results_json: script.iter().map(quote).collect(), script, arrivals }
    }

    /// The reply after the last call that the request names, provided that the request holds the results it owes:
    /// all so far, or the last turn's if it continues a thread.
    fn next_turn(&self, request: &[u8]) -> Result<&Turn> {
        let Some(id) = memmem::rfind(request, CALL_ID.as_bytes()) else {
            return Ok(&self.script[0]);
        };
        let digits = request[id + CALL_ID.len()..].get(..4).context("a call id is cut")?;
        let answered: usize = str::from_utf8(digits)?.parse()?;
        let next = self.script.get(answered + 1).context("the script is over")?;

        let continues = memmem::find(request, b"\"previous_message_id\"").is_some();
        let mut rest = request;
        for turn in if continues { answered } else { 0 }..=answered {
            for result in self.results_json[turn].iter().map(String::as_bytes) {
                // A short needle and a comparison are several times faster than a long needle.
                let at = memmem::find(rest, &result[..8]).unwrap_or(rest.len());
                ensure!(
                    rest[at..].starts_with(result),
                    "a result of turn {turn} is missing or wrong"
                );
                rest = &rest[at + result.len()..];
            }
        }
        Ok(next)
    }
}

#[cfg(test)]
mod tests {
    use super::super::script::Workload;
    use super::*;

    #[test]
    fn a_request_must_hold_the_results_it_owes() {
        let stage = Stage::new(Workload::B.script(&Workload::B.job(false)), mpsc::channel().0);
        let result = |turn: usize| format!("{CALL_ID}{turn:04}1 {}", stage.results_json[turn][0]);
        let reaches_third_turn = |request: String| {
            stage
                .next_turn(request.as_bytes())
                .is_ok_and(|turn| std::ptr::eq(turn, &stage.script[2]))
        };

        assert!(reaches_third_turn(result(0) + &result(1)));
        assert!(reaches_third_turn(result(1) + "\"previous_message_id\""));
        assert!(!reaches_third_turn(result(1)), "history was dropped");
        assert!(!reaches_third_turn(result(0) + &result(1)[..4000]), "a result was cut");
    }
}
