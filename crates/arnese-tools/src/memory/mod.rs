//! Anthropic's memory tool.

pub(crate) mod directories;
mod marks;

use std::io;
use std::path::Path;

use arnese::{BoxFuture, Call, Definition, Output, Policy, Tool};
use serde::Deserialize;
use serde_json::json;

use crate::files::{self, Command, Folder, Place, Style};
use marks::Marks;

/// What the model calls the folder.
const ROOT: &str = "/memories";
/// The model expects longer files to be cut.
const VIEW_BYTES: usize = 16_000;

/// Files that the model keeps from one run to the next, in a folder that it knows as `/memories`.
///
/// What it writes after untrusted content has entered its conversation is marked, and is untrusted
/// again whenever a run reads it. From the moment that it is made, every `Bash` and `Editor` in the
/// process respects those marks, and can't change the folder.
#[derive(Clone, Debug)]
#[must_use]
pub struct Memory {
    definition: Definition,
    folder: Folder,
}

#[derive(Deserialize)]
struct Delete {
    path: String,
}

#[derive(Deserialize)]
struct Rename {
    old_path: String,
    new_path: String,
}

impl Memory {
    /// Memory in `directory`, which is made if it is missing.
    pub fn new(directory: impl AsRef<Path>) -> io::Result<Self> {
        let entry = json!({"type": "memory_20250818", "name": "memory"});
        let folder = Folder::open(directory.as_ref())?;
        directories::add(&folder.workspace.root);
        Ok(Self { definition: Definition::from_json(entry), folder })
    }

    /// Keeps it from changing a file, or anything in a folder.
    pub fn protect(mut self, path: impl AsRef<Path>) -> Self {
        self.folder.workspace.protect(path.as_ref());
        self
    }

    /// Changes the definition, such as its approval or timeout.
    pub fn define(self, change: impl FnOnce(Definition) -> Definition) -> Self {
        Self { definition: change(self.definition), ..self }
    }

    fn run(&self, call: &Call) -> Result<Output, Output> {
        match files::command_name(call)?.as_str() {
            "delete" => self.delete(call, &call.input()?),
            "rename" => self.rename(call, &call.input()?),
            _ => self.view_or_edit(call, &call.input()?),
        }
    }

    fn view_or_edit(&self, call: &Call, command: &Command) -> Result<Output, Output> {
        let mut marks = Marks::lock(&self.folder)?;
        let place = self.locate(command.path())?;
        let was_marked = marks.touch(&place.path) || self.folder.shows_untrusted(&place);
        let style =
            Style { noun: "memory file", view_bytes: VIEW_BYTES.min(call.max_result_bytes()) };
        let run = || self.folder.run(command, &place, &style);
        if command.is_view() {
            return Ok(run().untrusted(was_marked));
        }
        self.folder.allow_change(&place, call)?;
        let output = marks.around(&place, call.is_after_untrusted(), run)?;
        if !matches!(command, Command::Create { .. }) {
            return Ok(output.untrusted(was_marked));
        }
        if !output.is_error() && !call.is_after_untrusted() {
            marks.clear(&place.path)?;
        }
        Ok(output)
    }

    fn delete(&self, call: &Call, Delete { path }: &Delete) -> Result<Output, Output> {
        let mut marks = Marks::lock(&self.folder)?;
        let (place, is_dir) = self.existing(path, call)?;
        let removed = place.parent().and_then(|parent| match is_dir {
            true => parent.remove_dir_all(place.name()),
            false => parent.remove_file(place.name()),
        });
        removed.map_err(|error| place.explain(&error))?;
        marks.clear(&place.path)?;
        Ok(Output::text(format!("Successfully deleted {path}")))
    }

    fn rename(
        &self,
        call: &Call,
        Rename { old_path, new_path }: &Rename,
    ) -> Result<Output, Output> {
        let mut marks = Marks::lock(&self.folder)?;
        let ((old, _), new) = (self.existing(old_path, call)?, self.entry(new_path, call)?);
        if new.metadata().is_ok() {
            return Err(Output::error(format!("Error: The destination {new_path} already exists")));
        }
        if new.path.starts_with(&old.path) {
            return Err(Output::error(format!("Error: {old_path} can't be moved into itself")));
        }
        let untrusted = call.is_after_untrusted() || marks.touch(&old.path);
        let rename = || old.parent()?.rename(old.name(), &new.make_parent()?, new.name());
        let output = marks.around(&new, untrusted, || match rename() {
            Ok(()) => Output::text(format!("Successfully renamed {old_path} to {new_path}")),
            Err(error) => new.explain(&error),
        })?;
        if !output.is_error() {
            marks.clear(&old.path)?;
        }
        Ok(output)
    }

    fn locate<'a>(&'a self, path: &'a str) -> Result<Place<'a>, Output> {
        unreserved(self.folder.locate(inner(path)?, path)?)
    }

    /// What `path` names, to be moved or removed: for a link, the link itself.
    fn entry<'a>(&'a self, path: &'a str, call: &Call) -> Result<Place<'a>, Output> {
        let inner = inner(path)?;
        let Some((parent, name)) = inner.parent().zip(inner.file_name()) else {
            return Err(Output::error(format!("Error: {path} can't be deleted or renamed")));
        };
        let mut place = self.folder.locate(parent, path)?;
        place.path.push(name);
        self.folder.allow_change(&place, call)?;
        unreserved(place)
    }

    /// An entry, and whether it is a directory.
    fn existing<'a>(&'a self, path: &'a str, call: &Call) -> Result<(Place<'a>, bool), Output> {
        let place = self.entry(path, call)?;
        match place.metadata() {
            Ok(metadata) => Ok((place, metadata.is_dir())),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                Err(Output::error(format!("Error: The path {path} does not exist")))
            }
            Err(error) => Err(place.explain(&error)),
        }
    }
}

fn inner(path: &str) -> Result<&Path, Output> {
    let outside = |_| Output::error(format!("The path {path} is not in {ROOT}."));
    Path::new(path).strip_prefix(ROOT).map_err(outside)
}

fn unreserved(place: Place<'_>) -> Result<Place<'_>, Output> {
    if !place.is_root() && files::overlap(&place.path, Path::new(marks::FILE)) {
        return Err(Output::error(format!("The path {} is reserved.", place.shown)));
    }
    Ok(place)
}

impl Tool for Memory {
    fn definitions(&self) -> Vec<Definition> {
        vec![self.definition.clone()]
    }

    fn policy(&self, call: &Call, declared: Policy) -> Policy {
        files::policy(call, declared)
    }

    fn call(&self, call: Call) -> BoxFuture<'_, Output> {
        let memory = self.clone();
        Box::pin(call.blocking(move |call| memory.run(&call)))
    }
}
