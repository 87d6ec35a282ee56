//! The HTTP server and its handle.

use std::collections::VecDeque;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{fmt, io};

use arnese_check::Options;
use arnese_wire::{ApiError, MAX_REQUEST_BYTES, Models};
use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpSocket};
use tokio::task::{JoinHandle, JoinSet};

use crate::api::Api;
use crate::delivery::Response;
use crate::recent::lock;
use crate::{Request, Script};

type Observer = Box<dyn Fn(&Request) + Send + Sync>;

/// A running mock. Dropping it closes its port and its connections.
pub struct Mock {
    url: String,
    shared: Arc<Shared>,
    server: JoinHandle<()>,
}

/// The settings of a [`Mock`] that has not started.
#[must_use]
pub struct MockBuilder {
    address: SocketAddr,
    script: Option<Script>,
    options: Options,
    keep: usize,
    observer: Option<Observer>,
}

struct Shared {
    api: Api,
    keep: usize,
    kept: Mutex<VecDeque<Request>>,
    observer: Option<Observer>,
}

impl Mock {
    /// Serves `script` on a free loopback port.
    pub async fn start(script: impl Into<Script>) -> io::Result<Self> {
        Self::builder().script(script).start().await
    }

    /// A mock with no script, on a free loopback port, that keeps its last 1,000 requests.
    pub fn builder() -> MockBuilder {
        MockBuilder {
            address: (Ipv4Addr::LOCALHOST, 0).into(),
            script: None,
            options: Options::errors_only(),
            keep: 1000,
            observer: None,
        }
    }

    /// The base URL for a client, such as `http://127.0.0.1:49152`.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The requests that it has kept, oldest first.
    pub fn requests(&self) -> Vec<Request> {
        lock(&self.shared.kept).iter().cloned().collect()
    }

    /// Why it refused any of the kept requests. Scripted faults are not refusals.
    pub fn refusals(&self) -> Vec<ApiError> {
        lock(&self.shared.kept).iter().filter_map(Request::refusal).cloned().collect()
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        self.server.abort();
    }
}

impl fmt::Debug for Mock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Mock").field(&self.url).finish()
    }
}

impl MockBuilder {
    /// Takes the replies from `script`.
    pub fn script(mut self, script: impl Into<Script>) -> Self {
        self.script = Some(script.into());
        self
    }

    /// Listens on `address`. Port 0 means any free port.
    pub fn listen(mut self, address: SocketAddr) -> Self {
        self.address = address;
        self
    }

    /// Takes the facts about models from `models`.
    pub fn models(mut self, models: Models) -> Self {
        self.options.models = models;
        self
    }

    /// Keeps only the last `count` requests, which may be none.
    pub fn keep_requests(mut self, count: usize) -> Self {
        self.keep = count;
        self
    }

    /// Calls `observer` with each request, just before its answer is sent.
    pub fn on_request(mut self, observer: impl Fn(&Request) + Send + Sync + 'static) -> Self {
        self.observer = Some(Box::new(observer));
        self
    }

    /// Opens the port and serves it on the current runtime.
    pub async fn start(self) -> io::Result<Mock> {
        let listener = bind(self.address).map_err(|error| {
            io::Error::new(error.kind(), format!("can't listen on {}: {error}", self.address))
        })?;
        let url = format!("http://{}", listener.local_addr()?);
        let shared = Arc::new(Shared {
            api: Api::new(self.script, self.options),
            keep: self.keep,
            kept: Mutex::default(),
            observer: self.observer,
        });
        Ok(Mock { url, server: tokio::spawn(serve(listener, shared.clone())), shared })
    }
}

fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    // A load test opens thousands of connections at once.
    socket.listen(4096)
}

async fn serve(listener: TcpListener, shared: Arc<Shared>) {
    // Owned here, so that aborting this task ends them all.
    let mut connections = JoinSet::new();
    loop {
        let Ok((socket, _)) = listener.accept().await else {
            // Most likely out of descriptors, until some connection ends.
            tokio::time::sleep(Duration::from_millis(50)).await;
            continue;
        };
        // Events then only arrive late, in batches.
        let _ = socket.set_nodelay(true);
        let shared = shared.clone();
        let service = service_fn(move |request| handle(shared.clone(), request));
        connections.spawn(http1::Builder::new().serve_connection(TokioIo::new(socket), service));
        while connections.try_join_next().is_some() {}
    }
}

async fn handle(shared: Arc<Shared>, request: http::Request<Incoming>) -> hyper::Result<Response> {
    let (head, body) = request.into_parts();
    let mut request = Request::new(head, read(body).await?);
    let delivery = shared.api.answer(&mut request);
    if let Some(observer) = &shared.observer {
        observer(&request);
    }
    shared.keep(request);
    Ok(delivery.into_response().await)
}

/// The whole body, or nothing if it is too large. Each piece is let go as it comes.
async fn read(mut body: Incoming) -> hyper::Result<Option<Bytes>> {
    let declared = body.size_hint().lower().min(MAX_REQUEST_BYTES as u64);
    let mut whole = Vec::with_capacity(declared as usize);
    while let Some(frame) = body.frame().await {
        let data = frame?.into_data().unwrap_or_default();
        if whole.len() + data.len() > MAX_REQUEST_BYTES {
            return Ok(None);
        }
        whole.extend_from_slice(&data);
    }
    Ok(Some(whole.into()))
}

impl Shared {
    fn keep(&self, request: Request) {
        let mut kept = lock(&self.kept);
        kept.push_back(request);
        if kept.len() > self.keep {
            kept.pop_front();
        }
    }
}
