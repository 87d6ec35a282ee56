//! Connections to the upstream.
//!
//! A connection is driven by the request that uses it, not by a task of its own. So events that
//! arrive together leave in one write, and dropping a request closes its connection.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::{Either, Full};
use hyper::body::{Body, Frame, Incoming, SizeHint};
use hyper::client::conn::http1::{self, SendRequest};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::connect::HttpConnector;
use tower_service::Service;

use crate::intake::Paced;
use crate::{Failure, Upstream, lock, unable};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const KEEP_ALIVE_PROBE: Duration = Duration::from_secs(60);
const MAX_IDLE: usize = 256;
pub(crate) const IDLE_TIMEOUT: Duration = Duration::from_secs(30);

/// A request body: held whole, or passed on as it comes.
pub(crate) type Outgoing = Either<Full<Bytes>, Paced>;

pub(crate) struct Pool {
    upstream: Upstream,
    tcp: HttpConnector,
    tls: Option<HttpsConnector<HttpConnector>>,
    /// Oldest first.
    idle: Mutex<VecDeque<(Instant, Link)>>,
}

struct Link {
    sender: SendRequest<Outgoing>,
    /// Does the reading and writing, until the connection ends.
    driver: Option<Pin<Box<dyn Future<Output = hyper::Result<()>> + Send>>>,
}

/// A response body, which gives its connection back if it was read to its end, and else closes it.
pub(crate) struct Download {
    body: Incoming,
    link: Option<Link>,
    pool: Arc<Pool>,
}

impl Pool {
    pub(crate) fn new(upstream: Upstream) -> io::Result<Self> {
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_keepalive(Some(KEEP_ALIVE_PROBE));
        let tls = upstream.is_tls().then(|| {
            let provider = rustls::crypto::aws_lc_rs::default_provider();
            let builder =
                HttpsConnectorBuilder::new().with_provider_and_platform_verifier(provider);
            builder.map(|builder| builder.https_only().enable_http1().wrap_connector(tcp.clone()))
        });
        let tls = tls
            .transpose()
            .map_err(|error| unable("load this system's certificates", io::Error::other(error)))?;
        Ok(Self { upstream, tcp, tls, idle: Mutex::default() })
    }

    pub(crate) async fn send(
        self: &Arc<Self>,
        mut request: Request<Outgoing>,
    ) -> Result<Response<Download>, Failure> {
        loop {
            let (mut link, reused) = match self.take_idle() {
                Some(link) => (link, true),
                // Boxed, so that a handshake's state doesn't weigh on every request.
                None => (Box::pin(self.connect()).await?, false),
            };
            let mut answer = pin!(link.sender.try_send_request(request));
            let answer = poll_fn(|cx| {
                link.drive(cx);
                answer.as_mut().poll(cx)
            });
            let mut error = match answer.await {
                Ok(response) => {
                    let (link, pool) = (Some(link), self.clone());
                    return Ok(response.map(|body| Download { body, link, pool }));
                }
                Err(error) => error,
            };
            // Only a request of which nothing was written may go again.
            match error.take_message() {
                Some(unsent) if reused => request = unsent,
                _ => return Err(error.into_error().into()),
            }
        }
    }

    /// Closes the connections that have been idle for too long.
    pub(crate) fn prune(&self) {
        lock(&self.idle).retain(|(since, _)| since.elapsed() < IDLE_TIMEOUT);
    }

    async fn connect(&self) -> Result<Link, Failure> {
        let url = self.upstream.url.clone();
        let connecting = async {
            match self.tls.clone() {
                Some(mut tls) => Link::over(tls.call(url).await?).await,
                None => Link::over(self.tcp.clone().call(url).await?).await,
            }
        };
        let connected = tokio::time::timeout(CONNECT_TIMEOUT, connecting).await;
        connected.map_err(|_| "connecting timed out")?
    }

    fn take_idle(&self) -> Option<Link> {
        std::iter::from_fn(|| lock(&self.idle).pop_back()).find_map(|(_, link)| link.if_ready())
    }

    fn put_idle(&self, link: Link) {
        let mut idle = lock(&self.idle);
        if idle.len() == MAX_IDLE {
            idle.pop_front();
        }
        idle.push_back((Instant::now(), link));
    }
}

impl Link {
    async fn over(
        socket: impl hyper::rt::Read + hyper::rt::Write + Unpin + Send + 'static,
    ) -> Result<Self, Failure> {
        let (sender, connection) = http1::handshake(socket).await?;
        Ok(Self { sender, driver: Some(Box::pin(connection)) })
    }

    fn drive(&mut self, cx: &mut Context<'_>) {
        // A failure reaches the request or its body, which report it.
        self.driver.take_if(|driver| driver.as_mut().poll(cx).is_ready());
    }

    /// This link, if it is still open and can take another request.
    fn if_ready(mut self) -> Option<Self> {
        self.drive(&mut Context::from_waker(Waker::noop()));
        self.sender.is_ready().then_some(self)
    }
}

impl Body for Download {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        if let Some(link) = &mut self.link {
            link.drive(cx);
        }
        Pin::new(&mut self.body).poll_frame(cx)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

impl Drop for Download {
    fn drop(&mut self) {
        if let Some(link) = self.link.take().and_then(Link::if_ready) {
            self.pool.put_idle(link);
        }
    }
}
