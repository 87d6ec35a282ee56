//! Settings that come from code, or else from the variables that the official SDKs read.

use arnese::ClientError;

pub(crate) fn or_variable(given: Option<String>, variable: &str) -> Option<String> {
    let value = given.or_else(|| std::env::var(variable).ok())?;
    Some(value.trim().to_owned()).filter(|value| !value.is_empty())
}

pub(crate) fn missing(cloud: &str, setting: &str, variable: &str) -> ClientError {
    ClientError::Setup(format!("{cloud} needs a `{setting}`: give one, or set {variable}"))
}

/// A setting that becomes part of a host's name, and so must not be able to name another host.
pub(crate) fn label(setting: &str, value: String) -> Result<String, ClientError> {
    if value.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') {
        return Ok(value.to_ascii_lowercase());
    }
    Err(ClientError::Setup(format!(
        "{value:?} is no `{setting}`, which has only letters, digits and hyphens"
    )))
}
