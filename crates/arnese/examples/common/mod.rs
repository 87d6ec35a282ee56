//! Each example runs on the mock. For the real API, use `Client::from_env()`.

use arnese::Client;
use arnese_mock::{Mock, Script};

/// A client whose model follows `script`, for as long as the mock is kept.
pub(crate) async fn scripted(script: impl Into<Script>) -> anyhow::Result<(Client, Mock)> {
    let mock = Mock::start(script).await?;
    Ok((Client::builder().api_key("dummy").base_url(mock.url()).build()?, mock))
}
