//! `arnese mock`: a stand-in for the API.

use std::io::Write;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use anyhow::Context;
use arnese_mock::{Mock, Request, Script};

use crate::signals::Signals;
use crate::{Status, models, serving, terminal, text};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  arnese mock --listen 127.0.0.1:0
  arnese mock --script replies.toml")]
pub(crate) struct Args {
    /// The address to listen on; port 0 takes any free port
    #[arg(long, value_name = "ADDR", value_parser = serving::address, default_value = "127.0.0.1:8788")]
    listen: SocketAddr,
    /// The replies: a script, or a recording. Without it, each offered tool is called once
    #[arg(long, value_name = "FILE")]
    script: Option<PathBuf>,
}

#[tokio::main]
pub(crate) async fn run(args: Args) -> anyhow::Result<Status> {
    let mut builder = Mock::builder()
        .listen(args.listen)
        .models(models::load()?)
        .keep_requests(0)
        .on_request(log);
    if let Some(path) = &args.script {
        builder = builder.script(read_script(path)?);
    }
    let mut signals = Signals::listen()?;
    let mock = builder.start().await?;
    serving::begin(mock.url())?;
    Ok(serving::status(signals.next().await))
}

pub(crate) fn read_script(path: &Path) -> anyhow::Result<Script> {
    Script::parse(&text::read(path)?).with_context(|| format!("{} is no script", path.display()))
}

fn log(request: &Request) {
    if let Some(refusal) = request.refusal() {
        let line = format!("{} {}: {}", request.status(), request.path(), refusal.message);
        // With standard error closed there is nowhere left to say so.
        let _ = writeln!(std::io::stderr(), "refused with {}", terminal::visible(&line));
    }
}
