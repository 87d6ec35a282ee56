//! A workspace's repositories, and the files in them that tell git which programs to run.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::workspace::{GIT_CONTROLS, Route};

/// How many levels of folders are searched for repositories.
const SEARCH_DEPTH: u8 = 3;
/// A submodule's name is a path, which makes as many levels under `modules`.
const MODULE_DEPTH: u8 = 32;
/// Controls that most repositories lack, each with a content that means the same as none.
const STAND_INS: [(&str, &str); 2] = [("commondir", "./\n"), ("config.worktree", "")];

#[derive(Clone, Debug)]
pub(super) struct Repositories {
    root: PathBuf,
    /// From the root: each `.git` near the top, and the folders of their submodules.
    found: Vec<PathBuf>,
}

impl Repositories {
    pub(super) fn find(root: &Path) -> Self {
        // The workspace may yet become a repository.
        let mut found = vec![root.join(".git")];
        search(root, SEARCH_DEPTH, &mut found);
        let inner = found.iter().filter_map(|git| git.strip_prefix(root).ok());
        let mut found: Vec<_> = inner.map(Path::to_owned).collect();
        found.dedup();
        Self { root: root.to_owned(), found }
    }

    /// What no command may change.
    pub(super) fn controls(&self) -> impl Iterator<Item = Route> {
        self.folders().flat_map(|git| {
            let needed = needed(&git.end);
            let mut controls: Vec<_> = needed.iter().map(|name| git.join(name)).collect();
            controls.retain(|control| control.exists || !control.links.is_empty());
            // No mount can keep a missing file from being made, except one on its folder. This
            // also holds a `.git` file, which names the real folder.
            if controls.len() < needed.len() {
                controls.push(git);
            }
            controls
        })
    }

    /// Gives each repository the controls that it lacks, to mount over.
    pub(super) fn complete(&self) -> StandIns {
        // A command may have left a link to another place.
        let inside = self.folders().map(|git| git.end).filter(|git| git.starts_with(&self.root));
        StandIns(inside.filter_map(|git| Some((complete(&git).ok()?, git))).collect())
    }

    /// Those that exist now, and the folders of their linked worktrees.
    fn folders(&self) -> impl Iterator<Item = Route> {
        let root = Route::at(&self.root);
        let found = self.found.iter().map(move |git| root.join(git));
        found.filter(|git| git.exists || !git.links.is_empty()).flat_map(|git| {
            let worktrees = fs::read_dir(git.end.join("worktrees")).into_iter().flatten().flatten();
            let worktrees = worktrees.map(|entry| Path::new("worktrees").join(entry.file_name()));
            worktrees
                .map(|worktree| git.join(worktree))
                .collect::<Vec<_>>()
                .into_iter()
                .chain([git])
        })
    }
}

/// The repositories that hold [`STAND_INS`], each with a lock that all of its shells share.
/// If this is dropped, they stay, and the next shell to end removes them.
#[derive(Debug, Default)]
pub(super) struct StandIns(Vec<(File, PathBuf)>);

impl StandIns {
    /// For when the shell is gone. Removing a file lifts every mount on it, so only the last
    /// shell of a repository does.
    pub(super) fn remove(self) {
        for (lock, git) in self.0 {
            if lock.try_lock().is_ok() {
                for (name, content) in STAND_INS {
                    let path = git.join(name);
                    if holds(&path, content) {
                        let _ = fs::remove_file(path);
                    }
                }
            }
            // A child process that is being started shares the lock until it execs.
            let _ = lock.unlock();
        }
    }
}

/// A linked worktree takes its hooks and its configuration from its repository.
fn needed(git: &Path) -> &'static [&'static str] {
    let is_worktree = git.parent().is_some_and(|parent| parent.ends_with("worktrees"));
    if is_worktree && !git.ends_with(".git") { &GIT_CONTROLS[2..] } else { &GIT_CONTROLS }
}

fn complete(git: &Path) -> io::Result<File> {
    // By way of `.`, so that only a folder opens.
    let lock = File::open(git.join("."))?;
    // Whoever holds it alone is removing the stand-ins, which takes a moment.
    for _ in 0..100 {
        match lock.try_lock_shared() {
            Err(fs::TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(1)),
            _ => break,
        }
    }
    if needed(git).contains(&"hooks") {
        let _ = fs::create_dir(git.join("hooks"));
        let _ = File::create_new(git.join("config"));
    }
    let is_missing = |(name, _): &(&str, &str)| git.join(name).symlink_metadata().is_err();
    for (name, content) in STAND_INS.into_iter().filter(is_missing).filter(|_| !is_displaced(git)) {
        // In one step, since git fails on a `commondir` that is still empty.
        let mut file = tempfile::Builder::new();
        let mut file = file.permissions(PermissionsExt::from_mode(0o644)).tempfile_in(git)?;
        file.write_all(content.as_bytes())?;
        let _ = file.persist_noclobber(git.join(name));
    }
    Ok(lock)
}

/// Whether settings say that there is no work tree, or where it is. Beside a `commondir`, git would
/// ignore them.
fn is_displaced(git: &Path) -> bool {
    let config = git.join("config");
    let config = config.is_file().then(|| fs::read(config).ok());
    String::from_utf8_lossy(&config.flatten().unwrap_or_default()).lines().any(|line| {
        let setting = line.replace([' ', '\t'], "").to_lowercase();
        setting == "bare=true" || setting.starts_with("worktree=")
    })
}

fn holds(path: &Path, content: &str) -> bool {
    let fits = |file: fs::Metadata| file.is_file() && file.len() == content.len() as u64;
    path.symlink_metadata().is_ok_and(fits)
        && fs::read(path).is_ok_and(|it| it == content.as_bytes())
}

fn search(folder: &Path, depth: u8, found: &mut Vec<PathBuf>) {
    let git = folder.join(".git");
    if git.symlink_metadata().is_ok() {
        found.push(git.clone());
        search_modules(&git.join("modules"), MODULE_DEPTH, found);
    }
    if let Some(depth) = depth.checked_sub(1) {
        let is_searched =
            |inner: &PathBuf| !inner.ends_with(".git") && !inner.ends_with("node_modules");
        folders_in(folder).filter(is_searched).for_each(|inner| search(&inner, depth, found));
    }
}

fn search_modules(folder: &Path, depth: u8, found: &mut Vec<PathBuf>) {
    let Some(depth) = depth.checked_sub(1) else { return };
    for mut inner in folders_in(folder) {
        if inner.join("HEAD").is_file() {
            found.push(inner.clone());
            inner.push("modules");
        }
        search_modules(&inner, depth, found);
    }
}

fn folders_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
        .map(|entry| entry.path())
}
