//! Text files as editors and shells save them.

use std::path::Path;

use anyhow::Context;

/// Reads UTF-8, or whatever a byte-order mark names.
pub(crate) fn read(path: &Path) -> anyhow::Result<String> {
    let text = std::fs::read(path).map_err(anyhow::Error::from).and_then(|bytes| decode(&bytes));
    text.with_context(|| format!("can't read {}", path.display()))
}

/// Decodes UTF-8, or whatever a byte-order mark names.
pub(crate) fn decode(bytes: &[u8]) -> anyhow::Result<String> {
    let (text, encoding, damaged) = encoding_rs::UTF_8.decode(bytes);
    anyhow::ensure!(!damaged, "it is not valid {}; save it as UTF-8", encoding.name());
    Ok(text.into_owned())
}
