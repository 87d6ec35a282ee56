//! A folder that a tool is confined to, and the paths in it that must not change.

mod route;

use std::path::{Path, PathBuf};
use std::{fs, io};

use arnese::Call;

#[cfg(all(feature = "memory", unix))]
use crate::memory::directories as memories;
pub(crate) use route::Route;

/// What git reads in a `.git` folder to learn which programs to run.
pub(crate) const GIT_CONTROLS: [&str; 4] = ["hooks", "config", "config.worktree", "commondir"];

#[derive(Clone, Debug)]
pub(crate) struct Workspace {
    /// Absolute, and free of links.
    pub root: PathBuf,
    protected: Vec<PathBuf>,
}

impl Workspace {
    /// Makes the folder if it is missing.
    pub(crate) fn open(folder: &Path) -> io::Result<Self> {
        let root = fs::create_dir_all(folder).and_then(|()| folder.canonicalize());
        let named = |error: io::Error| {
            io::Error::new(error.kind(), format!("{} is no folder: {error}", folder.display()))
        };
        Ok(Self { root: root.map_err(named)?, protected: Vec::new() })
    }

    pub(crate) fn protect(&mut self, path: &Path) {
        self.protected.push(path.to_owned());
    }

    /// Only the memory tool may write memories, since it alone keeps their marks.
    pub(crate) fn check_outside_memory(&self) -> io::Result<()> {
        if memories::near(&self.root).iter().any(|memory| self.root.starts_with(memory)) {
            let reason = format!(
                "the workspace {} is or lies in the memory directory; give memory its own folder",
                self.root.display()
            );
            return Err(io::Error::new(io::ErrorKind::InvalidInput, reason));
        }
        Ok(())
    }

    /// Whether reading at or under an absolute path can show another tool's untrusted memory.
    pub(crate) fn shows_untrusted(&self, path: &Path) -> bool {
        // From the root where possible, since the rest may differ in case alone.
        let near = memories::near(if path.starts_with(&self.root) { &self.root } else { path });
        let mut others = near.into_iter().filter(|memory| *memory != self.root);
        others.any(|memory| memories::is_marked(&memory, path))
    }

    /// Where each protected path leads now: those named, the run's journal, and memories inside.
    pub(crate) fn protected<'a>(&'a self, call: &'a Call) -> impl Iterator<Item = Route> + 'a {
        let named = self.protected.iter().map(PathBuf::as_path).chain(call.journal_path());
        let memories =
            memories::near(&self.root).into_iter().filter(|it| !self.root.starts_with(it));
        named.map(Route::of).chain(memories.map(|memory| Route::of(&memory)))
    }
}

#[cfg(not(all(feature = "memory", unix)))]
mod memories {
    use super::{Path, PathBuf};

    pub(super) fn near(_: &Path) -> Vec<PathBuf> {
        Vec::new()
    }

    pub(super) fn is_marked(_: &Path, _: &Path) -> bool {
        false
    }
}
