//! What stands between the toolset and a real browser.

use std::net::SocketAddr;
use std::path::PathBuf;

use arnese::{BoxFuture, Output};

use super::{Action, Size, State};
use crate::toolset::Result;

/// One run's browser. The toolset checks each input before, and builds `browser_state` after.
///
/// A timeout or a cancel drops a method's future, and the driver may then be called again.
pub trait Driver: Send + 'static {
    /// Does `action` in `tab`, or else in the active tab, and gives its text or image. For the
    /// four tab members only success matters: their result is the state alone.
    fn perform(&mut self, action: Action, tab: Option<String>) -> BoxFuture<'_, Result<Output>>;

    /// The open tabs, and what has happened since it was last asked. An error means that the
    /// browser is lost, and another driver is started for the next call.
    fn state(&mut self) -> BoxFuture<'_, Result<State>>;

    /// Called when the run ends.
    fn close(self: Box<Self>) -> BoxFuture<'static, ()> {
        Box::pin(async {})
    }
}

/// What a driver starts with.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Setup {
    /// A SOCKS5 proxy that enforces the allowed hosts. **Send all of the browser's traffic through
    /// it**, loopback included: the toolset itself checks only the URLs given to `navigate`.
    pub proxy: SocketAddr,
    /// The size of pages, and of their screenshots.
    pub viewport: Size,
    /// The folder for downloads. It exists.
    pub downloads: PathBuf,
    /// Whether `read_console` may be called.
    pub reads_console: bool,
    /// Whether the conversation has had another browser. If so, give tabs other ids than that one
    /// did, so that a call which was meant for one of them fails.
    pub is_replacement: bool,
    /// The lowest `N` for a `ref_N`. The model knows lower ones from an earlier browser.
    pub first_ref: u64,
}
