//! The `arnese` command, run as users run it.

#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking too")]

#[cfg(target_os = "linux")]
mod builtin;
#[cfg(unix)]
mod clouds;
mod lint;
#[cfg(unix)]
mod mcp;
#[cfg(unix)]
mod otlp;
#[cfg(unix)]
mod proxy;
#[cfg(unix)]
mod receiver;
#[cfg(target_os = "linux")]
mod run;
#[cfg(unix)]
mod serving;
mod setup;
mod show;

fn closed_pipe() -> std::io::PipeWriter {
    std::io::pipe().unwrap().1
}
