//! The tables `[bedrock]`, `[vertex]` and `[foundry]`: the cloud that serves the model.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use arnese::ClientError;
use arnese_cloud::{Bedrock, BedrockApi, Cloud, Foundry, Token, Vertex};
use serde::Deserialize;
use tokio::sync::Mutex;

use super::{Config, given, program_path};
use crate::text;

/// Short, since `az` and `gcloud` may print a cached token with only minutes left.
const TOKEN_LIFE: Duration = Duration::from_secs(120);

/// Declares a cloud's table, with the keys that all of them have. Serde's `flatten` would do, but
/// it loses the line of a mistake and the suggestion for an unknown key.
macro_rules! table {
    ($name:ident { $($key:ident: $kind:ty),* }) => {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        pub(super) struct $name {
            $($key: Option<$kind>,)*
            base_url: Option<String>,
            token_command: Option<Vec<String>>,
            check_features: Option<bool>,
            #[serde(default)]
            deployments: BTreeMap<String, String>,
            #[serde(default)]
            headers: BTreeMap<String, String>,
        }

        impl $name {
            fn token(&self, folder: &Path) -> anyhow::Result<Option<Token>> {
                self.token_command.as_deref().map(|argv| printed_token(argv, folder)).transpose()
            }

            fn adjust(&self, cloud: Cloud) -> anyhow::Result<Cloud> {
                let mut cloud = given(cloud, self.check_features, Cloud::check_features);
                for (model, id) in &self.deployments {
                    cloud = cloud.deployment(model, id);
                }
                for (name, value) in &self.headers {
                    cloud = cloud.header(name, value)?;
                }
                Ok(cloud)
            }
        }
    };
}

table!(BedrockTable { api: BedrockApi, region: String, routing: String, profile: String });
table!(VertexTable { project: String, region: String, key_file: PathBuf });
table!(FoundryTable { resource: String });

impl Config {
    pub(super) fn token_commands(&self) -> impl Iterator<Item = &Vec<String>> {
        let bedrock = self.bedrock.iter().flat_map(|table| &table.token_command);
        let vertex = self.vertex.iter().flat_map(|table| &table.token_command);
        bedrock.chain(vertex).chain(self.foundry.iter().flat_map(|table| &table.token_command))
    }

    /// The cloud that the file names, if any. `base_url` overrides the table's.
    pub(crate) async fn cloud(&self, base_url: Option<&str>) -> anyhow::Result<Option<Cloud>> {
        let folder = self.folder();
        let cloud = match (&self.bedrock, &self.vertex, &self.foundry) {
            (None, None, None) => return Ok(None),
            (Some(table), None, None) => table.connect(base_url, folder).await?,
            (None, Some(table), None) => table.connect(base_url, folder).await?,
            (None, None, Some(table)) => table.connect(base_url, folder).await?,
            _ => bail!("a configuration has only one of [bedrock], [vertex] and [foundry]"),
        };
        // A slow credential must be blamed before the server is taken to be silent.
        let patience = self.idle_timeout.map(|idle| Cloud::CREDENTIAL_TIMEOUT.min(idle / 2));
        Ok(Some(given(cloud, patience, Cloud::credential_timeout)))
    }
}

impl BedrockTable {
    async fn connect(&self, url: Option<&str>, folder: &Path) -> anyhow::Result<Cloud> {
        let is_twice = self.profile.is_some() && self.token_command.is_some();
        ensure!(!is_twice, "[bedrock] takes `profile` or `token_command`, not both");
        let mut bedrock = given(Bedrock::new(), self.api, Bedrock::api);
        bedrock = given(bedrock, self.region.as_deref(), Bedrock::region);
        bedrock = given(bedrock, self.routing.as_deref(), Bedrock::routing);
        bedrock = given(bedrock, self.profile.as_deref(), Bedrock::profile);
        bedrock = given(bedrock, self.token(folder)?, Bedrock::token);
        bedrock = given(bedrock, url.or(self.base_url.as_deref()), Bedrock::base_url);
        self.adjust(bedrock.connect().await?)
    }
}

impl VertexTable {
    async fn connect(&self, url: Option<&str>, folder: &Path) -> anyhow::Result<Cloud> {
        let is_twice = self.key_file.is_some() && self.token_command.is_some();
        ensure!(!is_twice, "[vertex] takes `key_file` or `token_command`, not both");
        let key = self.key_file.as_ref().map(|file| text::read(&folder.join(file))).transpose()?;
        let mut vertex = given(Vertex::new(), self.project.as_deref(), Vertex::project);
        vertex = given(vertex, self.region.as_deref(), Vertex::region);
        vertex = given(vertex, key.as_deref(), Vertex::service_account);
        vertex = given(vertex, self.token(folder)?, Vertex::token);
        vertex = given(vertex, url.or(self.base_url.as_deref()), Vertex::base_url);
        self.adjust(vertex.connect().await?)
    }
}

impl FoundryTable {
    async fn connect(&self, url: Option<&str>, folder: &Path) -> anyhow::Result<Cloud> {
        let mut foundry = given(Foundry::new(), self.resource.as_deref(), Foundry::resource);
        foundry = given(foundry, self.token(folder)?, Foundry::token);
        foundry = given(foundry, url.or(self.base_url.as_deref()), Foundry::base_url);
        self.adjust(foundry.connect().await?)
    }
}

/// A program that prints a token.
struct TokenCommand {
    program: PathBuf,
    arguments: Vec<String>,
    folder: PathBuf,
    last: Mutex<Option<(String, Instant)>>,
}

fn printed_token(argv: &[String], folder: &Path) -> anyhow::Result<Token> {
    let (program, arguments) = argv.split_first().context("`token_command` is empty")?;
    let command = Arc::new(TokenCommand {
        program: program_path(program, folder),
        arguments: arguments.to_vec(),
        folder: folder.to_owned(),
        last: Mutex::default(),
    });
    Ok(Token::from_fn(move || {
        let command = command.clone();
        async move {
            let failed = |error| ClientError::Setup(format!("`token_command` failed: {error:#}"));
            Ok(command.token().await.map_err(failed)?)
        }
    }))
}

impl TokenCommand {
    async fn token(&self) -> anyhow::Result<String> {
        let mut last = self.last.lock().await;
        if let Some((token, _)) = last.as_ref().filter(|(_, since)| since.elapsed() < TOKEN_LIFE) {
            return Ok(token.clone());
        }
        let mut command = tokio::process::Command::new(&self.program);
        command.args(&self.arguments).current_dir(&self.folder).stdin(Stdio::null());
        let output = command.kill_on_drop(true).output().await;
        let output = output.with_context(|| format!("can't run {}", self.program.display()))?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "{}: {}", output.status, complaint.trim());
        let token = String::from_utf8_lossy(&output.stdout).trim().to_owned();
        ensure!(!token.is_empty(), "it printed nothing");
        *last = Some((token.clone(), Instant::now()));
        Ok(token)
    }
}
