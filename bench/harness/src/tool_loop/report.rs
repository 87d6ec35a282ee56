//! The measurements, and arnese's standing against each target.

use super::script::{IDEAL_SPAN_MS, Workload};
use super::{Client, Sample, Series};
use crate::table;

#[derive(Clone, Copy)]
pub enum Metric {
    Cpu,
    Memory,
    Span,
    ColdStart,
}

/// What arnese's figure is compared with.
#[derive(Clone, Copy)]
enum Bar {
    /// This many times less than the best peer.
    BestPeer(f64),
    /// No more than rig.
    Rig,
    /// At most this many percent over the ideal.
    Ideal(f64),
}

const TARGETS: [(Workload, Metric, Bar); 6] = [
    (Workload::A, Metric::Cpu, Bar::BestPeer(8.0)),
    (Workload::B, Metric::Cpu, Bar::BestPeer(5.0)),
    (Workload::B, Metric::Memory, Bar::BestPeer(2.0)),
    (Workload::C, Metric::Cpu, Bar::BestPeer(10.0)),
    (Workload::D, Metric::Span, Bar::Ideal(2.0)),
    (Workload::E, Metric::ColdStart, Bar::Rig),
];

/// Ratios that are reported, and have no target.
const UNJUDGED: [(Workload, Metric); 3] = [
    (Workload::ATls, Metric::Cpu),
    (Workload::BTls, Metric::Cpu),
    (Workload::BTls, Metric::Memory),
];

impl Metric {
    fn name(self) -> &'static str {
        match self {
            Self::Cpu => "CPU, ms",
            Self::Memory => "Peak RSS, MiB",
            Self::Span => "First to last request, ms",
            Self::ColdStart => "To first request, ms",
        }
    }

    fn of(self, sample: &Sample) -> f64 {
        match self {
            Self::Cpu => sample.cpu.as_secs_f64() * 1e3,
            Self::Memory => sample.peak_rss as f64 / f64::from(1 << 20),
            Self::Span => sample.span.as_secs_f64() * 1e3,
            Self::ColdStart => sample.cold_start.as_secs_f64() * 1e3,
        }
    }

    fn spread(self, series: &Series) -> [f64; 3] {
        table::spread(series.samples.iter().map(|sample| self.of(sample)).collect())
    }

    pub fn median(self, series: &Series) -> f64 {
        self.spread(series)[1]
    }
}

/// Prints the tables. Returns whether every target that could be judged was met.
pub fn print(all: &[Series]) -> bool {
    let [cpu, memory, span, cold_start] =
        [Metric::Cpu, Metric::Memory, Metric::Span, Metric::ColdStart].map(Metric::name);
    let rows: Vec<_> = all.iter().map(measurements).collect();
    table::print(["Workload", "Client", "Protocol", "Runs", cpu, memory, span, cold_start], &rows);

    let (rows, met): (Vec<_>, Vec<_>) =
        TARGETS.iter().filter_map(|&target| judge(target, all)).unzip();
    if !rows.is_empty() {
        table::print(
            ["Workload", "Measure", "arnese", "Against", "Result", "Target", "Verdict"],
            &rows,
        );
    }
    let rows: Vec<_> = UNJUDGED.iter().filter_map(|&measure| compare(measure, all)).collect();
    if !rows.is_empty() {
        table::print(["Workload", "Measure", "arnese", "Against", "Result"], &rows);
    }
    !met.contains(&false)
}

/// arnese beside the best peer, if both were measured.
fn compare((workload, metric): (Workload, Metric), all: &[Series]) -> Option<[String; 5]> {
    let (row, _) = judge((workload, metric, Bar::BestPeer(1.0)), all)?;
    row.first_chunk().cloned()
}

fn measurements(series: &Series) -> [String; 8] {
    let [least, cpu, greatest] = Metric::Cpu.spread(series).map(figure);
    [
        series.workload.title().to_owned(),
        series.label(),
        format!("{:?}", series.samples[0].protocol),
        series.samples.len().to_string(),
        format!("{cpu} ({least}–{greatest})"),
        figure(Metric::Memory.median(series)),
        figure(Metric::Span.median(series)),
        figure(Metric::ColdStart.median(series)),
    ]
}

/// A row of the targets table and whether it passes, if both sides were measured.
fn judge(
    (workload, metric, bar): (Workload, Metric, Bar),
    all: &[Series],
) -> Option<([String; 7], bool)> {
    let best = |admits: fn(Client) -> bool| {
        all.iter()
            .filter(|series| series.workload == workload && admits(series.client))
            .map(|series| (series.label(), metric.median(series)))
            .min_by(|a, b| a.1.total_cmp(&b.1))
    };
    let (_, ours) = best(|client| client == Client::Arnese)?;
    let beats = |(name, theirs): (String, f64), times: f64| {
        let ratio = theirs / ours;
        (name, theirs, format!("{ratio:.2}× less"), format!("≥ {times}×"), ratio >= times)
    };
    let (name, theirs, result, target, met) = match bar {
        Bar::BestPeer(times) => beats(best(|client| client != Client::Arnese)?, times),
        Bar::Rig => beats(best(|client| client == Client::Rig)?, 1.0),
        Bar::Ideal(percent) => {
            let over = (ours / IDEAL_SPAN_MS - 1.0) * 100.0;
            let (result, target) = (format!("{over:.2}% over"), format!("≤ {percent}%"));
            ("ideal".to_owned(), IDEAL_SPAN_MS, result, target, over <= percent)
        }
    };
    let row = [
        workload.title().to_owned(),
        metric.name().to_owned(),
        figure(ours),
        format!("{name}: {}", figure(theirs)),
        result,
        target,
        table::verdict(met),
    ];
    Some((row, met))
}

fn figure(value: f64) -> String {
    format!("{value:.0$}", usize::from(value < 100.0))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn series(client: Client, cpu_ms: &[u64]) -> Series<'static> {
        let sample = |&ms| Sample {
            cpu: Duration::from_millis(ms),
            peak_rss: 0,
            cold_start: Duration::ZERO,
            span: Duration::ZERO,
            protocol: Default::default(),
        };
        let samples = cpu_ms.iter().map(sample).collect();
        Series { samples, ..Series::new(Workload::A, client, &[], None) }
    }

    #[test]
    fn a_target_compares_medians_with_the_best_peer() {
        let passes = |ours: &[u64]| {
            let peers = [series(Client::Rig, &[2000]), series(Client::Python, &[900, 1100])];
            let mut all = Vec::from(peers);
            all.push(series(Client::Arnese, ours));
            judge(TARGETS[0], &all).map(|(_, met)| met)
        };
        assert_eq!(passes(&[999, 124, 1]), Some(true));
        assert_eq!(passes(&[999, 126, 1]), Some(false));
    }
}
