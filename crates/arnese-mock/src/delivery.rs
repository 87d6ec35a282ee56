//! An answer as it goes out: bytes, waits, and perhaps a bad end.

use std::io;
use std::time::Duration;

use arnese_wire::{ApiError, Reply};
use bytes::Bytes;
use futures_util::stream;
use http::{HeaderName, HeaderValue, StatusCode};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::Frame;
use tokio::time::sleep;

use crate::Step;
use crate::events::{self, Events, Frames, PING};
use crate::script::Break;

pub(crate) type Response = http::Response<UnsyncBoxBody<Bytes, io::Error>>;

pub(crate) const JSON: &str = "application/json";
pub(crate) const EVENT_STREAM: &str = "text/event-stream; charset=utf-8";
const DELTA_BYTES: usize = 32;

pub(crate) struct Delivery {
    pub(crate) status: u16,
    pub(crate) headers: Vec<(String, String)>,
    /// The wait before the status.
    delay: Duration,
    /// Each piece of the body, and the wait before it.
    pieces: Vec<(Duration, Vec<u8>)>,
    end: End,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum End {
    Clean,
    Cut,
    Stall,
    Pings(Duration),
}

/// How a reply breaks, and after how many whole blocks.
pub(crate) type Breaking<'a> = Option<(&'a Break, Option<usize>)>;

impl Delivery {
    pub(crate) fn whole(status: u16, content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self {
            status,
            headers: vec![("content-type".into(), content_type.into())],
            delay: Duration::ZERO,
            pieces: vec![(Duration::ZERO, body.into())],
            end: End::Clean,
        }
    }

    pub(crate) fn error(status: u16, mut error: ApiError, request_id: &str) -> Self {
        error.request_id = Some(request_id.into());
        Self::whole(status, JSON, error.to_json())
    }

    pub(crate) fn silence() -> Self {
        Self { delay: Duration::MAX, ..Self::whole(200, JSON, "") }
    }

    pub(crate) fn plain(reply: &Reply, step: &Step, breaking: Breaking<'_>) -> Self {
        let body = reply.json().as_bytes();
        let (sent, end) = match breaking {
            None => (body.len(), End::Clean),
            Some((Break::End | Break::Error(_), _)) => (body.len() / 2, End::Clean),
            Some((Break::Cut, _)) => (body.len() / 2, End::Cut),
            Some((Break::Stall { .. }, _)) => (body.len() / 2, End::Stall),
        };
        let delay =
            step.waits.iter().map(|(_, time)| *time).fold(Duration::ZERO, Duration::saturating_add);
        Self { delay, end, ..Self::whole(200, JSON, &body[..sent]) }
    }

    pub(crate) fn streamed(reply: &Reply, step: &Step, breaking: Breaking<'_>) -> Self {
        let Events { opening, mut blocks, mut closing } =
            Events::of(reply, step.delta_bytes.unwrap_or(DELTA_BYTES));
        let mut end = End::Clean;
        if let Some((how, after_blocks)) = breaking {
            let whole = after_blocks.unwrap_or(blocks.len().saturating_sub(1));
            blocks.truncate(whole.saturating_add(1));
            if let Some(broken) = blocks.get_mut(whole) {
                broken.keep_first_half();
            }
            closing = Frames::default();
            match how {
                Break::Error(error) => {
                    closing = Frames::of([events::frame("error", &error.to_json())])
                }
                Break::End => {}
                Break::Cut => end = End::Cut,
                Break::Stall { ping } => end = ping.map_or(End::Stall, End::Pings),
            }
        }
        let mut delivery = Self { end, ..Self::whole(200, EVENT_STREAM, opening) };
        for (index, frames) in blocks.iter().chain([&closing]).enumerate() {
            for (_, time) in step.waits.iter().filter(|(after, _)| *after == index) {
                delivery.push(*time, "");
            }
            for frame in frames.iter() {
                delivery.push(step.pace, frame);
            }
        }
        delivery
    }

    fn push(&mut self, wait: Duration, text: &str) {
        match self.pieces.last_mut() {
            Some((_, last)) if wait.is_zero() => last.extend(text.as_bytes()),
            _ => self.pieces.push((wait, text.into())),
        }
    }

    pub(crate) async fn into_response(mut self) -> Response {
        wait(self.delay).await;
        let is_stream = self.headers.iter().any(|(_, value)| value == EVENT_STREAM);
        let body = if self.end == End::Clean && !is_stream {
            let (_, body) = self.pieces.pop().unwrap_or_default();
            Full::from(body).map_err(|never| match never {}).boxed_unsync()
        } else {
            let frames = stream::unfold(self.pieces.into_iter(), move |mut pieces| async move {
                let next = next_piece(pieces.next(), self.end).await?;
                Some((next.map(Frame::data), pieces))
            });
            StreamBody::new(frames).boxed_unsync()
        };
        let mut response = Response::new(body);
        *response.status_mut() =
            StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        for (name, value) in self.headers {
            if let (Ok(name), Ok(value)) =
                (HeaderName::try_from(name), HeaderValue::try_from(value))
            {
                response.headers_mut().insert(name, value);
            }
        }
        response
    }
}

async fn next_piece(piece: Option<(Duration, Vec<u8>)>, end: End) -> Option<io::Result<Bytes>> {
    let (time, bytes) = match (piece, end) {
        (Some(piece), _) => piece,
        (None, End::Clean) => return None,
        (None, End::Stall) => std::future::pending().await,
        (None, End::Pings(interval)) => (interval, PING.into()),
        (None, End::Cut) => {
            // The server writes out what it holds only when the body makes it wait.
            tokio::task::yield_now().await;
            return Some(Err(io::ErrorKind::ConnectionAborted.into()));
        }
    };
    wait(time).await;
    Some(Ok(bytes.into()))
}

async fn wait(time: Duration) {
    // Even a sleep of no time lasts until the timer's next tick.
    if !time.is_zero() {
        sleep(time).await;
    }
}
