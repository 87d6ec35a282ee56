//! `arnese proxy`: mends requests on their way to the API.

mod client;

use std::ffi::OsString;
use std::io::Write;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use anyhow::Context;
use arnese_check::Rule;
use arnese_proxy::{Event, Proxy, ProxyBuilder, Summary, Upstream};
use humantime::{format_rfc3339_seconds, parse_duration};

use crate::config::given;
use crate::signals::Signals;
use crate::{Status, models, serving, terminal};

const API: &str = "https://api.anthropic.com";
const PORT: u16 = 8787;
const MIB: usize = 1024 * 1024;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  arnese proxy -- python app.py
  arnese proxy --mode observe --record requests.jsonl")]
pub(crate) struct Args {
    /// The address to listen on; port 0 takes any free port [default: 127.0.0.1:8787, or a free
    /// port with a COMMAND]
    #[arg(long, value_name = "ADDR", value_parser = serving::address)]
    listen: Option<SocketAddr>,
    /// Where requests go [default: https://api.anthropic.com, or with a COMMAND the
    /// ANTHROPIC_BASE_URL that it would have used]
    #[arg(long, value_name = "URL")]
    upstream: Option<String>,
    /// What to do with a request that the API would refuse
    #[arg(long, value_enum, default_value_t = Mode::Repair)]
    mode: Mode,
    /// Append each exchange to FILE as a JSON line, without credentials
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    /// Neither report nor mend this rule
    #[arg(long, value_name = "RULE", value_parser = rule)]
    ignore: Vec<String>,
    /// The largest Messages request, in MiB [default: 128]
    #[arg(long, value_name = "MIB", value_parser = mebibytes)]
    max_body: Option<usize>,
    /// The most memory for all bodies in flight, in MiB [default: 512]
    #[arg(long, value_name = "MIB", value_parser = mebibytes)]
    max_in_flight: Option<usize>,
    /// How long a client may stall while sending [default: 75s]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    read_timeout: Option<Duration>,
    /// How long open requests may take to finish after a signal to stop
    #[arg(long, value_name = "TIME", value_parser = parse_duration, default_value = "10m")]
    grace: Duration,
    /// A client to run with ANTHROPIC_BASE_URL set to the proxy, which ends when it does
    #[arg(last = true)]
    command: Vec<OsString>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Mode {
    /// Make the safe repairs
    Repair,
    /// Report it, and send it as it is
    Observe,
    /// Answer with the API's 400, and send nothing
    Reject,
}

// One thread relays more than the API's rate limits allow, and spends nothing on waking others.
#[tokio::main(flavor = "current_thread")]
pub(crate) async fn run(args: Args) -> anyhow::Result<Status> {
    let builder = args.builder()?;
    let mut signals = Signals::listen()?;
    if let [program, arguments @ ..] = &args.command[..] {
        let host = args.address().ip();
        std::process::exit(client::run(builder, host, program, arguments, signals).await?);
    }
    let proxy = builder.on_event(|event| log(std::io::stderr(), event)).start().await?;
    serving::begin(proxy.url())?;
    let signal = signals.next().await;
    let deadline = async {
        let _ = tokio::time::timeout(args.grace, signals.next()).await;
    };
    say("stopping once open requests finish; signal again to cut them");
    say(&summarize(&proxy.shut_down(deadline).await));
    Ok(serving::status(signal))
}

impl Args {
    fn address(&self) -> SocketAddr {
        let port = if self.command.is_empty() { PORT } else { 0 };
        self.listen.unwrap_or((Ipv4Addr::LOCALHOST, port).into())
    }

    fn builder(&self) -> anyhow::Result<ProxyBuilder> {
        let mode = match self.mode {
            Mode::Repair => arnese_proxy::Mode::Repair,
            Mode::Observe => arnese_proxy::Mode::Observe,
            Mode::Reject => arnese_proxy::Mode::Reject,
        };
        let mut proxy = Proxy::builder(self.upstream()?).listen(self.address()).mode(mode);
        proxy = self.ignore.iter().fold(proxy.models(models::load()?), ProxyBuilder::ignore);
        proxy = given(proxy, self.record.as_ref(), ProxyBuilder::record);
        proxy = given(proxy, self.max_body, ProxyBuilder::max_body);
        proxy = given(proxy, self.max_in_flight, ProxyBuilder::max_in_flight);
        Ok(given(proxy, self.read_timeout, ProxyBuilder::read_timeout))
    }

    /// A client's key must go where it would have gone without the proxy. With no client to run,
    /// the variable more likely names this very proxy.
    fn upstream(&self) -> anyhow::Result<Upstream> {
        let inherited = std::env::var(client::BASE_URL).unwrap_or_default();
        let (url, source) = match &self.upstream {
            Some(url) => (url.as_str(), "--upstream"),
            None if self.command.is_empty() || inherited.is_empty() => (API, "the default"),
            None => (inherited.as_str(), client::BASE_URL),
        };
        url.parse().with_context(|| format!("{source} is no base URL"))
    }
}

fn rule(name: &str) -> Result<String, &'static str> {
    Rule::named(name).map(|rule| rule.name.to_owned()).ok_or("there is no such rule")
}

fn mebibytes(text: &str) -> Result<usize, &'static str> {
    let bytes = text.parse().ok().and_then(|count: usize| count.checked_mul(MIB));
    bytes.filter(|&bytes| bytes > 0).ok_or("give a whole number of MiB, from 1 up")
}

fn log(mut sink: impl Write, event: &Event) {
    let text = terminal::visible(&event.to_string()).replace('\n', "\\n");
    let line = format!("{} {text}\n", format_rfc3339_seconds(SystemTime::now()));
    // A log that can't be written must not stop the traffic.
    let _ = sink.write_all(line.as_bytes());
}

fn say(text: &str) {
    let _ = writeln!(std::io::stderr(), "arnese proxy: {}", terminal::visible(text));
}

fn summarize(summary: &Summary) -> String {
    let Summary { requests, repaired, faulty, refused, cache_losses, failures, .. } = *summary;
    let plural = if requests == 1 { "" } else { "s" };
    let notable = [
        (faulty, "with faults left"),
        (refused, "refused by the upstream"),
        (cache_losses, "lost the cache"),
        (failures, "failed"),
    ];
    let start = format!("{requests} request{plural}, {repaired} repaired");
    let notable = notable.into_iter().filter(|(count, _)| *count > 0);
    notable.fold(start, |text, (count, what)| format!("{text}, {count} {what}"))
}
