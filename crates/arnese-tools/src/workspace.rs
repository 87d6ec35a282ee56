//! A folder that a tool is confined to, and the paths in it that must not change.

use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use arnese::Call;

/// What git reads in a `.git` folder to learn which programs to run.
pub(crate) const GIT_CONTROLS: [&str; 4] = ["hooks", "config", "config.worktree", "commondir"];
/// As many as Linux follows.
const MAX_LINKS: usize = 40;

#[derive(Clone, Debug)]
pub(crate) struct Workspace {
    /// Absolute, and free of links.
    pub root: PathBuf,
    protected: Vec<PathBuf>,
    #[cfg(all(feature = "memory", unix))]
    memories: Vec<crate::Memory>,
}

impl Workspace {
    /// Makes the folder if it is missing.
    pub(crate) fn open(folder: &Path) -> io::Result<Self> {
        let root = fs::create_dir_all(folder).and_then(|()| folder.canonicalize());
        let named = |error: io::Error| {
            io::Error::new(error.kind(), format!("{} is no folder: {error}", folder.display()))
        };
        Ok(Self {
            root: root.map_err(named)?,
            protected: Vec::new(),
            #[cfg(all(feature = "memory", unix))]
            memories: Vec::new(),
        })
    }

    pub(crate) fn protect(&mut self, path: PathBuf) {
        self.protected.push(path);
    }

    /// Leaves the writing of these memories to their own tool, which alone keeps their marks.
    #[cfg(all(feature = "memory", unix))]
    pub(crate) fn beside(&mut self, memory: &crate::Memory) -> io::Result<()> {
        if self.root.starts_with(memory.directory()) {
            let reason = format!(
                "the workspace {} is or lies in the memory directory; give memory its own folder",
                self.root.display()
            );
            return Err(io::Error::new(io::ErrorKind::InvalidInput, reason));
        }
        self.protect(memory.directory().to_owned());
        self.memories.push(memory.clone());
        Ok(())
    }

    /// Whether reading at or under one of these absolute paths can show an untrusted memory.
    #[cfg_attr(not(all(feature = "memory", unix)), allow(unused, reason = "there is no memory"))]
    pub(crate) fn shows_untrusted<'a>(
        &self,
        paths: impl Iterator<Item = &'a Path> + Clone,
    ) -> bool {
        #[cfg(all(feature = "memory", unix))]
        if self.memories.iter().any(|memory| paths.clone().any(|path| memory.is_marked(path))) {
            return true;
        }
        false
    }

    /// Where each protected path leads now, the journal of the call's run included.
    pub(crate) fn protected<'a>(&'a self, call: &'a Call) -> impl Iterator<Item = Route> + 'a {
        self.protected.iter().map(PathBuf::as_path).chain(call.journal_path()).map(Route::of)
    }
}

/// Where a path leads, whether or not anything is there.
#[derive(Debug, Default)]
pub(crate) struct Route {
    /// Absolute, and free of `..` and of links, unless they loop.
    pub end: PathBuf,
    /// The symbolic links on the way.
    pub links: Vec<PathBuf>,
}

impl Route {
    pub(crate) fn of(path: &Path) -> Self {
        let mut route = Self::default();
        route.follow(&std::path::absolute(path).unwrap_or_else(|_| path.to_owned()));
        route
    }

    fn follow(&mut self, path: &Path) {
        for component in path.components() {
            match component {
                Component::CurDir => {}
                Component::ParentDir => drop(self.end.pop()),
                Component::RootDir | Component::Prefix(_) => self.end.push(component),
                Component::Normal(name) => {
                    self.end.push(name);
                    if self.links.len() < MAX_LINKS
                        && let Ok(target) = fs::read_link(&self.end)
                    {
                        self.links.push(self.end.clone());
                        self.end.pop();
                        self.follow(&target);
                    }
                }
            }
        }
    }
}
