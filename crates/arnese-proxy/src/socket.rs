//! A client's connection, read so that a large request leaves no large buffer behind.
//!
//! hyper doubles a connection's buffer when one read fills it, and keeps it for as long as the reply
//! streams. So it gets less than that each time, from a larger read that is held only until it is
//! used up.

use std::io::{self, IoSlice};
use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};

use bytes::{Buf, BytesMut};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

const READ_BYTES: usize = 64 * 1024;
/// Just under the size at which hyper's buffer starts.
const PORTION_BYTES: usize = 8 * 1024 - 1;

pub(crate) struct Rationed {
    socket: TcpStream,
    ahead: BytesMut,
}

impl Rationed {
    pub(crate) fn new(socket: TcpStream) -> Self {
        Self { socket, ahead: BytesMut::new() }
    }
}

impl AsyncRead for Rationed {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let Self { socket, ahead } = self.get_mut();
        if ahead.is_empty() {
            ready!(socket.poll_read_ready(cx))?;
            let mut read = BytesMut::with_capacity(READ_BYTES);
            ready!(pin!(socket.read_buf(&mut read)).poll(cx))?;
            *ahead = read;
        }
        let portion = ahead.len().min(buffer.remaining()).min(PORTION_BYTES);
        buffer.put_slice(&ahead[..portion]);
        ahead.advance(portion);
        if ahead.is_empty() {
            *ahead = BytesMut::new();
        }
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Rationed {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.socket).poll_write(cx, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.socket).poll_write_vectored(cx, slices)
    }

    fn is_write_vectored(&self) -> bool {
        self.socket.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_shutdown(cx)
    }
}
