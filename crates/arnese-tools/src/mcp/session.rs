//! One connection to a server, from its handshake on.

use std::collections::HashSet;

use arnese::Output;
use rmcp::RoleClient;
use rmcp::model::{
    CallToolRequestParams, CallToolResult, ClientConfig, Implementation, JsonObject,
    ListToolsRequest, PaginatedRequestParams, ProtocolVersion,
};
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService, ServiceError,
};
use rmcp::transport::Transport;
use serde::Deserialize;
use serde_json::Value;
use tokio::time::timeout;

use super::program::Program;
use super::server::Place;
use super::{McpError, McpServer, error, http};

/// Room for the largest PDF that the API takes, in base64, as content and as structured content.
pub(super) const MAX_MESSAGE_BYTES: usize = 64 * 1024 * 1024;
/// The most tools that one request can declare.
const MAX_TOOLS: usize = 10_000;

type Service = RunningService<RoleClient, ClientConfig>;

pub(super) struct Session {
    service: Service,
    program: Option<Program>,
}

/// A handshake that failed.
struct Unopened {
    reason: String,
    /// The server answered, with an error.
    was_refused: bool,
}

/// One tool at fault must not spoil its page, so tools are read one by one, later.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    tools: Vec<Value>,
    next_cursor: Option<String>,
}

impl Session {
    /// Tries `initialize` first: some older servers hang or crash on a request they don't know,
    /// while one that needs the newer `server/discover` says so.
    pub(super) async fn open(server: &McpServer) -> Result<Self, McpError> {
        let opened = match Self::open_by(ClientLifecycleMode::Initialize, server).await {
            Err(first) if first.was_refused => {
                let preferred_versions = vec![ProtocolVersion::LATEST];
                let discover = ClientLifecycleMode::Discover { preferred_versions };
                Self::open_by(discover, server).await.or(Err(first))
            }
            opened => opened,
        };
        opened.map_err(|unopened| server.failure(unopened.reason))
    }

    pub(super) fn is_closed(&self) -> bool {
        self.service.is_transport_closed() || self.program.as_ref().is_some_and(Program::has_ended)
    }

    pub(super) async fn list(&self, server: &McpServer) -> Result<Vec<Value>, McpError> {
        let listed = timeout(server.start_timeout, self.pages()).await;
        match listed.unwrap_or_else(|_| Err(too_slow(server))) {
            Ok(tools) => Ok(tools),
            Err(reason) => Err(server.failure(explain(reason, self.program.as_ref()).await)),
        }
    }

    /// Dropping the future tells the server that the call is cancelled.
    pub(super) async fn call(
        &self,
        server: &McpServer,
        tool: &str,
        arguments: JsonObject,
    ) -> Result<CallToolResult, Output> {
        let request = CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments);
        let error = match self.service.call_tool(request).await {
            Ok(result) => return Ok(result),
            Err(error) => error,
        };
        let reason = error::of_request(&error);
        Err(if matches!(error, ServiceError::McpError(_)) {
            Output::error(server.failure(reason).reason)
        } else if error::was_never_sent(&error) {
            Output::not_run(server.failure(reason))
        } else {
            let failure = server.failure(explain(reason, self.program.as_ref()).await);
            Output::outcome_unknown(format!("During the call, {failure}."))
        })
    }

    async fn open_by(mode: ClientLifecycleMode, server: &McpServer) -> Result<Self, Unopened> {
        let (service, program) = match &server.place {
            Place::Program(path) => {
                let (program, pipes) = Program::start(path, server)
                    .map_err(|error| format!("{} can't be run: {error}", path.display()))?;
                (shake_hands(pipes, mode, server).await, Some(program))
            }
            Place::Url(url) => {
                (shake_hands(http::transport(url, &server.headers)?, mode, server).await, None)
            }
        };
        match service {
            Ok(service) => Ok(Self { service, program }),
            Err(unopened) => Err(Unopened {
                reason: explain(unopened.reason, program.as_ref()).await,
                ..unopened
            }),
        }
    }

    async fn pages(&self) -> Result<Vec<Value>, String> {
        let (mut tools, mut cursor, mut cursors) = (Vec::new(), None, HashSet::new());
        loop {
            let parameters = PaginatedRequestParams::default().with_cursor(cursor);
            let answer = self.service.send_request(ListToolsRequest::with_param(parameters).into());
            let answer = match answer.await {
                Ok(answer) => answer,
                // A server may offer only prompts or resources.
                Err(ServiceError::McpError(_)) if !self.offers_tools() => return Ok(tools),
                Err(error) => return Err(error::of_request(&error)),
            };
            let page = serde_json::to_value(answer).and_then(serde_json::from_value::<Page>);
            let page = page.map_err(|error| format!("its list of tools can't be read: {error}"))?;
            tools.extend(page.tools);
            cursor = page.next_cursor.filter(|cursor| !cursor.is_empty());
            match &cursor {
                _ if tools.len() > MAX_TOOLS => {
                    return Err(format!("it lists over {MAX_TOOLS} tools"));
                }
                None => return Ok(tools),
                Some(next) if cursors.insert(next.clone()) => {}
                Some(_) => return Err("its list of tools goes round in a circle".to_owned()),
            }
        }
    }

    fn offers_tools(&self) -> bool {
        self.service.peer_info().is_none_or(|server| server.capabilities.tools.is_some())
    }
}

impl From<String> for Unopened {
    fn from(reason: String) -> Self {
        Self { reason, was_refused: false }
    }
}

async fn shake_hands(
    transport: impl Transport<RoleClient> + 'static,
    mode: ClientLifecycleMode,
    server: &McpServer,
) -> Result<Service, Unopened> {
    // With no capability declared, a server can ask nothing of us or of the model.
    let mut client = ClientConfig::new(
        Default::default(),
        Implementation::new("arnese", env!("CARGO_PKG_VERSION")),
    );
    if mode == ClientLifecycleMode::Initialize {
        client.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
    }
    let opening = timeout(server.start_timeout, client.serve_with_lifecycle(transport, mode));
    opening.await.map_err(|_| too_slow(server))?.map_err(|error| Unopened {
        reason: error::of_start(&error),
        was_refused: matches!(
            error,
            ClientInitializeError::JsonRpcError(_)
                | ClientInitializeError::UncorrelatedErrorResponse { .. }
        ),
    })
}

fn too_slow(server: &McpServer) -> String {
    format!("it gave no answer within {:?}", server.start_timeout)
}

async fn explain(reason: String, program: Option<&Program>) -> String {
    match program {
        Some(program) => reason + &program.last_words().await,
        None => reason,
    }
}
