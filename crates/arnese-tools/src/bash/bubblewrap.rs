//! A sandbox of namespaces: the shell sees only what is mounted for it.

use std::ffi::OsString;
use std::path::Path;

use super::pins::Pins;
use super::sandbox::{Access, System};

pub(super) const TEMPORARY: &str = "/tmp";

/// The arguments of `bwrap`. A later mount covers an earlier one.
pub(super) fn arguments(system: &System, access: &Access, pins: &Pins) -> Vec<OsString> {
    let mut arguments = Vec::<OsString>::new();
    let mut add = |flags: &str, paths: &[&Path]| {
        arguments.extend(flags.split(' ').map(Into::into).chain(paths.iter().map(Into::into)));
    };
    add("--unshare-all --unshare-user --cap-drop ALL --die-with-parent --new-session", &[]);
    if access.network {
        add("--share-net", &[]);
    }
    add("--proc /proc --dev /dev --tmpfs", &[Path::new(TEMPORARY)]);
    System::folders().for_each(|folder| add("--ro-bind-try", &[folder, folder]));
    for path in &system.hidden {
        if path.is_dir() {
            add("--tmpfs", &[path]);
        } else if path.exists() {
            add("--ro-bind /dev/null", &[path]);
        }
    }
    // What is in the workspace needs no mount, and a command could have made it a link.
    let readable = access.readable.iter().filter(|path| !path.starts_with(&access.workspace));
    readable.for_each(|path| add("--ro-bind-try", &[path, path]));
    add("--bind", &[&access.workspace, &access.workspace]);
    for (path, read_only) in pins.mounts() {
        add(if read_only { "--ro-bind" } else { "--bind" }, &[path, path]);
    }
    add("--remount-ro / --", &[]);
    arguments
}
