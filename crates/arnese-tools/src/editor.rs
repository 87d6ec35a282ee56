//! Anthropic's text editor tool.

use std::io;
use std::path::Path;

use arnese::{BoxFuture, Call, Definition, Output, Policy, Tool};
use serde_json::{Value, json};

use crate::files::{self, Command, Folder, Style};

/// Views, creates and edits the files of one folder, and reaches nothing outside it.
///
/// Writes are atomic, and keep a file's mode, line endings and byte-order mark. The run's journal,
/// the memory directory and a repository's hooks and configuration can't be changed.
#[derive(Clone, Debug)]
#[must_use]
pub struct Editor {
    definition: Definition,
    folder: Folder,
}

impl Editor {
    /// An editor for `workspace`, which is made if it is missing, and may not lie among memories.
    pub fn new(workspace: impl AsRef<Path>) -> io::Result<Self> {
        let entry = json!({"type": "text_editor_20250728", "name": "str_replace_based_edit_tool"});
        let folder = Folder::open(workspace.as_ref())?;
        folder.workspace.check_outside_memory()?;
        Ok(Self { definition: Definition::from_json(entry), folder })
    }

    /// Keeps it from changing a file, or anything in a folder.
    pub fn protect(mut self, path: impl AsRef<Path>) -> Self {
        self.folder.workspace.protect(path.as_ref());
        self
    }

    /// Cuts views to this length, and tells the model so.
    pub fn max_characters(self, most: usize) -> Self {
        self.define(|definition| definition.set("max_characters", most))
    }

    /// Changes the definition, such as its approval or timeout.
    pub fn define(self, change: impl FnOnce(Definition) -> Definition) -> Self {
        Self { definition: change(self.definition), ..self }
    }

    fn run(&self, call: &Call) -> Result<Output, Output> {
        let command: Command = call.input()?;
        let apart = self.folder.workspace.check_outside_memory();
        apart.map_err(|error| Output::not_run(format!("{error}.")))?;
        // Nothing else tells the model where the folder is.
        let place =
            self.folder.locate(Path::new(command.path()), command.path()).map_err(|outside| {
                outside.and(format!("Give a path in {}.", self.folder.workspace.root.display()))
            })?;
        if !command.is_view() {
            self.folder.allow_change(&place, call)?;
        }
        let most = self.definition.json().get("max_characters").and_then(Value::as_u64);
        let view_bytes = call.max_result_bytes().min(most.map_or(usize::MAX, |most| most as usize));
        let output = self.folder.run(&command, &place, &Style { noun: "file", view_bytes });
        Ok(output.untrusted(self.folder.shows_untrusted(&place)))
    }
}

impl Tool for Editor {
    fn definitions(&self) -> Vec<Definition> {
        vec![self.definition.clone()]
    }

    fn policy(&self, call: &Call, declared: Policy) -> Policy {
        files::policy(call, declared)
    }

    fn call(&self, call: Call) -> BoxFuture<'_, Output> {
        let editor = self.clone();
        Box::pin(call.blocking(move |call| editor.run(&call)))
    }
}
