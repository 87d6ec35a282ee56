//! Exports the library's spans over OTLP, when OpenTelemetry's standard variables ask for it.

use std::collections::HashMap;
use std::sync::Once;

use anyhow::bail;
use opentelemetry::ContextGuard;
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::TracerProvider;
use opentelemetry_otlp::{Protocol, WithExportConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::{OTelSdkError, OTelSdkResult};
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::{SdkTracerProvider, SpanData, SpanExporter};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;

use crate::terminal::{self, WARNING};

/// Runs `command` with its spans exported. A fault in tracing is reported, and stops nothing.
pub(crate) fn traced<T>(command: impl FnOnce() -> T) -> T {
    let Some(Ok(provider)) = is_wanted().then(|| install().inspect_err(warn)) else {
        return command();
    };
    let _parent = adopt_parent();
    let outcome = command();
    if let Err(error @ OTelSdkError::Timeout(_)) = provider.shutdown() {
        warn(&error);
    }
    outcome
}

fn is_wanted() -> bool {
    if is_one_of("OTEL_SDK_DISABLED", &["true"]) {
        return false;
    }
    match variable("OTEL_TRACES_EXPORTER") {
        Some(names) => names.split(',').any(|name| name.trim().eq_ignore_ascii_case("otlp")),
        None => exporter_setting("ENDPOINT").is_some(),
    }
}

fn install() -> anyhow::Result<SdkTracerProvider> {
    let protocol = match exporter_setting("PROTOCOL").map(|name| name.to_lowercase()).as_deref() {
        None | Some("http/protobuf") => Protocol::HttpBinary,
        Some("http/json") => Protocol::HttpJson,
        Some(other) => bail!("the protocol is `{other}`; use `http/protobuf` or `http/json`"),
    };
    let exporter = opentelemetry_otlp::SpanExporter::builder().with_http().with_protocol(protocol);
    let provider = SdkTracerProvider::builder()
        .with_resource(resource())
        .with_batch_exporter(Reporting(exporter.build()?))
        .build();
    let spans = tracing_opentelemetry::layer()
        .with_tracer(provider.tracer("arnese"))
        .with_location(false)
        .with_target(false)
        .with_threads(false)
        .with_tracked_inactivity(false);
    // Other crates' spans and events may hold anything, credentials included.
    let ours = Targets::new().with_target("arnese::trace", Level::INFO);
    tracing::subscriber::set_global_default(tracing_subscriber::registry().with(ours).with(spans))?;
    arnese::trace::capture_content(is_one_of(
        "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT",
        &["true", "span_only", "span_and_event"],
    ));
    Ok(provider)
}

fn resource() -> Resource {
    let detected = Resource::builder().build();
    match detected.get(&"service.name".into()) {
        Some(name) if !name.as_str().starts_with("unknown_service") => detected,
        _ => Resource::builder().with_service_name("arnese").build(),
    }
}

/// Makes this thread's spans children of the span that started the process, if one did.
fn adopt_parent() -> ContextGuard {
    let carrier: HashMap<_, _> = ["TRACEPARENT", "TRACESTATE"]
        .into_iter()
        .filter_map(|name| Some((name.to_lowercase(), variable(name)?)))
        .collect();
    TraceContextPropagator::new().extract(&carrier).attach()
}

/// The SDK drops a batch that it can't export without a word.
#[derive(Debug)]
struct Reporting(opentelemetry_otlp::SpanExporter);

impl SpanExporter for Reporting {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        self.0.export(batch).await.inspect_err(warn)
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.0.set_resource(resource);
    }
}

fn warn(error: &impl std::fmt::Display) {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        terminal::note(WARNING, format_args!("warning: spans were not exported: {error}"));
    });
}

fn exporter_setting(name: &str) -> Option<String> {
    variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{name}"))
        .or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{name}")))
}

fn is_one_of(name: &str, values: &[&str]) -> bool {
    variable(name).is_some_and(|value| values.contains(&&*value.to_lowercase()))
}

fn variable(name: &str) -> Option<String> {
    Some(std::env::var(name).ok()?.trim().to_owned()).filter(|value| !value.is_empty())
}
