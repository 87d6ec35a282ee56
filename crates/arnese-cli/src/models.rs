//! The model table, with the user's additions.

use std::path::Path;

use anyhow::Context;
use arnese_wire::Models;

/// The built-in table, extended by the file that `ARNESE_MODELS` names.
pub(crate) fn load() -> anyhow::Result<Models> {
    let Some(path) = std::env::var_os("ARNESE_MODELS") else {
        return Ok(Models::builtin().clone());
    };
    let path = Path::new(&path);
    let table = crate::text::read(path).and_then(|text| Ok(Models::builtin().extended(&text)?));
    table.with_context(|| format!("ARNESE_MODELS names {}", path.display()))
}
