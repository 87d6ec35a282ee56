//! Amazon Bedrock, through either of its two APIs.

mod credentials;
mod events;
mod runtime;

use arnese::client::Endpoint;
use arnese::{BoxFuture, ClientError, Request};
use aws_credential_types::Credentials;
use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider};
use http::HeaderValue;

use crate::cloud::{Platform, Post, Response};
use crate::features::Feature;
use crate::setting::{label, missing, or_variable};
use crate::{Cloud, Token, cache, model};
use credentials::{Signer, Source};

const NAME: &str = "Amazon Bedrock";

/// Sets up a connection to Amazon Bedrock.
///
/// Unless a credential is given, it uses `AWS_BEARER_TOKEN_BEDROCK`, or else AWS's default chain:
/// the environment, the profile, web identity, and the container's or instance's role.
#[derive(Default)]
#[must_use]
pub struct Bedrock {
    api: BedrockApi,
    region: Option<String>,
    routing: Option<String>,
    base_url: Option<String>,
    source: Source,
}

/// One of Bedrock's ways to reach Claude.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum BedrockApi {
    /// The runtime API (`InvokeModel`), at `bedrock-runtime`.
    #[default]
    Runtime,
    /// The Messages form, at `bedrock-mantle`.
    Messages,
}

impl Bedrock {
    /// Starts with every setting at its default.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the API. The default is the runtime API.
    pub fn api(self, api: BedrockApi) -> Self {
        Self { api, ..self }
    }

    /// Sets the region. The default is `AWS_REGION`, `AWS_DEFAULT_REGION` or the profile's.
    pub fn region(self, region: &str) -> Self {
        Self { region: Some(region.to_owned()), ..self }
    }

    /// Sets where the runtime API may serve a request, such as `global`, `eu` or `jp`. By default
    /// a request to a US or European region stays there, and other regions need this setting.
    pub fn routing(self, routing: &str) -> Self {
        Self { routing: Some(routing.trim_end_matches('.').to_owned()), ..self }
    }

    /// Replaces the region's address. The default is `ANTHROPIC_BEDROCK_BASE_URL`, or for the
    /// Messages form `ANTHROPIC_BEDROCK_MANTLE_BASE_URL`.
    pub fn base_url(self, url: &str) -> Self {
        Self { base_url: Some(url.to_owned()), ..self }
    }

    /// Signs with this profile of the AWS configuration, whatever the environment holds.
    pub fn profile(self, name: &str) -> Self {
        Self { source: Source::Profile(name.to_owned()), ..self }
    }

    /// Signs with these keys.
    pub fn keys(self, access_key_id: &str, secret: &str, session_token: Option<&str>) -> Self {
        let session_token = session_token.map(Into::into);
        self.credentials(Credentials::new(access_key_id, secret, session_token, None, "arnese"))
    }

    /// Signs with what a provider of the AWS SDK gives, such as an assumed role.
    pub fn credentials(self, provider: impl ProvideCredentials + 'static) -> Self {
        Self { source: Source::Provider(SharedCredentialsProvider::new(provider)), ..self }
    }

    /// Authenticates with a Bedrock API key.
    pub fn token(self, token: impl Into<Token>) -> Self {
        Self { source: Source::Token(token.into()), ..self }
    }

    /// The connection. Credentials are fetched for the first request, and renewed as they expire.
    pub async fn connect(self) -> Result<Cloud, ClientError> {
        let Self { api, region, routing, base_url, source } = self;
        if api == BedrockApi::Messages && routing.is_some() {
            return Err(ClientError::Setup("only Bedrock's runtime API takes `routing`".into()));
        }
        let region = or_variable(or_variable(region, "AWS_REGION"), "AWS_DEFAULT_REGION");
        let region = match region {
            Some(region) => region,
            None => source.region().await.ok_or_else(|| missing(NAME, "region", "AWS_REGION"))?,
        };
        let region = label("region", region)?;
        let (service, variable, address) = match api {
            BedrockApi::Runtime => (
                "bedrock",
                "ANTHROPIC_BEDROCK_BASE_URL",
                format!("https://bedrock-runtime.{region}.amazonaws.com"),
            ),
            BedrockApi::Messages => (
                "bedrock-mantle",
                "ANTHROPIC_BEDROCK_MANTLE_BASE_URL",
                format!("https://bedrock-mantle.{region}.api.aws/anthropic"),
            ),
        };
        let routing = routing.or_else(|| runtime::geography(&region).map(Into::into));
        let signer = source.signer(region, service).await;
        let base_url = or_variable(base_url, variable).unwrap_or(address);
        Cloud::new(Connected { api, routing, signer }, &base_url)
    }
}

struct Connected {
    api: BedrockApi,
    routing: Option<String>,
    signer: Signer,
}

impl Platform for Connected {
    fn name(&self) -> &'static str {
        NAME
    }

    fn provider(&self) -> &'static str {
        "aws.bedrock"
    }

    fn lacks(&self, _: Feature) -> bool {
        true
    }

    fn spell(&self, model: &str, endpoint: Endpoint) -> Result<String, ClientError> {
        match (model::split(model), self.api) {
            (None, _) => Ok(model.to_owned()),
            (Some((name, _)), BedrockApi::Messages) => Ok(format!("anthropic.{name}")),
            (Some((name, date)), BedrockApi::Runtime) => {
                runtime::spell(name, date, self.routing.as_deref(), endpoint)
            }
        }
    }

    fn post(&self, endpoint: Endpoint, request: Request, id: &str) -> Result<Post, ClientError> {
        // Bedrock takes the current API version only for Claude 4.7 and later.
        let is_old = request.api_version() == model::OLD_API_VERSION
            || model::version(&model::of(&request)).is_some_and(|version| version < (4, 7));
        let request = cache::bridge_long_turn(request);
        if self.api == BedrockApi::Runtime {
            return runtime::post(endpoint, request, id, is_old);
        }
        let mut post = Post::ordinary(endpoint, request, id)?;
        if is_old {
            let version = HeaderValue::from_static(model::OLD_API_VERSION);
            post.headers.insert("anthropic-version", version);
        }
        Ok(post)
    }

    fn authorize<'a>(
        &'a self,
        url: &'a str,
        post: &'a mut Post,
    ) -> BoxFuture<'a, Result<(), ClientError>> {
        Box::pin(self.signer.sign(url, post))
    }

    fn translate(&self, endpoint: Endpoint, response: Response) -> Response {
        match self.api {
            BedrockApi::Runtime => runtime::translate(endpoint, response),
            BedrockApi::Messages => response,
        }
    }
}
