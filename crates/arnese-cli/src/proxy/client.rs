//! `arnese proxy -- COMMAND`: a proxy that lives as long as one client.

use std::env;
use std::ffi::{OsStr, OsString};
use std::io::IsTerminal;
use std::net::IpAddr;
use std::process::ExitStatus;
use std::sync::Arc;

use anyhow::Context;
use arnese_proxy::ProxyBuilder;
use tokio::process::Command;

use super::{log, say, summarize};
use crate::signals::{Signal, Signals};

pub(super) const BASE_URL: &str = "ANTHROPIC_BASE_URL";

/// Runs the client to its end, and returns its exit code.
pub(super) async fn run(
    builder: ProxyBuilder,
    host: IpAddr,
    program: &OsStr,
    arguments: &[OsString],
    mut signals: Signals,
) -> anyhow::Result<i32> {
    let file = tempfile::Builder::new().prefix("arnese-proxy-").suffix(".log").tempfile();
    let (file, log_path) = file.context("can't make a log file")?.into_parts();
    let file = Arc::new(file);
    let sink = file.clone();
    let proxy = builder.on_event(move |event| log(&*sink, event)).start().await?;

    let mut command = Command::new(program);
    command.args(arguments).env(BASE_URL, proxy.url());
    exempt_from_http_proxy(&mut command, &host.to_string());
    let mut child = command.spawn().with_context(|| format!("can't run {}", program.display()))?;
    let on_terminal = std::io::stdin().is_terminal() || std::io::stderr().is_terminal();
    let status = loop {
        tokio::select! {
            status = child.wait() => break status?,
            // A terminal sends Ctrl-C to the client too, which may well carry on.
            signal = signals.next() => if signal != Signal::Interrupt || !on_terminal {
                signal.send_to(&mut child);
            },
        }
    };

    let mut summary = summarize(&proxy.shut_down(async {}).await);
    if file.metadata()?.len() > 0 {
        summary += &format!("; the log is in {}", log_path.keep()?.display());
    }
    say(&summary);
    Ok(exit_code(status))
}

/// Keeps the client from handing its key, in plain HTTP, to a proxy that the environment names.
fn exempt_from_http_proxy(command: &mut Command, host: &str) {
    let either_case = |name: &str| env::var(name).or_else(|_| env::var(name.to_uppercase())).ok();
    if ["http_proxy", "https_proxy", "all_proxy"].into_iter().any(|it| either_case(it).is_some()) {
        let hosts = match either_case("no_proxy").as_deref() {
            Some("*") => return,
            None | Some("") => host.to_owned(),
            Some(hosts) => format!("{hosts},{host}"),
        };
        command.env("no_proxy", &hosts).env("NO_PROXY", &hosts);
    }
}

/// The code that a shell would report.
fn exit_code(status: ExitStatus) -> i32 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return 128 + signal;
    }
    status.code().unwrap_or(1)
}
