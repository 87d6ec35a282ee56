//! The proxy suite: each proxy stands between the same client and the same loopback upstream.

mod cpu;
mod entrant;
mod growth;
mod memory;
mod shapes;
mod traffic;
mod upstream;

use anyhow::Result;
use clap::ValueEnum;
use nix::sys::resource::{Resource, getrlimit, setrlimit};

use crate::table;
use entrant::{Entrant, Proxy};
use shapes::Shape;

#[derive(clap::Args)]
pub struct Options {
    #[arg(short, long, value_delimiter = ',', default_value = "arnese,nginx,litellm")]
    proxies: Vec<Proxy>,
    #[arg(short, long, value_delimiter = ',', default_value = "cpu,streams,soak,shapes")]
    workloads: Vec<Workload>,
    /// The rows of the `shapes` workload [default: all]
    #[arg(short, long, value_delimiter = ',')]
    shapes: Vec<Shape>,
    /// Runs to take the median of
    #[arg(short, long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    repeats: u32,
    /// An `arnese` command to measure, in place of building this checkout's
    #[arg(long)]
    arnese: Option<String>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Workload {
    Cpu,
    Streams,
    Soak,
    Shapes,
}

/// One of arnese's figures against its target.
struct Verdict {
    workload: String,
    result: String,
    target: String,
    met: bool,
}

/// Measures and reports. Returns whether every target that could be judged was met.
pub fn run(options: &Options) -> Result<bool> {
    let (_, most) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, most, most)?;
    let install = |&proxy| Entrant::install(proxy, options.arnese.as_deref());
    let has_peers = options.workloads != [Workload::Shapes];
    let wanted = options.proxies.iter().filter(|_| has_peers);
    let entrants = wanted.map(install).collect::<Result<Vec<_>>>()?;
    let shapes = if options.shapes.is_empty() { Shape::value_variants() } else { &options.shapes };

    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let mut verdicts = Vec::new();
    for workload in &options.workloads {
        verdicts.extend(match workload {
            Workload::Cpu => runtime.block_on(cpu::measure(&entrants, options.repeats)),
            Workload::Streams => runtime.block_on(memory::open_streams(&entrants)),
            Workload::Soak => runtime.block_on(memory::soak(&entrants)),
            Workload::Shapes => {
                let arnese = install(&Proxy::Arnese)?.program;
                runtime.block_on(growth::measure(&arnese, shapes)).map(|()| Vec::new())
            }
        }?);
    }
    let all_met = verdicts.iter().all(|verdict| verdict.met);
    let row =
        |Verdict { workload, result, target, met }| [workload, result, target, table::verdict(met)];
    let rows: Vec<_> = verdicts.into_iter().map(row).collect();
    if !rows.is_empty() {
        table::print(["Workload", "arnese", "Target", "Verdict"], &rows);
    }
    Ok(all_met)
}
