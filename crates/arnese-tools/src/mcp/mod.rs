//! The tools of a Model Context Protocol server.

mod adapt;
mod content;
mod error;
mod http;
mod program;
mod server;
mod session;

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use arnese::{BoxFuture, Call, Definition, Output, Tool};
use tokio::sync::Mutex;

use adapt::Adapted;
pub use adapt::LeftOut;
pub use error::McpError;
pub use server::McpServer;
use session::Session;

/// The tools of one server, from [`McpServer::connect`]. Pass it to an agent as one tool.
///
/// Each is named `server__tool`, and they are sorted, so that the prompt cache stays warm. All
/// runs share the connection. A server that has ended is started again for the next call.
#[must_use]
pub struct Mcp {
    server: McpServer,
    session: Mutex<Arc<Session>>,
    tools: Vec<Adapted>,
    /// Of each tool, by the name that the model knows.
    positions: HashMap<String, usize>,
    left_out: Vec<LeftOut>,
}

impl Mcp {
    /// The server's own names for its tools.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.tools.iter().map(|tool| tool.name.as_str())
    }

    /// The tools that could not be put in a form that the API takes. Tell the user of them.
    pub fn left_out(&self) -> &[LeftOut] {
        &self.left_out
    }

    /// Keeps only the tools for whose own names `keep` holds.
    pub fn only(mut self, keep: impl Fn(&str) -> bool) -> Self {
        self.tools.retain(|tool| keep(&tool.name));
        self.left_out.retain(|tool| keep(&tool.name));
        self.indexed()
    }

    /// Changes each definition, given the server's own name for its tool: to allow it, defer it
    /// or set its timeout, for example.
    pub fn define(mut self, mut change: impl FnMut(&str, Definition) -> Definition) -> Self {
        let changed = self
            .tools
            .into_iter()
            .map(|tool| Adapted { definition: change(&tool.name, tool.definition), ..tool });
        self.tools = changed.collect();
        self.indexed()
    }

    fn indexed(self) -> Self {
        let names = self.tools.iter().map(|tool| tool.definition.name().to_owned());
        Self { positions: names.zip(0..).collect(), ..self }
    }

    async fn live_session(&self) -> Result<Arc<Session>, McpError> {
        let mut session = self.session.lock().await;
        if session.is_closed() {
            *session = Arc::new(Session::open(&self.server).await?);
        }
        Ok(session.clone())
    }

    async fn forward(&self, call: &Call) -> Result<Output, Output> {
        let tool = self.positions.get(call.name()).map(|&position| &self.tools[position]);
        let tool = tool.ok_or_else(|| Output::error("This server has no such tool."))?;
        let arguments = tool.arguments(call.input()?);
        let session = self.live_session().await;
        let session = session.map_err(Output::not_run)?;
        session.call(&self.server, &tool.name, arguments).await.map(content::output)
    }
}

impl Tool for Mcp {
    fn definitions(&self) -> Vec<Definition> {
        self.tools.iter().map(|tool| tool.definition.clone()).collect()
    }

    fn call(&self, call: Call) -> BoxFuture<'_, Output> {
        Box::pin(async move { self.forward(&call).await.unwrap_or_else(|failure| failure) })
    }
}

impl fmt::Debug for Mcp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut mcp = f.debug_struct("Mcp");
        mcp.field("server", &self.server).field("tools", &self.tools.len()).finish_non_exhaustive()
    }
}
