//! What the API does with a request. No I/O.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use arnese_wire::stream::Assembler;
use arnese_wire::{ApiError, Models, Reply};
use bytes::Bytes;

use crate::compose::{self, Setting, digest, unusable};
use crate::delivery::{Breaking, Delivery, EVENT_STREAM, JSON};
use crate::recent::{Recent, lock};
use crate::script::{Break, Source, Trouble};
use crate::{Fault, Request, Script, Step};

const MAX_ATTEMPT_COUNTS: usize = 100_000;

pub(crate) struct Api {
    script: Option<Script>,
    attempts: Mutex<Recent<u32>>,
    requests: AtomicU64,
}

impl Api {
    pub(crate) fn new(script: Option<Script>, _: Models) -> Self {
        let attempts = Mutex::new(Recent::new(MAX_ATTEMPT_COUNTS));
        Self { script, attempts, requests: AtomicU64::new(1) }
    }

    /// Decides the answer, and notes it on the request.
    pub(crate) fn answer(&self, request: &mut Request) -> Delivery {
        let id = format!("req_mock{:012}", self.requests.fetch_add(1, Ordering::Relaxed));
        let mut delivery = self.route(request, &id).unwrap_or_else(|refusal| {
            request.refusal = Some(refusal.clone());
            Delivery::error(refusal.status(), refusal, &id)
        });
        delivery.headers.insert(0, ("request-id".into(), id));
        request.status = delivery.status;
        delivery
    }

    fn route(&self, request: &Request, id: &str) -> Result<Delivery, ApiError> {
        match (request.method(), request.path()) {
            ("POST", "/v1/messages") => self.messages(request, id),
            _ => Err(ApiError::new(404, "Not found")),
        }
    }

    fn messages(&self, request: &Request, id: &str) -> Result<Delivery, ApiError> {
        request.whole.as_ref().map_err(Clone::clone)?;
        let seed = digest(request.field("messages").map(|messages| messages.raw()));
        let setting = Setting { request, seed };
        let unscripted = Script::from(Step::new().text("Done.").forever());
        let step = self.script.as_ref().unwrap_or(&unscripted).choose(request)?;
        let Some(fault) = self.next_fault(&step, request) else {
            return deliver(&step, &setting, None);
        };
        let mut delivery = match &fault.trouble {
            Trouble::Status { status, error } => Delivery::error(*status, error.clone(), id),
            Trouble::Body { status, body } => Delivery::whole(*status, JSON, body.as_str()),
            Trouble::Silence => Delivery::silence(),
            Trouble::Break(Break::Error(error)) if !request.is_streamed() => {
                Delivery::error(error.status(), error.clone(), id)
            }
            Trouble::Break(how) => deliver(&step, &setting, Some((how, fault.after_blocks)))?,
            Trouble::MaxTokens => deliver(&compose::cut_short(&step), &setting, None)?,
            Trouble::Refusal => deliver(&compose::refused(&step), &setting, None)?,
            Trouble::PauseTurn => deliver(&compose::pause(seed), &setting, None)?,
            Trouble::Instead(other) => deliver(&other.resolve(request), &setting, None)?,
        };
        delivery.headers.extend(fault.headers.iter().cloned());
        Ok(delivery)
    }

    fn next_fault<'s>(&self, step: &'s Step, request: &Request) -> Option<&'s Fault> {
        step.faults.first()?;
        let opening = request.messages().next().map(|message| message.text());
        let key = digest((request.credential(), opening, request.turn()));
        let mut attempts = lock(&self.attempts);
        let attempt = attempts.get(key).map_or(0, |count| *count);
        attempts.insert(key, attempt.saturating_add(1), 1);
        step.fault_of(attempt)
    }
}

fn deliver(
    step: &Step,
    setting: &Setting<'_>,
    breaking: Breaking<'_>,
) -> Result<Delivery, ApiError> {
    let is_streamed = setting.request.is_streamed();
    let reply = match &step.source {
        Source::Recorded(body) => {
            let is_untouched = breaking.is_none() && step.pace.is_zero() && step.waits.is_empty();
            if is_untouched && is_stream(body) == is_streamed {
                let content_type = if is_streamed { EVENT_STREAM } else { JSON };
                return Ok(Delivery::whole(200, content_type, body.clone()));
            }
            read_recorded(body)?
        }
        _ => compose::message(step, setting)?,
    };
    let deliver = if is_streamed { Delivery::streamed } else { Delivery::plain };
    Ok(deliver(&reply, step, breaking))
}

fn is_stream(body: &[u8]) -> bool {
    !body.trim_ascii_start().starts_with(b"{")
}

fn read_recorded(body: &Bytes) -> Result<Reply, ApiError> {
    if is_stream(body) {
        Assembler::assemble(body).map_err(unusable)
    } else {
        Reply::parse(body.clone()).map_err(unusable)
    }
}
