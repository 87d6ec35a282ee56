//! `[bash]`, `[editor]` and `[memory]`.

#[cfg(unix)]
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use arnese::{IntoTool, Tool};
use arnese_tools::Editor;
#[cfg(unix)]
use arnese_tools::{Bash, Memory, Sandbox};

use super::marks::tool_table;
use super::{Config, given};
#[cfg(unix)]
use crate::terminal::{self, WARNING};

tool_table! {
    struct EditorTable {
        workspace: PathBuf,
        #[serde(default)]
        protect: Vec<PathBuf>,
        max_characters: Option<usize>,
    }
}

#[cfg(unix)]
tool_table! {
    struct BashTable {
        workspace: PathBuf,
        #[serde(default)]
        protect: Vec<PathBuf>,
        sandbox: Option<Sandbox>,
        #[serde(default)]
        network: bool,
        #[serde(default)]
        read: Vec<PathBuf>,
        #[serde(default)]
        env: BTreeMap<String, String>,
    }
}

#[cfg(unix)]
tool_table! {
    struct MemoryTable {
        directory: PathBuf,
    }
}

#[cfg(not(unix))]
pub(super) use serde::de::{IgnoredAny as BashTable, IgnoredAny as MemoryTable};

impl Config {
    pub(super) fn builtin_tools(&self) -> anyhow::Result<Vec<Arc<dyn Tool>>> {
        // First, so that a workspace among the memories is refused before the run begins.
        let memory = self.memory.as_ref().map(|table| self.memory(table).context("[memory]"));
        let bash = self.bash.as_ref().map(|table| self.bash(table).context("[bash]"));
        let editor = self.editor.as_ref().map(|table| self.editor(table).context("[editor]"));
        [bash, editor, memory].into_iter().flatten().collect()
    }

    #[cfg(not(unix))]
    fn bash(&self, _: &BashTable) -> anyhow::Result<Arc<dyn Tool>> {
        anyhow::bail!("this tool needs Unix; on Windows, run arnese in WSL")
    }

    #[cfg(not(unix))]
    fn memory(&self, table: &MemoryTable) -> anyhow::Result<Arc<dyn Tool>> {
        self.bash(table)
    }

    #[cfg(unix)]
    fn bash(&self, table: &BashTable) -> anyhow::Result<Arc<dyn Tool>> {
        let workspace = self.resolve(&table.workspace);
        let mut bash = match table.sandbox {
            Some(sandbox) => Bash::in_sandbox(&workspace, sandbox)?,
            None => Bash::new(&workspace)?,
        };
        let fallback = match bash.sandbox() {
            Sandbox::Landlock => Some(
                "bash is confined by Landlock, and asks for approval while its workspace holds a repository or another protected path",
            ),
            Sandbox::None => Some("bash has no sandbox, and every command asks for approval"),
            _ => None,
        };
        if let Some(fallback) = fallback.filter(|_| table.sandbox.is_none()) {
            terminal::note(
                WARNING,
                format_args!("note: bubblewrap is missing or does not work, so {fallback}"),
            );
        }
        bash = self.protected(&table.protect).fold(bash, Bash::protect);
        bash = table.read.iter().map(|path| self.resolve(path)).fold(bash, Bash::allow_read);
        for (name, value) in &table.env {
            bash = bash.env(name, super::variables::expand(value)?);
        }
        Ok(bash.network(table.network).define(|definition| table.mark(definition)).into_tool())
    }

    fn editor(&self, table: &EditorTable) -> anyhow::Result<Arc<dyn Tool>> {
        let workspace = self.resolve(&table.workspace);
        let editor = given(Editor::new(&workspace)?, table.max_characters, Editor::max_characters);
        let editor = self.protected(&table.protect).fold(editor, Editor::protect);
        Ok(editor.define(|definition| table.mark(definition)).into_tool())
    }

    #[cfg(unix)]
    fn memory(&self, table: &MemoryTable) -> anyhow::Result<Arc<dyn Tool>> {
        let memory = Memory::new(self.resolve(&table.directory))?;
        let memory = self.protected(&[]).fold(memory, Memory::protect);
        Ok(memory.define(|definition| table.mark(definition)).into_tool())
    }

    /// What no tool may change: this file and the programs that it names.
    fn protected(&self, more: &[PathBuf]) -> impl Iterator<Item = PathBuf> {
        let mut paths = vec![self.path.clone()];
        paths.extend(std::env::current_exe());
        paths.extend(self.tools.iter().flat_map(|table| files_of(&table.command, self.folder())));
        paths.extend(self.token_commands().flat_map(|command| files_of(command, self.folder())));
        paths.extend(self.mcp_servers.iter().map(|file| self.resolve(file)));
        paths.extend(self.mcp_places.values().flat_map(|it| files_of(&it.command, &it.folder)));
        let browser = self.browser.as_ref().and_then(|table| table.program.as_ref());
        paths.extend(files_of(browser.map_or(&[], std::slice::from_ref), self.folder()));
        paths.extend(more.iter().map(|path| self.resolve(path)));
        paths.into_iter()
    }

    /// A path starts at this file's folder, or with `~` at the user's home.
    pub(super) fn resolve(&self, path: &Path) -> PathBuf {
        match path.strip_prefix("~").ok().zip(dirs::home_dir()) {
            Some((rest, home)) => home.join(rest),
            None => self.folder().join(path),
        }
    }
}

/// A command's program, and each argument that names a file, such as an interpreter's script.
fn files_of(command: &[String], folder: &Path) -> Vec<PathBuf> {
    let Some((program, arguments)) = command.split_first() else { return Vec::new() };
    let program = match program.contains(std::path::is_separator) {
        true => Some(folder.join(program)),
        false => which::which(program).ok(),
    };
    let values = arguments.iter().flat_map(|argument| {
        [Some(argument.as_str()), argument.split_once('=').map(|(_, value)| value)]
    });
    let files = values.flatten().map(|value| folder.join(value));
    program.into_iter().chain(files.filter(|path| path.is_file())).collect()
}
