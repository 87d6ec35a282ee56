//! The protected paths inside a workspace, as mounts that hold them in place.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use arnese::Call;

use crate::workspace::{GIT_CONTROLS, Route, Workspace};

/// How many levels of folders are searched for repositories.
const SEARCH_DEPTH: u8 = 3;

#[derive(Debug, Default)]
pub(super) struct Pins {
    /// A folder sorts ahead of what it holds, which is the order to mount them in.
    mounts: BTreeMap<PathBuf, Pin>,
    /// Something protected is missing or lies behind a link, and no mount can hold either.
    is_loose: bool,
}

#[derive(Debug)]
struct Pin {
    /// Otherwise it is a folder on the way, which only must not be renamed.
    read_only: bool,
    inode: Option<u64>,
}

impl Pins {
    pub(super) fn of(workspace: &Workspace, repositories: &[PathBuf], call: &Call) -> Self {
        let (mut pins, root) = (Self::default(), &workspace.root);
        let controls = with_own(root, repositories).flat_map(|git| controls(&git));
        for route in workspace.protected(call).chain(controls.map(|path| Route::of(&path))) {
            pins.is_loose |= route.links.iter().any(|link| link.starts_with(root));
            if !route.end.starts_with(root) {
                continue;
            }
            if inode(&route.end).is_none() {
                pins.is_loose = true;
                continue;
            }
            for path in route.end.ancestors().take_while(|path| path.starts_with(root)) {
                let new = || Pin { read_only: false, inode: inode(path) };
                pins.mounts.entry(path.to_owned()).or_insert_with(new).read_only |=
                    path == route.end;
            }
        }
        pins
    }

    /// Whether the workspace holds nothing to protect.
    pub(super) fn are_needless(&self) -> bool {
        self.mounts.is_empty() && self.are_enough()
    }

    /// Whether these mounts protect everything.
    pub(super) fn are_enough(&self) -> bool {
        !self.is_loose
    }

    /// A file that is replaced from outside, as `git config` and editors do, sheds its mount.
    /// One that was missing when the shell started never had one.
    pub(super) fn still_hold(&self, workspace: &Workspace, call: &Call) -> bool {
        let is_bare = |Route { end, .. }| {
            end.starts_with(&workspace.root)
                && !self.mounts.get(&end).is_some_and(|pin| pin.read_only)
                && inode(&end).is_some()
        };
        self.mounts.iter().all(|(path, pin)| inode(path) == pin.inode)
            && !(self.is_loose && workspace.protected(call).any(is_bare))
    }

    /// Removes each `commondir` that is new. Git would take the hooks and configuration from the
    /// folder that it names, and no mount can keep a missing file from being made.
    pub(super) fn undo_redirections(&self) {
        let configs = self.mounts.keys().filter(|path| path.ends_with("config"));
        for config in configs.filter(|path| path.iter().any(|name| name == ".git")) {
            let redirection = config.with_file_name("commondir");
            if !self.mounts.contains_key(&redirection) {
                let _ = fs::remove_file(redirection);
            }
        }
    }

    /// Each path, and whether it is read-only.
    pub(super) fn mounts(&self) -> impl Iterator<Item = (&Path, bool)> {
        let is_read_only = |path: &Path| self.mounts.get(path).is_some_and(|pin| pin.read_only);
        self.mounts.keys().map(move |path| (path.as_path(), path.ancestors().any(is_read_only)))
    }
}

/// The `.git` of the repositories near the top of `root`, and the folders of their submodules.
pub(super) fn repositories(root: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    search(root, SEARCH_DEPTH, &mut |folder| {
        let git = folder.join(".git");
        if git.symlink_metadata().is_ok() {
            search(&git.join("modules"), SEARCH_DEPTH, &mut |module| {
                found.extend(module.join("HEAD").is_file().then(|| module.to_owned()));
            });
            found.push(git);
        }
    });
    found
}

/// Gives each repository the empty hooks and configuration that it lacks, to mount over.
pub(super) fn complete(root: &Path, repositories: &[PathBuf]) {
    // A command may have left a link to another place.
    let is_real = |git: &PathBuf| Route::of(git).links.is_empty();
    for git in with_own(root, repositories).filter(is_real) {
        let _ = fs::create_dir(git.join("hooks"));
        let _ = fs::File::create_new(git.join("config"));
    }
}

/// The workspace may have become a repository since it was searched.
fn with_own(root: &Path, repositories: &[PathBuf]) -> impl Iterator<Item = PathBuf> {
    let own = Some(root.join(".git")).filter(|own| !repositories.contains(own));
    repositories.iter().cloned().chain(own)
}

fn controls(git: &Path) -> Vec<PathBuf> {
    let exists = |path: &PathBuf| inode(path).is_some();
    let controls: Vec<_> = GIT_CONTROLS.iter().map(|name| git.join(name)).filter(exists).collect();
    // A `.git` file names the real folder. A `.git` folder with no controls is held whole.
    if controls.is_empty() {
        Some(git.to_owned()).into_iter().filter(exists).collect()
    } else {
        controls
    }
}

fn search(folder: &Path, depth: u8, visit: &mut dyn FnMut(&Path)) {
    visit(folder);
    let Some(depth) = depth.checked_sub(1) else { return };
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let is_skipped = entry.file_name() == ".git" || entry.file_name() == "node_modules";
        if !is_skipped && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            search(&entry.path(), depth, visit);
        }
    }
}

fn inode(path: &Path) -> Option<u64> {
    path.symlink_metadata().ok().map(|metadata| metadata.ino())
}
