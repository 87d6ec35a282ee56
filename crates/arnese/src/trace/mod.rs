//! `tracing` spans for each run, request and call, by OpenTelemetry's GenAI conventions.
//!
//! They have the target `arnese::trace` and the level `INFO`. A span that a tool opens nests under
//! its call. No span holds content until [`capture_content`] asks for it.

mod content;

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use arnese_wire::{Models, Reply, Usage, json};
use tracing::field::Empty;
use tracing::{Instrument, Span, info, info_span};

use crate::{Agent, Call, Cause, ClientError, Finished, Output, Request, RunError, Update};

static CAPTURE_CONTENT: AtomicBool = AtomicBool::new(false);

/// Sets whether spans hold prompts, replies, the input and result of calls, and the text of
/// errors. Like a subscriber, it holds for the whole process.
pub fn capture_content(capture: bool) {
    CAPTURE_CONTENT.store(capture, Ordering::Relaxed);
}

/// The span is made at once, so that it has its parent even if `work` moves to another task.
pub(crate) fn run<F>(agent: &Agent, work: F) -> impl Future<Output = F::Output> + use<F>
where
    F: Future<Output = Result<Finished, RunError>>,
{
    let span = info_span!(
        "invoke_agent",
        "gen_ai.operation.name" = "invoke_agent",
        "gen_ai.provider.name" = agent.0.client.provider(),
        "gen_ai.request.model" = agent.0.settings.model(),
        "gen_ai.usage.input_tokens" = Empty,
        "gen_ai.usage.cache_read.input_tokens" = Empty,
        "gen_ai.usage.cache_write.input_tokens" = Empty,
        "gen_ai.usage.output_tokens" = Empty,
        "arnese.run.status" = Empty,
        "arnese.run.turns" = Empty,
        "arnese.run.cost_usd" = Empty,
        "error.type" = Empty,
        "otel.status_code" = Empty,
        "otel.status_description" = Empty,
    );
    // Boxed, since an async block would hold a second copy of this large future.
    let work = Box::pin(work.instrument(span.clone()));
    async move {
        let outcome = work.await;
        let (cause, turns, usage) = match &outcome {
            Ok(finished) => (None, finished.turns(), finished.usage()),
            Err(error) => (Some(error.cause()), error.turns(), error.usage()),
        };
        record_usage(&span, usage);
        span.record("arnese.run.status", cause.map_or("finished", Cause::name));
        span.record("arnese.run.turns", i64::from(turns));
        span.record("arnese.run.cost_usd", usage.cost_usd);
        match cause {
            // Someone chose these, and nothing went wrong.
            None | Some(Cause::Paused(_) | Cause::Cancelled) => {}
            Some(Cause::Client(error)) => fail(&span, error_type(error), || error.to_string()),
            Some(cause) => fail(&span, cause.name(), || cause.to_string()),
        }
        outcome
    }
}

/// One request, with all its attempts.
pub(crate) struct Chat {
    pub span: Span,
    /// Until the first event of the reply.
    start: Option<Instant>,
}

impl Chat {
    pub(crate) fn new(provider: &str, request: &Request) -> Self {
        let model = || request.parameters().get_str("model").unwrap_or_default();
        let max_tokens = || request.parameters().get("max_tokens")?.as_number::<i64>();
        let span = info_span!(
            "chat",
            "otel.name" = format_args!("chat {}", model()),
            "otel.kind" = "client",
            "gen_ai.operation.name" = "chat",
            "gen_ai.provider.name" = provider,
            "gen_ai.request.model" = &*model(),
            "gen_ai.request.max_tokens" = max_tokens(),
            "gen_ai.response.id" = Empty,
            "gen_ai.response.model" = Empty,
            "gen_ai.response.finish_reasons" = Empty,
            "gen_ai.response.time_to_first_chunk" = Empty,
            "gen_ai.usage.input_tokens" = Empty,
            "gen_ai.usage.cache_read.input_tokens" = Empty,
            "gen_ai.usage.cache_write.input_tokens" = Empty,
            "gen_ai.usage.output_tokens" = Empty,
            "gen_ai.system_instructions" = Empty,
            "gen_ai.input.messages" = Empty,
            "gen_ai.output.messages" = Empty,
            "error.type" = Empty,
            "otel.status_code" = Empty,
            "otel.status_description" = Empty,
        );
        record_content(&span, "gen_ai.system_instructions", || content::system(request));
        record_content(&span, "gen_ai.input.messages", || content::new_messages(request));
        Self { start: (!span.is_disabled()).then(Instant::now), span }
    }

    pub(crate) fn note(&mut self, update: &Update<'_>) {
        if let Update::Retrying { error, delay, .. } = update {
            let (kind, ms) = (error_type(error), delay.as_millis() as i64);
            info!(parent: &self.span, { "error.type" = kind, "arnese.retry.delay_ms" = ms }, "retry");
        } else if let Some(start) = self.start.take() {
            self.span.record("gen_ai.response.time_to_first_chunk", start.elapsed().as_secs_f64());
        }
    }

    pub(crate) fn end(self, outcome: Result<Reply, ClientError>) -> Result<Reply, ClientError> {
        let span = self.span;
        match &outcome {
            _ if span.is_disabled() => {}
            Err(error) => fail(&span, error_type(error), || error.to_string()),
            Ok(reply) => {
                // A `tracing` field can't be a list, so this is its JSON.
                let reasons = json::array([json::quote(reply.stop_reason().as_str())]);
                span.record("gen_ai.response.finish_reasons", reasons);
                span.record("gen_ai.response.id", reply.json().root().get_str("id").as_deref());
                span.record("gen_ai.response.model", reply.model().as_deref());
                record_usage(&span, reply.usage(Models::builtin()));
                record_content(&span, "gen_ai.output.messages", || content::reply(reply));
            }
        }
        outcome
    }
}

/// One call, whether or not its tool gets to run.
pub(crate) struct ToolCall(Span);

impl ToolCall {
    pub(crate) fn new(call: &Call) -> Self {
        let span = info_span!(
            "execute_tool",
            "otel.name" = format_args!("execute_tool {}", call.full_name()),
            "gen_ai.operation.name" = "execute_tool",
            "gen_ai.tool.name" = call.full_name(),
            "gen_ai.tool.type" = "function",
            "gen_ai.tool.call.id" = call.id(),
            "gen_ai.tool.call.arguments" = Empty,
            "gen_ai.tool.call.result" = Empty,
            "error.type" = Empty,
            "otel.status_code" = Empty,
            "otel.status_description" = Empty,
        );
        record_content(&span, "gen_ai.tool.call.arguments", || content::input(call.input.root()));
        Self(span)
    }

    pub(crate) async fn run(self, work: impl Future<Output = Output>) -> Output {
        let output = work.instrument(self.0.clone()).await;
        self.end(&output, if output.outcome_unknown { "outcome_unknown" } else { "tool_error" });
        output
    }

    pub(crate) fn skip(self, output: &Output) {
        self.end(output, "not_run");
    }

    fn end(self, output: &Output, error_type: &str) {
        let text = || content::clip(&output.to_text()).into_owned();
        if output.is_error() {
            fail(&self.0, error_type, text);
        } else {
            record_content(&self.0, "gen_ai.tool.call.result", text);
        }
    }
}

/// The conventions count cached tokens as input, which the API does not.
fn record_usage(span: &Span, usage: Usage) {
    for (name, tokens) in [
        ("gen_ai.usage.input_tokens", usage.prompt_tokens()),
        ("gen_ai.usage.cache_read.input_tokens", usage.cache_read_tokens),
        ("gen_ai.usage.cache_write.input_tokens", usage.cache_write_tokens),
        ("gen_ai.usage.output_tokens", usage.output_tokens),
    ] {
        // OpenTelemetry has no unsigned numbers, and would get a string.
        span.record(name, i64::try_from(tokens).ok());
    }
}

fn record_content(span: &Span, name: &str, content: impl FnOnce() -> String) {
    if !span.is_disabled() && CAPTURE_CONTENT.load(Ordering::Relaxed) {
        span.record(name, content());
    }
}

/// An error's text counts as content, since it may quote some.
fn fail(span: &Span, error_type: &str, text: impl FnOnce() -> String) {
    span.record("error.type", error_type);
    span.record("otel.status_code", "error");
    record_content(span, "otel.status_description", text);
}

fn error_type(error: &ClientError) -> &str {
    match error {
        ClientError::Api { error, .. } => &error.kind,
        ClientError::NoCredential | ClientError::Setup(_) => "setup",
        ClientError::Connection(_) => "connection",
        ClientError::Silent(_) => "timeout",
        ClientError::Unreadable(_) => "unreadable",
    }
}

#[cfg(doctest)]
#[doc = include_str!("../../../../docs/tracing.md")]
struct Manual;
