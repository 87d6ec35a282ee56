//! The tables of tools that the API runs.

use anyhow::Context;
use arnese::ServerTool;
use serde::Deserialize;

use super::{Fields, given};

/// `[[mcp_connectors]]`: an MCP server that the API calls itself.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Connector {
    name: String,
    url: String,
    /// The environment variable that holds its token, which so stays out of the file.
    token_env: Option<String>,
    default_config: Option<Fields>,
    configs: Option<Fields>,
}

impl Connector {
    pub(super) fn tool(&self) -> anyhow::Result<ServerTool> {
        let token = self.token_env.as_ref().map(|variable| {
            // The error would quote a value that is not Unicode.
            std::env::var(variable).ok().with_context(|| {
                format!("the connector `{}` needs {variable} to be set", self.name)
            })
        });
        let tool = ServerTool::mcp(&self.name, &self.url, token.transpose()?.as_deref());
        let tool =
            given(tool, self.default_config.clone(), |tool, it| tool.set("default_config", it));
        Ok(given(tool, self.configs.clone(), |tool, it| tool.set("configs", it)))
    }
}

pub(super) fn with(tool: ServerTool, fields: &Fields) -> ServerTool {
    fields.iter().fold(tool, |tool, (key, value)| tool.set(key, value.clone()))
}
