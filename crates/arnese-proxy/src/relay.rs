//! A response body on its way to the client.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::{Body, Frame, SizeHint};

use crate::metrics::Reporter;
use crate::pool::Download;
use crate::record::Tap;

#[derive(Default)]
pub(crate) struct Relay {
    /// What goes first: the proxy's own answer, or what was read to be looked at.
    ahead: Bytes,
    rest: Option<(Download, Arc<Reporter>)>,
    /// How the upstream's body broke, to be passed on after all that came before it.
    broken: Option<hyper::Error>,
    flushed: bool,
    pub tap: Option<Tap>,
}

impl Relay {
    pub(crate) fn whole(body: impl Into<Bytes>) -> Self {
        Self { ahead: body.into(), ..Self::default() }
    }

    pub(crate) fn of(download: Download, reporter: Arc<Reporter>) -> Self {
        Self { rest: Some((download, reporter)), ..Self::default() }
    }

    /// Reads the body until it ends or passes `limit`. The client still gets all of it.
    pub(crate) async fn peek(&mut self, limit: usize) -> Bytes {
        let mut read = Vec::new();
        while read.len() <= limit
            && let Some((download, _)) = &mut self.rest
        {
            match download.frame().await {
                Some(Ok(frame)) => read.extend(frame.into_data().unwrap_or_default()),
                Some(Err(error)) => self.break_off(error),
                None => self.rest = None,
            }
        }
        self.ahead = read.into();
        self.ahead.clone()
    }

    fn break_off(&mut self, error: hyper::Error) {
        if let Some((_, reporter)) = self.rest.take() {
            reporter.fail("the upstream's reply broke off", &error);
        }
        self.broken = Some(error);
    }

    fn poll_next(&mut self, cx: &mut Context<'_>) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        if !self.ahead.is_empty() {
            return Poll::Ready(Some(Ok(Frame::data(std::mem::take(&mut self.ahead)))));
        }
        if let Some((download, _)) = &mut self.rest {
            match ready!(Pin::new(download).poll_frame(cx)) {
                Some(Err(error)) => self.break_off(error),
                frame => return Poll::Ready(frame),
            }
        }
        // An error closes the connection at once, so first give the server a turn to flush.
        if self.broken.is_some() && !std::mem::replace(&mut self.flushed, true) {
            cx.waker().wake_by_ref();
            return Poll::Pending;
        }
        Poll::Ready(self.broken.take().map(Err))
    }
}

impl Body for Relay {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        let frame = ready!(self.poll_next(cx)?);
        if let (Some(tap), Some(data)) = (&mut self.tap, frame.as_ref().and_then(Frame::data_ref)) {
            tap.copy(data);
        }
        Poll::Ready(frame.map(Ok))
    }

    fn is_end_stream(&self) -> bool {
        self.size_hint().exact() == Some(0)
    }

    fn size_hint(&self) -> SizeHint {
        let rest = match &self.rest {
            Some((download, _)) => download.size_hint().exact(),
            None => self.broken.is_none().then_some(0),
        };
        rest.map_or_else(SizeHint::new, |rest| SizeHint::with_exact(rest + self.ahead.len() as u64))
    }
}
