//! Bearer tokens.

use std::error::Error;
use std::fmt;
use std::sync::Arc;

use arnese::client::BoxError;
use arnese::{BoxFuture, ClientError};
use http::header::{AUTHORIZATION, HeaderMap};

use crate::cloud::secret;

type Fetch = dyn Fn() -> BoxFuture<'static, Result<String, BoxError>> + Send + Sync;

/// A bearer token, or a way to get one. A string converts into it.
#[derive(Clone)]
pub struct Token(Arc<Fetch>);

impl Token {
    /// Calls `fetch` before each attempt, so it should cache what it gets. An error is retried like
    /// a failed connection, unless it is a [`ClientError`] of another kind.
    pub fn from_fn<F>(fetch: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<String, BoxError>> + Send + 'static,
    {
        Self(Arc::new(move || Box::pin(fetch())))
    }

    pub(crate) async fn add_to(&self, headers: &mut HeaderMap) -> Result<(), ClientError> {
        let token = self.0().await.map_err(|error| match error.downcast() {
            Ok(error) => *error,
            Err(error) => ClientError::Connection(format!("no token: {}", causes(&*error))),
        })?;
        headers
            .insert(AUTHORIZATION, secret("authorization", &format!("Bearer {}", token.trim()))?);
        Ok(())
    }
}

impl<T: AsRef<str>> From<T> for Token {
    fn from(token: T) -> Self {
        let token = token.as_ref().to_owned();
        Self::from_fn(move || std::future::ready(Ok(token.clone())))
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Token").finish_non_exhaustive()
    }
}

/// An error with all its sources, since credential libraries say what to do only in the last.
pub(crate) fn causes(error: &(dyn Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |&error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
