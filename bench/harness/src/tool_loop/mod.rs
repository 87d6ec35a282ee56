//! The tool loop suite: every client runs every workload against the same loopback server.

mod chart;
mod report;
pub mod script;
mod server;
mod tls;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;

use crate::{install, process};
use script::{FINAL_TEXT, Workload};
use server::Server;
use tls::Authority;

/// A client isn't run again on a workload once it has spent this long on it.
const PATIENCE: Duration = Duration::from_secs(20);

#[derive(clap::Args)]
pub struct Options {
    #[arg(short, long, value_delimiter = ',', default_value = "arnese,rig,typescript,python")]
    clients: Vec<Client>,
    #[arg(short, long, value_delimiter = ',', default_value = "a20,a,b,a-tls,b-tls,c,d,e")]
    workloads: Vec<Workload>,
    /// Runs to take the median of; slow clients get fewer
    #[arg(short, long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    repeats: u32,
    /// Also draw the CPU times, as SVG
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    /// A profiler to run the clients under, by its full path; its cost is counted as theirs
    #[arg(last = true)]
    wrapper: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Client {
    Arnese,
    Rig,
    Typescript,
    Python,
}

impl Client {
    fn install(self) -> Result<Vec<String>> {
        match self {
            Self::Arnese => install::rust("arnese-client"),
            Self::Rig => install::rust("rig-client"),
            Self::Typescript => install::node("typescript"),
            Self::Python => install::python("client.py"),
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Arnese => "arnese",
            Self::Rig => "rig",
            Self::Typescript => "TypeScript SDK",
            Self::Python => "Python SDK",
        }
    }

    /// What the client turns on when a job asks for overlap.
    fn overlap_option(self) -> Option<&'static str> {
        match self {
            Self::Arnese => None,
            Self::Rig => Some("tool_concurrency(8)"),
            Self::Typescript => Some("runToolsEagerly"),
            Self::Python => Some("run_tools_eagerly"),
        }
    }
}

/// One client, with one setting, on one workload.
struct Series<'a> {
    workload: Workload,
    client: Client,
    command: &'a [String],
    option: Option<&'static str>,
    samples: Vec<Sample>,
    spent: Duration,
}

struct Sample {
    cpu: Duration,
    peak_rss: u64,
    /// From starting the process to its first request.
    cold_start: Duration,
    /// From the first request to the last.
    span: Duration,
    protocol: axum::http::Version,
}

/// Measures and reports. Returns whether every target that could be judged was met.
pub fn run(options: &Options) -> Result<bool> {
    let mut commands = Vec::new();
    for &client in &options.clients {
        commands.push((client, [options.wrapper.clone(), client.install()?].concat()));
    }

    let mut all = Vec::new();
    for &workload in &options.workloads {
        let mut entrants = Vec::new();
        for (client, command) in &commands {
            entrants.push(Series::new(workload, *client, command, None));
            if let (Workload::D, option @ Some(_)) = (workload, client.overlap_option()) {
                entrants.push(Series::new(workload, *client, command, option));
            }
        }
        // Clients take turns, so that a slow spell of the machine falls on all of them.
        for _ in 0..options.repeats {
            for series in entrants.iter_mut().filter(|series| series.spent < PATIENCE) {
                let title = format!("{}: {}", workload.title(), series.label());
                eprintln!("{title}");
                series.run_once().context(title)?;
            }
        }
        all.extend(entrants);
    }
    if let Some(path) = &options.chart {
        std::fs::write(path, chart::draw(&all))?;
    }
    Ok(report::print(&all))
}

impl<'a> Series<'a> {
    fn new(
        workload: Workload,
        client: Client,
        command: &'a [String],
        option: Option<&'static str>,
    ) -> Self {
        Self { workload, client, command, option, samples: Vec::new(), spent: Duration::ZERO }
    }

    fn label(&self) -> String {
        match self.option {
            Some(option) => format!("{}, `{option}`", self.client.name()),
            None => self.client.name().to_owned(),
        }
    }

    fn run_once(&mut self) -> Result<()> {
        let job = self.workload.job(self.option.is_some());
        let authority = self.workload.is_lifelike().then(Authority::new).transpose()?;
        let tls = authority.as_ref().map(|authority| authority.acceptor.clone());
        let server = Server::start(self.workload.script(&job), tls)?;
        let argv = [self.command, &[serde_json::to_string(&job)?]].concat();
        let trust: Vec<_> = authority.iter().flat_map(|it| it.trust(self.client)).collect();
        let mut env =
            vec![("ANTHROPIC_API_KEY", "dummy-key"), ("ANTHROPIC_BASE_URL", server.url())];
        env.extend(trust.iter().map(|(name, value)| (*name, value.as_str())));

        let began = Instant::now();
        let finished = process::measure(&argv, &env)?;
        self.spent += began.elapsed();

        let arrivals = server.stop();
        let (sent, expected) = (arrivals.len(), job.conversations * job.turns);
        ensure!(sent == expected, "sent {sent} requests instead of {expected}");
        ensure!(
            finished.stdout.lines().eq(vec![FINAL_TEXT; job.conversations]),
            "printed the wrong final text: {:.200}",
            finished.stdout
        );
        let ((first, protocol), (last, _)) = (arrivals[0], arrivals[sent - 1]);
        self.samples.push(Sample {
            cpu: finished.cpu,
            peak_rss: finished.peak_rss,
            cold_start: first.duration_since(finished.started)?,
            span: last.duration_since(first)?,
            protocol,
        });
        Ok(())
    }
}
