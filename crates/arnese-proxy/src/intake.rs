//! Reading a client's request body, within the bounds on size and time.

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use http::StatusCode;
use http_body_util::BodyExt;
use hyper::body::{Body, Frame, Incoming, SizeHint};
use tokio::time::{Instant, Sleep};

use crate::budget::Lease;

/// The slowest upload that is let run: a kilobyte a second.
const TIME_PER_BYTE: Duration = Duration::from_millis(1);
/// How much room is made on the word of a `content-length` alone. Once that is full, it is believed.
const MAX_RESERVED: usize = 4 * 1024 * 1024;

/// Why a body was not read.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Unread {
    #[error("the request is over the limit of {0} bytes")]
    TooLarge(usize),
    #[error("the request's body came too slowly")]
    TooSlow,
    #[error("too many request bytes are in flight; try again")]
    Busy,
    #[error("the request's body broke off")]
    Broken(#[from] hyper::Error),
}

/// A body that fails if its sender stalls or trickles.
pub(crate) struct Paced {
    body: Incoming,
    timeout: Duration,
    /// How much longer the sender may keep us waiting. Bytes earn it back, up to `timeout`.
    patience: Duration,
    waiting: Option<Pin<Box<Sleep>>>,
}

impl Unread {
    pub(crate) fn status(&self) -> StatusCode {
        match self {
            Self::TooLarge(_) => StatusCode::PAYLOAD_TOO_LARGE,
            Self::TooSlow => StatusCode::REQUEST_TIMEOUT,
            Self::Busy => StatusCode::from_u16(529).unwrap_or(StatusCode::SERVICE_UNAVAILABLE),
            Self::Broken(_) => StatusCode::BAD_REQUEST,
        }
    }
}

impl Paced {
    pub(crate) fn new(body: Incoming, timeout: Duration) -> Self {
        Self { body, timeout, patience: timeout, waiting: None }
    }

    /// The whole body, charged to `lease`.
    pub(crate) async fn read(mut self, limit: usize, lease: &mut Lease) -> Result<Bytes, Unread> {
        let declared = usize::try_from(self.size_hint().lower()).unwrap_or(usize::MAX);
        if declared > limit {
            return Err(Unread::TooLarge(limit));
        }
        let mut whole = Some(Vec::with_capacity(declared.min(MAX_RESERVED)));
        let mut length = 0;
        while let Some(frame) = self.frame().await {
            let Ok(data) = frame?.into_data() else { continue };
            length += data.len();
            if length > limit {
                return Err(Unread::TooLarge(limit));
            }
            // With no room the rest is read and dropped: a client that is still writing would see
            // a reset in place of the answer.
            whole.take_if(|_| !lease.grow(data.len()));
            if let Some(whole) = &mut whole {
                if length > whole.capacity() {
                    whole.reserve(declared.saturating_sub(whole.len()));
                }
                whole.extend_from_slice(&data);
            }
        }
        whole.map(Bytes::from).ok_or(Unread::Busy)
    }
}

impl Body for Paced {
    type Data = Bytes;
    type Error = Unread;

    fn poll_frame(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Unread>>> {
        let Self { body, timeout, patience, waiting } = self.get_mut();
        let Poll::Ready(frame) = Pin::new(body).poll_frame(cx)? else {
            let wait = waiting.get_or_insert_with(|| Box::pin(tokio::time::sleep(*patience)));
            ready!(wait.as_mut().poll(cx));
            return Poll::Ready(Some(Err(Unread::TooSlow)));
        };
        if let Some(wait) = waiting.take() {
            *patience = wait.deadline().saturating_duration_since(Instant::now());
        }
        let length = frame.as_ref().and_then(Frame::data_ref).map_or(0, Bytes::len);
        let earned = TIME_PER_BYTE * u32::try_from(length).unwrap_or(u32::MAX);
        *patience = patience.saturating_add(earned).min(*timeout);
        Poll::Ready(frame.map(Ok))
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
