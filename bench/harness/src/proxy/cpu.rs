//! CPU time for one request.

use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::Result;
use axum::body::Bytes;
use nix::time::ClockId;

use super::Verdict;
use super::entrant::{Entrant, Proxy, Running};
use super::traffic::{Size, numbered};
use super::upstream::{Reply, Upstream};
use crate::table;

const CASES: [(Size, Reply, &str); 5] = [
    (Size::Small, Reply::Plain, "plain"),
    (Size::Small, Reply::Streamed, "streamed"),
    (Size::Small, Reply::Paced, "paced"),
    (Size::Large, Reply::Plain, "plain"),
    (Size::Large, Reply::Streamed, "streamed"),
];
const WARM_UP: usize = 10;
/// A run is at least this long, and at least this many requests.
const RUN: (Duration, u32) = (Duration::from_millis(300), 20);

pub async fn measure(entrants: &[Entrant], repeats: u32) -> Result<Vec<Verdict>> {
    let upstream = Upstream::start(Reply::Plain)?;
    let mut proxies = Vec::new();
    for entrant in entrants {
        proxies.push(entrant.start(&upstream).await?);
    }
    let (mut rows, mut verdicts) = (Vec::new(), Vec::new());
    for (number, (size, reply, manner)) in CASES.into_iter().enumerate() {
        let title = format!("{}, {manner}", size.title());
        eprintln!("{title}");
        upstream.set(reply);
        let body = numbered(&size.request(reply != Reply::Plain), number);
        for proxy in proxies.iter().flat_map(|proxy| [proxy; WARM_UP]) {
            proxy.ask(body.clone()).await?;
        }
        // Proxies take turns, so that a slow spell of the machine falls on all of them.
        let (mut runs, mut parses) = (vec![Vec::new(); proxies.len()], Vec::new());
        for _ in 0..repeats {
            for (proxy, runs) in proxies.iter().zip(&mut runs) {
                runs.push(run(proxy, &body).await?);
            }
            parses.push(parse(&body)?);
        }
        let mut medians = Vec::new();
        for (proxy, runs) in proxies.iter().zip(runs) {
            let [least, median, greatest] = table::spread(runs);
            let cpu = format!("{median:.0} ({least:.0}–{greatest:.0})");
            let peak = format!("{:.1}", proxy.peak_rss()?);
            rows.push([title.clone(), proxy.proxy.name().to_owned(), cpu, peak]);
            medians.push((proxy.proxy, median));
        }
        verdicts.extend(judge(&title, &medians, table::spread(parses)[1]).into_iter().flatten());
    }
    table::print(["Request", "Proxy", "CPU a request, µs", "Peak RSS so far, MiB"], &rows);
    Ok(verdicts)
}

/// Microseconds of the proxy's CPU for each request, sent one after another.
async fn run(proxy: &Running, body: &Bytes) -> Result<f64> {
    let (started, before, mut count) = (Instant::now(), proxy.cpu()?, 0);
    while started.elapsed() < RUN.0 || count < RUN.1 {
        proxy.ask(body.clone()).await?;
        count += 1;
    }
    Ok(((proxy.cpu()? - before) / count).as_secs_f64() * 1e6)
}

/// Microseconds of CPU to parse `body` into a `Value`.
fn parse(body: &[u8]) -> Result<f64> {
    const PARSES: u32 = 50;
    let now = || ClockId::CLOCK_THREAD_CPUTIME_ID.now().map(Duration::from);
    let before = now()?;
    for _ in 0..PARSES {
        black_box(serde_json::from_slice::<serde_json::Value>(black_box(body))?);
    }
    Ok(((now()? - before) / PARSES).as_secs_f64() * 1e6)
}

fn judge(title: &str, medians: &[(Proxy, f64)], parse: f64) -> [Option<Verdict>; 2] {
    let of = |wanted| medians.iter().find(|(proxy, _)| *proxy == wanted).map(|(_, median)| *median);
    let beside = |peer| of(Proxy::Arnese).zip(of(peer));
    let litellm = beside(Proxy::Litellm).map(|(ours, theirs)| Verdict {
        workload: title.to_owned(),
        result: format!("{:.0}× less than LiteLLM", theirs / ours),
        target: "≥ 20×".to_owned(),
        met: theirs >= 20.0 * ours,
    });
    let nginx = beside(Proxy::Nginx).map(|(ours, theirs)| Verdict {
        workload: title.to_owned(),
        result: format!("{ours:.0} µs, {:.1}× nginx", ours / theirs),
        target: format!("≤ 3 × {theirs:.0} + {parse:.0} to parse = {:.0} µs", 3.0 * theirs + parse),
        met: ours <= 3.0 * theirs + parse,
    });
    [litellm, nginx]
}
