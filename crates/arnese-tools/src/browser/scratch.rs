//! Temporary folders that other users can't read, and that go however this process ends.

use std::io;
use std::path::Path;

use tempfile::TempDir;

/// Dropping it removes the folder.
pub(super) struct Scratch {
    folder: TempDir,
    #[cfg(unix)]
    _sweeper: tokio::process::Child,
}

impl Scratch {
    pub(super) fn new() -> io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder.prefix("arnese-").tempdir()?;
        Ok(Self {
            #[cfg(unix)]
            _sweeper: sweeper(folder.path())?,
            folder,
        })
    }

    pub(super) fn path(&self) -> &Path {
        self.folder.path()
    }
}

/// A closed terminal or a `kill -9` drops nothing, but it closes this child's input. The child then
/// gives the browser a second to die, and removes the folder.
#[cfg(unix)]
fn sweeper(folder: &Path) -> io::Result<tokio::process::Child> {
    use std::process::Stdio;

    let script = r#"trap '' HUP INT TERM; read _; command -p sleep 1; command -p rm -rf -- "$0""#;
    tokio::process::Command::new("/bin/sh")
        .args(["-c", script])
        .arg(folder)
        .env_clear()
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .process_group(0)
        .kill_on_drop(true)
        .spawn()
}
