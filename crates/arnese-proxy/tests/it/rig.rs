//! A proxy with its log, and an upstream that a test plays by hand, byte by byte.

use std::io::Write;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use arnese_proxy::{Proxy, ProxyBuilder};
use arnese_wire::API_VERSION;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

pub(crate) const KEY: &str = "dummy-key-for-the-proxy-tests";
pub(crate) const MODEL: &str = "claude-opus-5-6";
pub(crate) const STREAM_HEAD: &str =
    "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n";

pub(crate) struct Rig {
    pub(crate) proxy: Proxy,
    log: Arc<Mutex<String>>,
    http: reqwest::Client,
}

impl Rig {
    pub(crate) async fn to(upstream: &str) -> Self {
        Self::with(upstream, |proxy| proxy).await
    }

    pub(crate) async fn with(
        upstream: &str,
        adjust: impl FnOnce(ProxyBuilder) -> ProxyBuilder,
    ) -> Self {
        let log = Arc::new(Mutex::new(String::new()));
        let sink = log.clone();
        let proxy = adjust(Proxy::builder(upstream.parse().unwrap()))
            .on_event(move |event| *sink.lock().unwrap() += &format!("{event}\n"))
            .start();
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        Self { proxy: proxy.await.unwrap(), log, http }
    }

    pub(crate) fn log(&self) -> String {
        self.log.lock().unwrap().clone()
    }

    pub(crate) fn request(&self, path: &str, version: &str) -> reqwest::RequestBuilder {
        self.http
            .post(format!("{}{path}", self.proxy.url()))
            .header("x-api-key", KEY)
            .header("anthropic-version", version)
            .header("content-type", "application/json")
    }

    pub(crate) fn post(&self, body: impl Into<reqwest::Body>) -> reqwest::RequestBuilder {
        self.request("/v1/messages", API_VERSION).body(body)
    }

    pub(crate) async fn send(&self, body: impl ToString) -> reqwest::Response {
        self.post(body.to_string()).send().await.unwrap()
    }

    pub(crate) async fn get(&self, path: &str) -> String {
        let response = self.http.get(format!("{}{path}", self.proxy.url())).send().await.unwrap();
        response.error_for_status().unwrap().text().await.unwrap()
    }

    /// A client that has written `bytes`.
    pub(crate) async fn dial(&self, bytes: impl AsRef<[u8]>) -> Wire {
        let address = self.proxy.url().trim_start_matches("http://");
        let mut wire = Wire(BufReader::new(TcpStream::connect(address).await.unwrap()));
        wire.write(bytes).await;
        wire
    }
}

pub(crate) struct Origin {
    pub(crate) url: String,
    listener: TcpListener,
}

impl Origin {
    pub(crate) async fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        Self { url: format!("http://{}", listener.local_addr().unwrap()), listener }
    }

    pub(crate) async fn accept(&self) -> Wire {
        Wire(BufReader::new(soon(self.listener.accept()).await.unwrap().0))
    }

    /// Takes one request on a new connection, answers it, and returns its head and body.
    pub(crate) async fn answer(&self, response: impl AsRef<[u8]>) -> (String, Vec<u8>) {
        let mut wire = self.accept().await;
        let request = wire.message().await;
        wire.write(response).await;
        request
    }
}

/// One end of a connection.
pub(crate) struct Wire(BufReader<TcpStream>);

impl Wire {
    pub(crate) async fn write(&mut self, bytes: impl AsRef<[u8]>) {
        self.0.write_all(bytes.as_ref()).await.unwrap();
    }

    /// Reads whole lines, until they end with `end`.
    pub(crate) async fn until(&mut self, end: &str) -> String {
        let mut text = String::new();
        while !text.ends_with(end) {
            assert_ne!(soon(self.0.read_line(&mut text)).await.unwrap(), 0, "closed after {text}");
        }
        text
    }

    /// Reads a head, and the body whose length it gives.
    pub(crate) async fn message(&mut self) -> (String, Vec<u8>) {
        let head = self.until("\r\n\r\n").await;
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
        let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
        soon(self.0.read_exact(&mut body)).await.unwrap();
        (head, body)
    }

    /// Reads until the other end closes.
    pub(crate) async fn rest(&mut self) -> String {
        let mut text = String::new();
        soon(self.0.read_to_string(&mut text)).await.unwrap();
        text
    }
}

/// Turns a hang into a failure.
pub(crate) async fn soon<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(30), future).await.unwrap()
}

/// An HTTP message: its first lines, its length and its body.
pub(crate) fn framed(head: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
    let body = body.as_ref();
    [format!("{head}\r\ncontent-length: {}\r\n\r\n", body.len()).as_bytes(), body].concat()
}

pub(crate) fn raw_post(body: impl ToString) -> Vec<u8> {
    framed("POST /v1/messages HTTP/1.1\r\nhost: proxy", body.to_string())
}

pub(crate) fn chunk(text: &str) -> String {
    format!("{:X}\r\n{text}\r\n", text.len())
}

pub(crate) fn gzip(text: impl ToString) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.to_string().as_bytes()).unwrap();
    encoder.finish().unwrap()
}

pub(crate) async fn read(response: reqwest::Response) -> Value {
    serde_json::from_slice(&response.bytes().await.unwrap()).unwrap()
}

pub(crate) fn valid() -> Value {
    json!({"model": MODEL, "max_tokens": 4096, "messages": [{"role": "user", "content": "Hello."}]})
}

/// A history whose one call has no result.
pub(crate) fn interrupted() -> Value {
    let call = json!({"type": "tool_use", "id": "toolu_1", "name": "clock", "input": {}});
    let mut request = valid();
    request["messages"] = json!([
        {"role": "user", "content": "What time is it in Timbuktu?"},
        {"role": "assistant", "content": [call]},
        {"role": "user", "content": "Never mind."},
    ]);
    request
}
