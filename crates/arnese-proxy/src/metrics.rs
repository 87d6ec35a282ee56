//! Counting what happens, for Prometheus and for a summary, and telling the log.

use std::error::Error;
use std::sync::Arc;

use http::StatusCode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

use crate::builder::Observer;
use crate::{Event, EventKind};

pub(crate) const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// What a proxy has done since it started.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// Requests received, without those for health and metrics.
    pub requests: u64,
    /// Requests that were mended.
    pub repaired: u64,
    /// Requests with a fault that was left: sent as they were, or rejected.
    pub faulty: u64,
    /// 400s from the upstream.
    pub refused: u64,
    /// Times that a conversation lost its cache.
    pub cache_losses: u64,
    /// Times that a request could not be read, sent, answered in full or recorded.
    pub failures: u64,
}

type By<T> = Family<[(&'static str, T); 1], Counter>;

#[derive(Default)]
pub(crate) struct Metrics {
    requests: Counter,
    pub repaired: Counter,
    pub faulty: Counter,
    refused: Counter,
    cache_losses: Counter,
    failures: Counter,
    responses: By<u16>,
    repairs: By<&'static str>,
    findings: By<&'static str>,
    open: Gauge,
}

/// Where events go.
pub(crate) struct Monitor {
    pub metrics: Metrics,
    observer: Observer,
}

/// One request's line to the monitor. The request counts as open while this lives.
pub(crate) struct Reporter {
    request: u64,
    monitor: Arc<Monitor>,
}

impl Monitor {
    pub(crate) fn new(observer: Observer) -> Arc<Self> {
        Arc::new(Self { metrics: Metrics::default(), observer })
    }

    pub(crate) fn open(self: &Arc<Self>) -> Arc<Reporter> {
        self.metrics.open.inc();
        Arc::new(Reporter { request: self.metrics.requests.inc() + 1, monitor: self.clone() })
    }
}

impl Reporter {
    pub(crate) fn tell(&self, kind: EventKind) {
        self.monitor.metrics.count(&kind);
        (self.monitor.observer)(&Event { request: self.request, kind });
    }

    /// Tells of a failure with all its causes, and returns the text.
    pub(crate) fn fail(&self, what: &str, error: &(dyn Error + 'static)) -> String {
        let causes = std::iter::successors(Some(error), |&error| error.source());
        let why = causes.fold(what.to_owned(), |why, cause| format!("{why}: {cause}"));
        self.tell(EventKind::Failed(why.clone()));
        why
    }
}

impl Drop for Reporter {
    fn drop(&mut self) {
        self.monitor.metrics.open.dec();
    }
}

impl Metrics {
    pub(crate) fn answered(&self, status: StatusCode) {
        self.responses.get_or_create(&[("status", status.as_u16())]).inc();
    }

    fn count(&self, kind: &EventKind) {
        let add = |by: &By<_>, fault: &crate::Violation| {
            by.get_or_create(&[("rule", fault.rule)]).inc_by(fault.count as u64)
        };
        match kind {
            EventKind::Repaired(fault) => add(&self.repairs, fault),
            EventKind::Found(fault) | EventKind::Rejected(fault) => add(&self.findings, fault),
            EventKind::Refused { .. } => self.refused.inc(),
            EventKind::CacheLost(_) => self.cache_losses.inc(),
            EventKind::Failed(_) => self.failures.inc(),
        };
    }

    pub(crate) fn summary(&self) -> Summary {
        Summary {
            requests: self.requests.get(),
            repaired: self.repaired.get(),
            faulty: self.faulty.get(),
            refused: self.refused.get(),
            cache_losses: self.cache_losses.get(),
            failures: self.failures.get(),
        }
    }

    /// The text that Prometheus scrapes.
    pub(crate) fn render(&self, held_bytes: usize) -> String {
        let mut all = Registry::with_prefix("arnese_proxy");
        let held: Gauge = Gauge::default();
        held.set(held_bytes.try_into().unwrap_or(i64::MAX));
        all.register("requests", "Requests received", self.requests.clone());
        all.register("responses", "Responses begun", self.responses.clone());
        all.register("repaired_requests", "Requests mended", self.repaired.clone());
        all.register("faulty_requests", "Requests with a fault left", self.faulty.clone());
        all.register("repairs", "Places mended", self.repairs.clone());
        all.register("findings", "Faults found and left", self.findings.clone());
        all.register("upstream_refusals", "400s from the upstream", self.refused.clone());
        all.register("cache_losses", "Prompt caches lost", self.cache_losses.clone());
        all.register("failures", "Failures to read, send, relay or record", self.failures.clone());
        all.register("open_requests", "Requests not yet answered in full", self.open.clone());
        all.register("held_bytes", "Bytes of bodies in memory", held);
        let mut text = String::new();
        // Writing to a string can't fail.
        let _ = prometheus_client::encoding::text::encode(&mut text, &all);
        text
    }
}
