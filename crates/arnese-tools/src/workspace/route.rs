//! Following a path as the system would, and seeing the links on the way.

use std::fs;
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

/// Where a path leads, whether or not anything is there.
#[derive(Clone, Debug, Default)]
pub(crate) struct Route {
    /// Absolute, and free of `..` and of links, unless they loop.
    pub end: PathBuf,
    /// The symbolic links on the way.
    pub links: Vec<PathBuf>,
    /// Whether anything is at the end.
    pub exists: bool,
}

impl Route {
    pub(crate) fn of(path: &Path) -> Self {
        Self::default().join(std::path::absolute(path).unwrap_or_else(|_| path.to_owned()))
    }

    /// A folder that is known to be absolute and free of links.
    pub(crate) fn at(folder: &Path) -> Self {
        Self { end: folder.to_owned(), links: Vec::new(), exists: true }
    }

    /// Where `path` leads from here.
    pub(crate) fn join(&self, path: impl AsRef<Path>) -> Self {
        let mut route = self.clone();
        route.follow(path.as_ref());
        route
    }

    fn follow(&mut self, path: &Path) {
        for component in path.components() {
            match component {
                Component::CurDir => {}
                Component::ParentDir => {
                    self.end.pop();
                    self.exists = self.end.exists();
                }
                Component::RootDir | Component::Prefix(_) => {
                    self.end.push(component);
                    self.exists = true;
                }
                Component::Normal(name) => {
                    self.end.push(name);
                    match fs::read_link(&self.end) {
                        Ok(target) if self.links.len() < MAX_LINKS => {
                            self.links.push(self.end.clone());
                            self.end.pop();
                            self.exists = true;
                            self.follow(&target);
                        }
                        Ok(_) => self.exists = true,
                        Err(error) => {
                            self.exists = !matches!(
                                error.kind(),
                                ErrorKind::NotFound | ErrorKind::NotADirectory
                            );
                        }
                    }
                }
            }
        }
    }
}
