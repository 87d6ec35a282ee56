//! Vertex AI, which takes the model in the path and the API version in the body.

use std::sync::Arc;

use arnese::client::Endpoint;
use arnese::wire::json::quote;
use arnese::{BoxFuture, ClientError, Request};
use gcp_auth::TokenProvider;

use crate::cloud::{Platform, Post};
use crate::features::Feature;
use crate::setting::{label, missing, or_variable};
use crate::token::causes;
use crate::{Cloud, Token, cache, model};

const NAME: &str = "Vertex AI";
const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";

/// Sets up a connection to Google's Vertex AI.
#[derive(Default)]
#[must_use]
pub struct Vertex {
    project: Option<String>,
    region: Option<String>,
    base_url: Option<String>,
    token: Option<Token>,
    key: Option<String>,
}

impl Vertex {
    /// Starts with every setting at its default.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the project's id. The default is `ANTHROPIC_VERTEX_PROJECT_ID`, or else the project of
    /// the credentials.
    pub fn project(self, project: &str) -> Self {
        Self { project: Some(project.to_owned()), ..self }
    }

    /// Sets the region: `global`, `us`, `eu`, or one such as `us-east5`. The default is
    /// `CLOUD_ML_REGION`.
    pub fn region(self, region: &str) -> Self {
        Self { region: Some(region.to_owned()), ..self }
    }

    /// Replaces the region's address, which ends in `/v1`. The default is
    /// `ANTHROPIC_VERTEX_BASE_URL`.
    pub fn base_url(self, url: &str) -> Self {
        Self { base_url: Some(url.to_owned()), ..self }
    }

    /// Authenticates with an access token, in place of the application default credentials.
    pub fn token(self, token: impl Into<Token>) -> Self {
        Self { token: Some(token.into()), ..self }
    }

    /// Authenticates with the JSON text of a service account's key, in place of the application
    /// default credentials.
    pub fn service_account(self, key: &str) -> Self {
        Self { key: Some(key.to_owned()), token: None, ..self }
    }

    /// The connection. Unless a credential was given, this finds the application default
    /// credentials, which may ask the metadata server or run `gcloud`.
    pub async fn connect(self) -> Result<Cloud, ClientError> {
        let region = or_variable(self.region, "CLOUD_ML_REGION");
        let region =
            label("region", region.ok_or_else(|| missing(NAME, "region", "CLOUD_ML_REGION"))?)?;
        let variable = "ANTHROPIC_VERTEX_PROJECT_ID";
        let mut project = or_variable(self.project, variable);
        let token = match self.token {
            Some(token) => token,
            None => {
                let provider = provider(self.key.as_deref()).await.map_err(no_credentials)?;
                if project.is_none() {
                    project = provider.project_id().await.ok().map(|id| id.to_string());
                }
                Token::from_fn(move || {
                    let provider = provider.clone();
                    async move { Ok(provider.token(&[SCOPE]).await?.as_str().to_owned()) }
                })
            }
        };
        let project = model::segment(&project.ok_or_else(|| missing(NAME, "project", variable))?)?;
        let models = format!("/projects/{project}/locations/{region}/publishers/anthropic/models");
        let base_url = or_variable(self.base_url, "ANTHROPIC_VERTEX_BASE_URL");
        Cloud::new(Connected { models, token }, &base_url.unwrap_or_else(|| address(&region)))
    }
}

fn address(region: &str) -> String {
    match region {
        "global" => "https://aiplatform.googleapis.com/v1".to_owned(),
        "us" | "eu" => format!("https://aiplatform.{region}.rep.googleapis.com/v1"),
        _ => format!("https://{region}-aiplatform.googleapis.com/v1"),
    }
}

async fn provider(key: Option<&str>) -> Result<Arc<dyn TokenProvider>, gcp_auth::Error> {
    match key {
        Some(key) => Ok(Arc::new(gcp_auth::CustomServiceAccount::from_json(key)?)),
        None => gcp_auth::provider().await,
    }
}

fn no_credentials(error: gcp_auth::Error) -> ClientError {
    ClientError::Setup(format!(
        "{NAME} has no credentials: {}. Run `gcloud auth application-default login`, name a \
         service account's key in GOOGLE_APPLICATION_CREDENTIALS, or give a token",
        causes(&error)
    ))
}

struct Connected {
    /// The path under which the project's models are.
    models: String,
    token: Token,
}

impl Platform for Connected {
    fn name(&self) -> &'static str {
        NAME
    }

    fn provider(&self) -> &'static str {
        "gcp.vertex_ai"
    }

    fn lacks(&self, feature: Feature) -> bool {
        feature != Feature::WebSearch
    }

    fn spell(&self, model: &str, _: Endpoint) -> Result<String, ClientError> {
        Ok(match model::split(model) {
            Some((name, Some(date))) => format!("{name}@{date}"),
            _ => model.to_owned(),
        })
    }

    fn post(&self, endpoint: Endpoint, request: Request, id: &str) -> Result<Post, ClientError> {
        let (target, request) = if endpoint == Endpoint::CountTokens {
            ("count-tokens".to_owned(), request.with_parameter("model", Some(&quote(id))))
        } else {
            (model::segment(id)?, cache::bridge_long_turn(request).with_parameter("model", None))
        };
        let streams = request.parameters().get("stream").is_some();
        let method = if streams { "streamRawPredict" } else { "rawPredict" };
        let version = quote(match request.api_version() {
            model::OLD_API_VERSION => "vertex-2023-10-16",
            version => version,
        });
        let mut headers = request.headers()?;
        headers.remove("anthropic-version");
        let body = request.with_parameter("anthropic_version", Some(&version)).body();
        Ok(Post { path: format!("{}/{target}:{method}", self.models), headers, body })
    }

    fn authorize<'a>(
        &'a self,
        _: &'a str,
        post: &'a mut Post,
    ) -> BoxFuture<'a, Result<(), ClientError>> {
        Box::pin(self.token.add_to(&mut post.headers))
    }
}
