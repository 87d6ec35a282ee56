//! How a server is reached, whichever file says so.

use std::path::PathBuf;

use anyhow::{bail, ensure};
use arnese_tools::McpServer;

use super::Strings;
use crate::config::program_path;
use crate::config::variables::{expand, named_in};

#[derive(Default)]
pub(in crate::config) struct Place {
    /// Where the command runs.
    pub folder: PathBuf,
    pub command: Vec<String>,
    pub env: Strings,
    pub url: Option<String>,
    pub headers: Strings,
    /// The variables that its headers name.
    pub secrets: Vec<String>,
}

impl Place {
    /// Checks what was written, and expands its variables.
    pub(super) fn settle(mut self) -> anyhow::Result<Self> {
        match (self.command.first(), &self.url) {
            (Some(_), None) => ensure!(self.headers.is_empty(), "`headers` go with a `url`"),
            (None, Some(_)) => ensure!(self.env.is_empty(), "`env` goes with a `command`"),
            (Some(_), Some(_)) => bail!("it has both a `command` and a `url`"),
            (None, None) => bail!("it has neither a `command` nor a `url`"),
        }
        self.secrets = self.headers.values().flat_map(|value| named_in(value)).collect();
        let values = self.env.values_mut().chain(self.headers.values_mut());
        for text in self.command.iter_mut().chain(&mut self.url).chain(values) {
            *text = expand(text)?;
        }
        Ok(self)
    }

    pub(super) fn server(&self, name: &str) -> McpServer {
        let server = match self.command.split_first() {
            Some((program, arguments)) => {
                McpServer::program(name, program_path(program, &self.folder))
                    .args(arguments)
                    .current_dir(&self.folder)
            }
            None => McpServer::url(name, self.url.as_deref().unwrap_or_default()),
        };
        let server = self.env.iter().fold(server, |server, (key, value)| server.env(key, value));
        self.headers.iter().fold(server, |server, (key, value)| server.header(key, value))
    }
}
