//! An `mcpServers` JSON file, as other MCP clients keep one.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde::Deserialize;

use super::{Place, Strings};
use crate::config::variables::expand;
use crate::text;

/// Keys that we don't know are other clients', and grant nothing here.
#[derive(Default, Deserialize)]
pub(super) struct File {
    #[serde(skip)]
    folder: PathBuf,
    #[serde(rename = "mcpServers", alias = "servers")]
    servers: BTreeMap<String, Entry>,
}

#[derive(Deserialize)]
pub(super) struct Entry {
    #[serde(rename = "type")]
    transport: Option<String>,
    command: Option<String>,
    args: Option<Vec<String>>,
    cwd: Option<String>,
    env: Option<Strings>,
    #[serde(alias = "serverUrl", alias = "httpUrl")]
    url: Option<String>,
    headers: Option<Strings>,
    disabled: Option<bool>,
}

impl File {
    pub(super) fn read(path: &Path) -> anyhow::Result<Self> {
        let file = serde_json::from_str(&text::read(path)?);
        let file = file.with_context(|| format!("{} is no list of MCP servers", path.display()))?;
        Ok(Self { folder: path.parent().unwrap_or(path).to_owned(), ..file })
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &String> {
        self.servers.keys()
    }

    pub(super) fn entry(&self, name: &str) -> Option<&Entry> {
        self.servers.get(name)
    }

    pub(super) fn place(&self, entry: &Entry) -> anyhow::Result<Place> {
        ensure!(
            entry.transport.as_deref() != Some("sse"),
            "the `sse` transport is retired; give the URL for streamable HTTP, which often ends in /mcp"
        );
        let arguments = entry.args.iter().flatten().filter(|_| entry.command.is_some());
        Ok(Place {
            folder: self.folder.join(expand(entry.cwd.as_deref().unwrap_or_default())?),
            command: entry.command.iter().chain(arguments).cloned().collect(),
            env: entry.env.clone().unwrap_or_default(),
            url: entry.url.clone(),
            headers: entry.headers.clone().unwrap_or_default(),
            ..Place::default()
        })
    }
}

impl Entry {
    pub(super) fn is_disabled(&self) -> bool {
        self.disabled == Some(true)
    }
}
