//! Deciding what to send for a request that holds a conversation. No I/O.

use arnese_check::{Endpoint, Finding, Options, Rule, check, explain, first_refused, fix};
use arnese_wire::json::{ErrorKind, Kind};
use arnese_wire::{ApiError, Json};
use bytes::Bytes;
use http::header::{CONTENT_ENCODING, CONTENT_LENGTH};
use http::{HeaderValue, Request};

use crate::budget::Lease;
use crate::builder::Config;
use crate::cache::{CacheWatch, Turn};
use crate::thinking::{self, Recovery, Unbound};
use crate::{Mode, Violation, coding, headers};

pub(crate) struct Inspector {
    mode: Mode,
    options: Options,
    max_body: usize,
    unbound: Unbound,
    caches: CacheWatch,
}

/// A request as it will go upstream, and what was learned about it.
pub(crate) struct Inspected {
    pub request: Request<Bytes>,
    /// Its body, if that can be read.
    json: Option<Json>,
    pub repairs: Vec<Violation>,
    /// The errors that are still in it.
    pub findings: Vec<Violation>,
    /// The answer to give in place of sending it.
    pub rejection: Option<ApiError>,
    /// What to file once it is served, if it uses the cache.
    turn: Option<Turn>,
    pub lease: Lease,
}

impl Inspector {
    pub(crate) fn new(config: &Config) -> Self {
        let Config { mode, max_body, .. } = *config;
        Self {
            mode,
            options: config.check.clone(),
            max_body,
            unbound: Unbound::new(),
            caches: CacheWatch::new(),
        }
    }

    pub(crate) fn inspect(
        &self,
        endpoint: Endpoint,
        request: Request<Bytes>,
        mut lease: Lease,
    ) -> Inspected {
        let plain = coding::decode(request.headers(), request.body(), self.max_body, &mut lease);
        let parsed = plain.map(Json::parse);
        let (repairs, findings) = (Vec::new(), Vec::new());
        let mut inspected = Inspected {
            request,
            json: None,
            repairs,
            findings,
            rejection: None,
            turn: None,
            lease,
        };
        let json = match parsed {
            // The checker also takes a bare list of messages, which is no request.
            Some(Ok(json)) if json.root().kind() == Kind::Object => json,
            // The API reads other character sets too, and may read deeper than we do.
            Some(Err(error)) if !matches!(error.kind, ErrorKind::NotUtf8 | ErrorKind::TooDeep) => {
                self.note_bad_syntax(&error.to_string(), &mut inspected);
                return inspected;
            }
            _ => return inspected,
        };
        let options = self.options(endpoint, &inspected.request);
        inspected.json = Some(json.clone());
        let left = match self.mode {
            Mode::Repair => self.repair(&json, &options, &mut inspected),
            Mode::Observe | Mode::Reject => check(&json, &options),
        };
        if self.mode == Mode::Reject {
            inspected.rejection = first_refused(&left).and_then(Finding::refusal);
        }
        let found = |finding: &Finding| {
            Violation::new(finding.rule.name, &finding.at, finding.rule.summary)
        };
        inspected.findings = Violation::by_rule(left.iter().filter(|f| f.is_error()).map(found));
        if endpoint == Endpoint::Messages {
            self.follow(&mut inspected);
        }
        inspected
    }

    /// Changes a request that was refused for `fault` into one worth sending again, if there is one.
    pub(crate) fn recover(
        &self,
        fault: &Violation,
        inspected: &mut Inspected,
    ) -> Option<Violation> {
        if self.mode != Mode::Repair || fault.rule != thinking::RULE || self.ignores(fault.rule) {
            return None;
        }
        let recovery = self.unbound.recover(inspected.json.as_ref()?)?;
        let repair = recovery.fault.clone();
        inspected.apply(recovery);
        if inspected.turn.is_some() {
            self.follow(inspected);
        }
        Some(repair)
    }

    /// The checker reads only JSON, so this one fault is the proxy's to find.
    fn note_bad_syntax(&self, why: &str, inspected: &mut Inspected) {
        const RULE: &str = "invalid-json";
        if !self.ignores(RULE) {
            inspected.findings.push(Violation::new(RULE, "", why));
            inspected.rejection = (self.mode == Mode::Reject)
                .then(|| ApiError::new(400, format!("The request body is not valid JSON: {why}")));
        }
    }

    fn ignores(&self, rule: &str) -> bool {
        self.options.ignore.iter().any(|ignored| ignored == rule)
    }

    fn follow(&self, inspected: &mut Inspected) {
        let json = inspected.json.as_ref();
        inspected.turn = json.and_then(|json| CacheWatch::read(json, &self.options.models));
    }

    /// Notes that a request was served, and says why if it lost its conversation's cache.
    pub(crate) fn served(&self, inspected: &mut Inspected) -> Option<String> {
        let (turn, json) = (inspected.turn.take()?, inspected.json.as_ref()?);
        self.caches.served(turn, json, inspected.request.headers())
    }

    /// Mends what is safe to mend, and returns what is left.
    fn repair(&self, json: &Json, options: &Options, inspected: &mut Inspected) -> Vec<Finding> {
        let fixed = fix(json, options, arnese_check::Mode::Proxy);
        let recovery = self.unbound.forestall(&fixed.json);
        if !fixed.done.is_empty() {
            let done =
                fixed.done.iter().map(|it| Violation::new(it.rule.name, &it.at, &it.message));
            inspected.repairs = Violation::by_rule(done);
            inspected.replace_body(fixed.json);
        }
        if let Some(recovery) = recovery {
            inspected.apply(recovery);
        }
        fixed.left
    }

    fn options(&self, endpoint: Endpoint, request: &Request<Bytes>) -> Options {
        let mut options = self.options.clone();
        options.endpoint = endpoint;
        options.api_version = headers::version(request.headers());
        options.betas = Some(headers::betas(request.headers()));
        options
    }
}

impl Inspected {
    /// The fault that the upstream's 400 for this request tells of.
    pub(crate) fn explain(&self, error: &ApiError) -> Option<Violation> {
        let told = explain(&format!("{} {}", error.message, error.code.as_deref().unwrap_or("")));
        // The API words some rules alike, and counts merged messages as one. A finding knows better.
        let is_found = |rule: &&'static Rule| self.findings.iter().find(|it| it.rule == rule.name);
        let found = told.rules.iter().find_map(|rule| Some((rule, Some(&is_found(rule)?.at))));
        let (rule, at) = found.or_else(|| Some((told.rules.first()?, told.at.as_ref())))?;
        let message = format!("{} See `arnese explain {}`.", rule.summary, rule.name);
        Some(Violation::new(rule.name, at.map_or("", String::as_str), &message))
    }

    fn apply(&mut self, Recovery { json, beta, fault }: Recovery) {
        let mut betas = headers::betas(self.request.headers());
        if let Some(beta) = beta.filter(|beta| !betas.iter().any(|sent| sent == beta)) {
            betas.push(beta.to_owned());
            if let Ok(value) = HeaderValue::try_from(betas.join(",")) {
                self.request.headers_mut().insert(headers::BETA, value);
            }
        }
        self.replace_body(json);
        self.repairs.push(fault);
    }

    fn replace_body(&mut self, json: Json) {
        let headers = self.request.headers_mut();
        headers.remove(CONTENT_ENCODING);
        headers.insert(CONTENT_LENGTH, json.as_bytes().len().into());
        *self.request.body_mut() = json.as_bytes().clone();
        self.json = Some(json);
    }
}
