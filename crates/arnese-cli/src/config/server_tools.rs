//! The tables of tools that the API runs.

use anyhow::Context;
use arnese::ServerTool;
use serde::Deserialize;

use super::{Fields, given, nearest};

const KEYS: [&str; 14] = [
    "type",
    "max_uses",
    "allowed_domains",
    "blocked_domains",
    "user_location",
    "response_inclusion",
    "citations",
    "max_content_tokens",
    "url_sources",
    "use_cache",
    "cache_control",
    "defer_loading",
    "strict",
    "allowed_callers",
];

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
    pub(super) fn token_variable(&self) -> Option<&str> {
        self.token_env.as_deref()
    }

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

/// A key that the API has added since passes, but one that looks like a slip does not.
pub(super) fn with(tool: ServerTool, fields: &Fields) -> anyhow::Result<ServerTool> {
    for key in fields.keys().filter(|key| !KEYS.contains(&key.as_str())) {
        if let Some(known) = nearest(key, KEYS.into_iter()) {
            anyhow::bail!("unknown field `{key}` for a server tool; did you mean `{known}`?");
        }
    }
    Ok(fields.iter().fold(tool, |tool, (key, value)| tool.set(key, value.clone())))
}
