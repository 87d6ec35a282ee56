//! Memory with many open streams, and over many requests.

use anyhow::{Context, Result};
use futures_util::{StreamExt, TryStreamExt, stream};
use http_body_util::BodyExt;

use super::Verdict;
use super::entrant::{Entrant, Proxy};
use super::traffic::{Size, numbered};
use super::upstream::{Reply, Upstream};
use crate::table;

const STREAMS: usize = 2_000;
const STREAMS_MIB: f64 = 150.0;
/// Requests on their way at one time.
const AT_ONCE: usize = 16;
const SOAK_ROUNDS: usize = 10;
const SOAK_ROUND: usize = 10_000;
const FLAT_MIB: f64 = 1.0;

/// The entrants that are fast enough for these workloads.
fn native(entrants: &[Entrant]) -> impl Iterator<Item = &Entrant> {
    entrants.iter().filter(|entrant| entrant.proxy != Proxy::Litellm)
}

pub async fn open_streams(entrants: &[Entrant]) -> Result<Vec<Verdict>> {
    let upstream = Upstream::start(Reply::Held)?;
    let (mut rows, mut verdicts) = (Vec::new(), Vec::new());
    for size in [Size::Small, Size::Large] {
        let (title, request) =
            (format!("2,000 open streams, {}", size.title()), size.request(true));
        eprintln!("{title}");
        for entrant in native(entrants) {
            let proxy = entrant.start(&upstream).await?;
            let opening = stream::iter(0..STREAMS).map(async |number| {
                let mut reply = proxy.open(numbered(&request, number)).await?;
                reply.frame().await.context("the stream ended")??;
                anyhow::Ok(reply)
            });
            let _open: Vec<_> = opening.buffer_unordered(AT_ONCE).try_collect().await?;
            let peak = proxy.peak_rss()?;
            rows.push([title.clone(), entrant.proxy.name().to_owned(), format!("{peak:.1}")]);
            verdicts.extend((entrant.proxy == Proxy::Arnese).then(|| Verdict {
                workload: title.clone(),
                result: format!("{peak:.1} MiB"),
                target: format!("< {STREAMS_MIB} MiB"),
                met: peak < STREAMS_MIB,
            }));
        }
    }
    table::print(["Workload", "Proxy", "Peak RSS, MiB"], &rows);
    Ok(verdicts)
}

pub async fn soak(entrants: &[Entrant]) -> Result<Vec<Verdict>> {
    let upstream = Upstream::start(Reply::Streamed)?;
    let [small, large] = [Size::Small, Size::Large].map(|size| size.request(true));
    let request = |number| numbered(if number % 100 == 0 { &large } else { &small }, number);
    let (mut rows, mut verdicts) = (Vec::new(), Vec::new());
    for entrant in native(entrants) {
        eprintln!("100,000 requests: {}", entrant.proxy.name());
        let proxy = entrant.start(&upstream).await?;
        let mut rss = [0.0; SOAK_ROUNDS];
        for (round, rss) in rss.iter_mut().enumerate() {
            let numbers = stream::iter(round * SOAK_ROUND..(round + 1) * SOAK_ROUND).map(Ok);
            numbers.try_for_each_concurrent(AT_ONCE, |number| proxy.ask(request(number))).await?;
            *rss = proxy.rss()?;
        }
        let readings = rss.map(|rss| format!("{rss:.1}")).join(", ");
        rows.push([entrant.proxy.name().to_owned(), readings]);
        let growth = rss[SOAK_ROUNDS - 1] - rss[0];
        verdicts.extend((entrant.proxy == Proxy::Arnese).then(|| Verdict {
            workload: "100,000 requests".to_owned(),
            result: format!("{growth:+.1} MiB after the first 10,000"),
            target: format!("≤ {FLAT_MIB} MiB"),
            met: growth <= FLAT_MIB,
        }));
    }
    table::print(["Proxy", "RSS after each 10,000 requests, MiB"], &rows);
    Ok(verdicts)
}
