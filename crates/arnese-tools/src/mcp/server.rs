//! Where a server is, and how far it is trusted.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::{Mcp, McpError, Session, adapt};

/// Long enough for `npx` or `uvx` to fetch a package.
const START_TIMEOUT: Duration = Duration::from_secs(60);
/// A shorter value is no secret, and hiding it would garble messages.
const SHORTEST_SECRET: usize = 8;

/// A Model Context Protocol server to connect to.
///
/// What a server says of its tools is only a claim. So each asks for approval, and counts as
/// untrusted and outbound, until you [trust the hints](Self::trust_hints) or
/// [allow it](Mcp::define).
#[derive(Clone)]
#[must_use]
pub struct McpServer {
    pub(super) name: String,
    pub(super) place: Place,
    pub(super) arguments: Vec<OsString>,
    pub(super) variables: Vec<(OsString, OsString)>,
    pub(super) directory: Option<PathBuf>,
    pub(super) headers: Vec<(String, String)>,
    pub(super) start_timeout: Duration,
    trusts_hints: bool,
}

#[derive(Clone)]
pub(super) enum Place {
    Program(PathBuf),
    Url(String),
}

impl McpServer {
    /// A program that speaks on its standard input and output. Of our environment it gets only
    /// ordinary variables such as `PATH` and `HOME`; give it others with [`env`](Self::env). It is
    /// killed when the [`Mcp`] is dropped or this process ends.
    pub fn program(name: &str, program: impl AsRef<Path>) -> Self {
        Self::at(name, Place::Program(program.as_ref().into()))
    }

    /// A server that speaks streamable HTTP.
    pub fn url(name: &str, url: &str) -> Self {
        Self::at(name, Place::Url(url.trim().to_owned()))
    }

    /// Adds to a program's arguments.
    pub fn args(mut self, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.arguments.extend(arguments.into_iter().map(Into::into));
        self
    }

    /// Sets a variable in a program's environment.
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    /// Sets the folder that a program runs in.
    pub fn current_dir(self, directory: impl AsRef<Path>) -> Self {
        Self { directory: Some(directory.as_ref().into()), ..self }
    }

    /// Adds a header to each request to a URL.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.trim().to_owned()));
        self
    }

    /// Sets how long it may take to start, and to list its tools. The default is a minute.
    pub fn start_timeout(self, start_timeout: Duration) -> Self {
        Self { start_timeout, ..self }
    }

    /// Sets whether each tool's policy follows the server's hints. A tool then asks only if it may
    /// destroy something, and is untrusted and outbound only if it may reach the open world.
    pub fn trust_hints(self, trusts_hints: bool) -> Self {
        Self { trusts_hints, ..self }
    }

    /// Starts or reaches the server, and lists its tools.
    pub async fn connect(self) -> Result<Mcp, McpError> {
        let session = Session::open(&self).await?;
        let listed = session.list(&self).await?;
        let (tools, left_out) = adapt::all(&self.name, listed, self.trusts_hints);
        let (session, positions) = (Arc::new(session).into(), HashMap::new());
        Ok(Mcp { server: self, session, tools, positions, left_out }.indexed())
    }

    /// A failure. Its words may reach the model and the journal, so what we passed on is hidden.
    pub(super) fn failure(&self, mut reason: String) -> McpError {
        let tokens = self.headers.iter().map(|(name, value)| {
            (name.as_str(), value.split_once(' ').map_or(value.as_str(), |(_scheme, token)| token))
        });
        let variables =
            self.variables.iter().filter_map(|(name, value)| name.to_str().zip(value.to_str()));
        for (name, secret) in tokens.chain(variables) {
            if secret.len() >= SHORTEST_SECRET {
                reason = reason.replace(secret, &format!("[{name}]"));
            }
        }
        McpError { server: self.name.clone(), reason }
    }

    fn at(name: &str, place: Place) -> Self {
        Self {
            name: name.to_owned(),
            place,
            arguments: Vec::new(),
            variables: Vec::new(),
            directory: None,
            headers: Vec::new(),
            start_timeout: START_TIMEOUT,
            trusts_hints: false,
        }
    }
}

/// Every other field may hold a secret.
impl fmt::Debug for McpServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("McpServer").field("name", &self.name).finish_non_exhaustive()
    }
}
