//! Finding AWS credentials, keeping them fresh, and signing with them.

use std::time::{Duration, SystemTime};

use arnese::ClientError;
use aws_config::Region;
use aws_config::default_provider::credentials::DefaultCredentialsChain;
use aws_config::meta::region::ProvideRegion;
use aws_config::profile::{ProfileFileCredentialsProvider, ProfileFileRegionProvider};
use aws_config::provider_config::ProviderConfig;
use aws_credential_types::Credentials;
use aws_credential_types::provider::error::CredentialsError;
use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider};
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use http::header::{CONTENT_TYPE, HeaderValue};
use tokio::sync::Mutex;

use super::NAME;
use crate::Token;
use crate::cloud::{Post, secret};
use crate::setting::or_variable;
use crate::token::causes;

/// Credentials are renewed this long before they expire, to allow for clocks and slow uploads.
const MARGIN: Duration = Duration::from_secs(60);
/// Credentials with no expiry are read again this often, since their file may be rewritten.
const REREAD: Duration = Duration::from_secs(300);

#[derive(Default)]
pub(super) enum Source {
    #[default]
    Default,
    Profile(String),
    Provider(SharedCredentialsProvider),
    Token(Token),
}

impl Source {
    /// The profile's region.
    pub(super) async fn region(&self) -> Option<String> {
        let mut profile = ProfileFileRegionProvider::builder();
        if let Self::Profile(name) = self {
            profile = profile.profile_name(name);
        }
        Some(profile.build().region().await?.to_string())
    }

    pub(super) async fn signer(self, region: String, service: &'static str) -> Signer {
        let home = Region::new(region.clone());
        let provider = match self {
            Self::Token(token) => return Signer::Bearer(token),
            Self::Provider(provider) => provider,
            Self::Profile(name) => {
                let config = ProviderConfig::without_region().with_region(Some(home));
                let profile = ProfileFileCredentialsProvider::builder().configure(&config);
                SharedCredentialsProvider::new(profile.profile_name(name).build())
            }
            Self::Default => match or_variable(None, "AWS_BEARER_TOKEN_BEDROCK") {
                Some(key) => return Signer::Bearer(key.into()),
                None => SharedCredentialsProvider::new(
                    DefaultCredentialsChain::builder().region(home).build().await,
                ),
            },
        };
        Signer::V4(SigV4 { provider, region, service, cached: Mutex::default() })
    }
}

pub(super) enum Signer {
    Bearer(Token),
    V4(SigV4),
}

impl Signer {
    pub(super) async fn sign(&self, url: &str, post: &mut Post) -> Result<(), ClientError> {
        match self {
            Self::Bearer(token) => token.add_to(&mut post.headers).await,
            Self::V4(signer) => signer.sign(signer.credentials().await?, url, post),
        }
    }
}

pub(super) struct SigV4 {
    provider: SharedCredentialsProvider,
    region: String,
    service: &'static str,
    /// With the time to renew them. The lock lets many requests share one renewal.
    cached: Mutex<Option<(Credentials, SystemTime)>>,
}

impl SigV4 {
    async fn credentials(&self) -> Result<Credentials, ClientError> {
        let (mut cached, now) = (self.cached.lock().await, SystemTime::now());
        if let Some((credentials, renew_at)) = &*cached
            && now < *renew_at
        {
            return Ok(credentials.clone());
        }
        let credentials = self.provider.provide_credentials().await.map_err(|error| {
            let text = format!("{NAME} has no credentials: {}", causes(&error));
            match error {
                CredentialsError::ProviderError(_) | CredentialsError::ProviderTimedOut(_) => {
                    ClientError::Connection(text)
                }
                _ => ClientError::Setup(text),
            }
        })?;
        let expiry = credentials.expiry().and_then(|expiry| expiry.checked_sub(MARGIN));
        *cached = Some((credentials.clone(), expiry.unwrap_or(now + REREAD)));
        Ok(credentials)
    }

    fn sign(&self, keys: Credentials, url: &str, post: &mut Post) -> Result<(), ClientError> {
        let unsigned = |error: &dyn std::error::Error| {
            ClientError::Setup(format!("the request can't be signed: {error}"))
        };
        let identity = keys.into();
        let parameters = SigningParams::builder()
            .identity(&identity)
            .region(&self.region)
            .name(self.service)
            .time(SystemTime::now())
            .settings(SigningSettings::default())
            .build()
            .map_err(|error| unsigned(&error))?;

        post.headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        let headers = post.headers.iter();
        let headers =
            headers.filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
        let body = post.body.to_bytes();
        let signed = SignableRequest::new("POST", url, headers, SignableBody::Bytes(&body))
            .and_then(|request| sign(request, &parameters.into()))
            .map_err(|error| unsigned(&error))?;
        for header in signed.into_parts().0.into_parts().0 {
            let mut value = secret(header.name(), header.value())?;
            value.set_sensitive(header.name() != "x-amz-date");
            post.headers.insert(header.name(), value);
        }
        Ok(())
    }
}
