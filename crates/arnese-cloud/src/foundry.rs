//! Microsoft Foundry, which speaks the Claude API under its own credentials.

use arnese::client::Endpoint;
use arnese::{BoxFuture, ClientError, Request};
use http::HeaderValue;

use crate::cloud::{Platform, Post, secret};
use crate::features::Feature;
use crate::setting::{label, missing, or_variable};
use crate::{Cloud, Token};

const NAME: &str = "Microsoft Foundry";

/// Sets up a connection to Microsoft Foundry.
#[derive(Default)]
#[must_use]
pub struct Foundry {
    resource: Option<String>,
    base_url: Option<String>,
    api_key: Option<String>,
    token: Option<Token>,
}

impl Foundry {
    /// Starts with every setting at its default.
    pub fn new() -> Self {
        Self::default()
    }

    /// Names the resource: the first part of `NAME.services.ai.azure.com`. The default is
    /// `ANTHROPIC_FOUNDRY_RESOURCE`.
    pub fn resource(self, resource: &str) -> Self {
        Self { resource: Some(resource.to_owned()), ..self }
    }

    /// Replaces the resource's address. With no resource named, the default is
    /// `ANTHROPIC_FOUNDRY_BASE_URL`.
    pub fn base_url(self, url: &str) -> Self {
        Self { base_url: Some(url.to_owned()), ..self }
    }

    /// Authenticates with the resource's key. The default is `ANTHROPIC_FOUNDRY_API_KEY`.
    pub fn api_key(self, key: &str) -> Self {
        Self { api_key: Some(key.to_owned()), token: None, ..self }
    }

    /// Authenticates with a token from Microsoft Entra ID.
    pub fn token(self, token: impl Into<Token>) -> Self {
        Self { token: Some(token.into()), ..self }
    }

    /// The connection. Nothing is sent yet.
    pub async fn connect(self) -> Result<Cloud, ClientError> {
        let base_url = match self.resource {
            Some(_) => self.base_url,
            None => or_variable(self.base_url, "ANTHROPIC_FOUNDRY_BASE_URL"),
        };
        let base_url = match base_url {
            Some(url) => url,
            None => {
                let variable = "ANTHROPIC_FOUNDRY_RESOURCE";
                let resource = or_variable(self.resource, variable);
                let resource = resource.ok_or_else(|| missing(NAME, "resource", variable))?;
                format!("https://{}.services.ai.azure.com/anthropic", label("resource", resource)?)
            }
        };
        let credential = match self.token {
            Some(token) => Credential::Token(token),
            None => {
                let key = or_variable(self.api_key, "ANTHROPIC_FOUNDRY_API_KEY");
                let key = key.ok_or_else(|| {
                    let advice = "set ANTHROPIC_FOUNDRY_API_KEY, or give a token";
                    ClientError::Setup(format!("{NAME} needs a credential: {advice}"))
                })?;
                Credential::Key(secret("x-api-key", &key)?)
            }
        };
        Cloud::new(Connected(credential), &base_url)
    }
}

enum Credential {
    Key(HeaderValue),
    Token(Token),
}

struct Connected(Credential);

impl Platform for Connected {
    fn name(&self) -> &'static str {
        NAME
    }

    /// The conventions' names for Azure mean other APIs, and the official SDK uses this one too.
    fn provider(&self) -> &'static str {
        "anthropic"
    }

    fn lacks(&self, _: Feature) -> bool {
        false
    }

    fn spell(&self, model: &str, _: Endpoint) -> Result<String, ClientError> {
        Ok(model.to_owned())
    }

    fn post(&self, endpoint: Endpoint, request: Request, id: &str) -> Result<Post, ClientError> {
        Post::ordinary(endpoint, request, id)
    }

    fn authorize<'a>(
        &'a self,
        _: &'a str,
        post: &'a mut Post,
    ) -> BoxFuture<'a, Result<(), ClientError>> {
        Box::pin(async move {
            match &self.0 {
                Credential::Token(token) => token.add_to(&mut post.headers).await?,
                Credential::Key(key) => {
                    post.headers.insert("x-api-key", key.clone());
                    post.headers.insert("api-key", key.clone());
                }
            }
            Ok(())
        })
    }
}
