//! Which memories were written after untrusted content.
//!
//! The list is a file among the memories, so that it goes wherever they are copied. A mark on a
//! folder covers all that is in it.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufReader, ErrorKind};
use std::path::{Path, PathBuf};

use arnese::Output;

use crate::files::{Folder, Place, overlap};

pub(super) const FILE: &str = ".untrusted.json";

/// The marks. While this lives, no other call in any process reads or changes a memory.
pub(super) struct Marks<'a> {
    root: &'a Path,
    file: Place<'a>,
    paths: BTreeSet<PathBuf>,
    lock: File,
}

impl<'a> Marks<'a> {
    pub(super) fn lock(folder: &'a Folder) -> Result<Self, Output> {
        let (root, file) = (&folder.workspace.root, folder.locate(Path::new(FILE), FILE)?);
        let read = || {
            let lock = File::open(root)?;
            lock.lock()?;
            Ok((lock, load(&file)?))
        };
        let (lock, paths) = read().map_err(|error: io::Error| file.explain(&error))?;
        Ok(Self { root, file, paths, lock })
    }

    /// Whether `path`, or anything in it, is marked. A listing counts, since names are text too.
    pub(super) fn touch(&self, path: &Path) -> bool {
        self.paths.iter().any(|marked| overlap(marked, path))
    }

    /// Runs a write to `place`. Its mark is saved first, so that no crash can leave it without.
    pub(super) fn around(
        &mut self,
        place: &Place<'_>,
        untrusted: bool,
        write: impl FnOnce() -> Output,
    ) -> Result<Output, Output> {
        let is_new = |path: &&Path| !self.root.join(path).exists();
        let outermost = place.path.ancestors().take_while(is_new).last();
        let path = outermost.unwrap_or(&place.path);
        let added = untrusted && !place.is_root() && self.paths.insert(path.to_owned());
        if added {
            self.save()?;
        }
        let output = write();
        let left_folders = outermost.is_some_and(|path| self.root.join(path).exists());
        if added && output.is_error() && !left_folders {
            self.paths.remove(path);
            self.save()?;
        }
        Ok(output)
    }

    /// Forgets the marks at and under `path`.
    pub(super) fn clear(&mut self, path: &Path) -> Result<(), Output> {
        let before = self.paths.len();
        self.paths.retain(|marked| !marked.starts_with(path));
        if self.paths.len() < before { self.save() } else { Ok(()) }
    }

    fn save(&self) -> Result<(), Output> {
        let save = || {
            self.file.write(None, &[&serde_json::to_vec_pretty(&self.paths)?, b"\n"])?;
            self.lock.sync_all()
        };
        save().map_err(|error| self.file.explain(&error))
    }
}

/// Whether an absolute path covers a marked memory, or the list of their names. A list that can't
/// be read could mark anything. It is replaced in one step, so reading it needs no lock.
pub(super) fn reach(folder: &Folder, path: &Path) -> bool {
    let marked = folder.locate(Path::new(FILE), FILE).ok().and_then(|file| load(&file).ok());
    let covers = |inner: &Path| overlap(&folder.workspace.root.join(inner), path);
    marked.is_none_or(|marked| marked.iter().any(|inner| covers(inner) || covers(Path::new(FILE))))
}

fn load(file: &Place<'_>) -> io::Result<BTreeSet<PathBuf>> {
    match file.open() {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(BTreeSet::new()),
        opened => Ok(serde_json::from_reader(BufReader::new(opened?))?),
    }
}

/// A child process that is being started shares the lock until it execs.
impl Drop for Marks<'_> {
    fn drop(&mut self) {
        let _ = self.lock.unlock();
    }
}
