//! The browser's only way out: a SOCKS5 proxy that holds each connection to the allowed hosts.
//!
//! Intercepting requests in the browser would miss WebSockets, workers and early connections, and
//! a name could resolve to one address for the check and to another for the request.

use std::collections::BTreeSet;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use futures_util::future::select_ok;
use tokio::io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream, lookup_host};
use tokio::task::JoinSet;
use tokio::time::sleep;
use url::Host as Name;

use super::hosts::{Hosts, parse_name};

const MAX_FAILURES: usize = 10;
/// How long an address gets before the host's next one is tried too.
const HEAD_START: Duration = Duration::from_millis(100);

const VERSION: u8 = 5;
const NO_AUTHENTICATION: u8 = 0;
const CONNECT: u8 = 1;
const GRANTED: u8 = 0;
const REFUSED: u8 = 2;

pub(super) struct Guard {
    pub address: SocketAddr,
    shared: Arc<Shared>,
    /// Dropping it ends every connection.
    _server: JoinSet<()>,
}

struct Shared {
    hosts: Hosts,
    failures: Mutex<BTreeSet<String>>,
}

impl Guard {
    pub(super) async fn start(hosts: Hosts) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let (address, mut server) = (listener.local_addr()?, JoinSet::new());
        let shared = Arc::new(Shared { hosts, failures: Mutex::default() });
        server.spawn(shared.clone().serve(listener));
        Ok(Self { address, shared, _server: server })
    }

    /// Why connections failed since it was last asked. The browser can't tell the reasons apart.
    pub(super) fn take_failures(&self) -> BTreeSet<String> {
        std::mem::take(&mut self.shared.failures.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Shared {
    async fn serve(self: Arc<Self>, listener: TcpListener) {
        let mut connections = JoinSet::new();
        loop {
            match listener.accept().await {
                Ok((browser, _)) => drop(connections.spawn(self.clone().relay(browser))),
                // Out of file descriptors, until some connection ends.
                Err(_) => sleep(HEAD_START).await,
            }
            while connections.try_join_next().is_some() {}
        }
    }

    async fn relay(self: Arc<Self>, mut browser: TcpStream) -> io::Result<()> {
        browser.set_nodelay(true)?;
        let (name, port) = read_request(&mut browser).await?;
        let reply = |status| [VERSION, status, 0, 1, 0, 0, 0, 0, 0, 0];
        match self.connect(&name, port).await {
            Ok(mut server) => {
                server.set_nodelay(true)?;
                browser.write_all(&reply(GRANTED)).await?;
                copy_bidirectional(&mut browser, &mut server).await.map(drop)
            }
            Err(failure) => {
                self.note(failure);
                browser.write_all(&reply(REFUSED)).await
            }
        }
    }

    async fn connect(&self, name: &Name, port: u16) -> Result<TcpStream, String> {
        let blocked = |why| format!("Blocked: {why}.");
        let unreachable = |error| format!("{name}:{port} can't be reached: {error}.");
        self.hosts.admit(name, port).map_err(blocked)?;
        let found = lookup_host(format!("{name}:{port}")).await.map_err(unreachable)?;

        let (mut attempts, mut refusal) = (Vec::new(), format!("{name} has no address"));
        for address in found {
            let delay = HEAD_START * attempts.len() as u32;
            match self.hosts.admit_address(name, address) {
                Ok(()) => attempts.push(Box::pin(async move {
                    if !delay.is_zero() {
                        sleep(delay).await;
                    }
                    TcpStream::connect(address).await
                })),
                Err(why) => refusal = why,
            }
        }
        if attempts.is_empty() {
            return Err(blocked(refusal));
        }
        select_ok(attempts).await.map(|(server, _)| server).map_err(unreachable)
    }

    fn note(&self, failure: String) {
        let mut failures = self.failures.lock().unwrap_or_else(PoisonError::into_inner);
        if failures.len() < MAX_FAILURES {
            failures.insert(failure);
        }
    }
}

/// The handshake of RFC 1928, up to the host and port that the browser asks for.
async fn read_request(browser: &mut TcpStream) -> io::Result<(Name, u16)> {
    let invalid = || io::Error::from(io::ErrorKind::InvalidData);
    let [VERSION] = read(browser).await? else { return Err(invalid()) };
    let _methods = read_counted(browser).await?;
    browser.write_all(&[VERSION, NO_AUTHENTICATION]).await?;

    let name = match read(browser).await? {
        [VERSION, CONNECT, _, 1] => Some(Name::Ipv4(read::<4>(browser).await?.into())),
        [VERSION, CONNECT, _, 4] => Some(Name::Ipv6(read::<16>(browser).await?.into())),
        [VERSION, CONNECT, _, 3] => {
            parse_name(&String::from_utf8_lossy(&read_counted(browser).await?))
        }
        _ => None,
    };
    Ok((name.ok_or_else(invalid)?, browser.read_u16().await?))
}

async fn read<const N: usize>(stream: &mut TcpStream) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    stream.read_exact(&mut bytes).await.map(|_| bytes)
}

async fn read_counted(stream: &mut TcpStream) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; stream.read_u8().await?.into()];
    stream.read_exact(&mut bytes).await.map(|_| bytes)
}
