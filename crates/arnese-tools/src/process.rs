//! Child programs that get no API credential, and outlive neither their owner nor this process.

use std::ffi::OsStr;
use std::io;

use tokio::process::{Child, Command};

/// The starts of variables that hold our credentials: the API's, each cloud's and the tracer's.
const CREDENTIALS: [&str; 13] = [
    "ANTHROPIC_",
    "AWS_BEARER_TOKEN_BEDROCK",
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_CONTAINER_",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AZURE_CLIENT_SECRET",
    "CLOUDSDK_AUTH_ACCESS_TOKEN",
    "GOOGLE_APPLICATION_CREDENTIALS",
    "OTEL_EXPORTER_OTLP_HEADERS",
    "OTEL_EXPORTER_OTLP_TRACES_HEADERS",
    "CLAUDE_CODE_OAUTH_TOKEN",
];

/// Variables that say who and where the user is, and how to reach the network. A `*` stands for
/// any text, and case is ignored.
#[cfg(any(feature = "mcp", feature = "browser"))]
const ORDINARY: &str = "*PATH *HOME USER LOGNAME SHELL TERM TMPDIR TZ LANG LANGUAGE LC_* XDG_* \
    *_PROXY SSL_CERT_* NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE VIRTUAL_ENV FONTCONFIG_* \
    APPDATA COMSPEC HOMEDRIVE LOCALAPPDATA PATHEXT PROCESSOR_ARCHITECTURE PROGRAMFILES \
    SYSTEMDRIVE SYSTEMROOT TEMP TMP USERNAME USERPROFILE";

/// A command for the user's own program, whose environment is ours without the credentials.
pub(crate) fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    for (name, _) in std::env::vars_os() {
        if CREDENTIALS.iter().any(|secret| name.as_encoded_bytes().starts_with(secret.as_bytes())) {
            command.env_remove(name);
        }
    }
    command.kill_on_drop(true);
    command
}

/// A command for someone else's program. Any variable may hold a token that is meant for another,
/// so it gets the ordinary ones alone.
#[cfg(any(feature = "mcp", feature = "browser"))]
pub(crate) fn foreign_command(program: impl AsRef<OsStr>) -> Command {
    let mut command = command(program);
    for (name, _) in std::env::vars_os() {
        let upper = name.to_string_lossy().to_ascii_uppercase();
        let fits = |pattern: &str| match pattern.split_once('*') {
            Some((start, end)) => upper.starts_with(start) && upper.ends_with(end),
            None => upper == pattern,
        };
        if !ORDINARY.split(' ').any(fits) {
            command.env_remove(name);
        }
    }
    command
}

/// A child and all that it starts. Dropping this kills them.
pub(crate) struct Tree {
    pub child: Child,
    _group: Group,
}

impl Tree {
    pub(crate) fn spawn(command: &mut Command) -> io::Result<Self> {
        let group = Group::around(command)?;
        Ok(Self { child: command.spawn()?, _group: group })
    }
}

/// A process group whose leader kills it when a pipe from us closes. The kernel closes that pipe
/// however we end, `kill -9` included.
#[cfg(unix)]
struct Group {
    leader: Child,
}

#[cfg(unix)]
impl Group {
    fn around(command: &mut Command) -> io::Result<Self> {
        use std::process::Stdio;

        let leader = Command::new("/bin/sh")
            .args(["-c", "trap '' HUP INT TERM; read _; kill -KILL 0"])
            .env_clear()
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        command.process_group(leader.id().map_or(0, u32::cast_signed));
        Ok(Self { leader })
    }
}

/// The leader would do this too, but a moment later, when the next call may have begun.
#[cfg(unix)]
impl Drop for Group {
    fn drop(&mut self) {
        use rustix::process::{Pid, Signal, kill_process_group};

        // The leader has not been waited for, so its id is still this group's.
        if let Some(group) = self.leader.id().and_then(|id| Pid::from_raw(id.cast_signed())) {
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
}

#[cfg(not(unix))]
struct Group;

#[cfg(not(unix))]
impl Group {
    fn around(_: &mut Command) -> io::Result<Self> {
        Ok(Self)
    }
}
