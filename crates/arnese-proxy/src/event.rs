//! What the proxy has to tell. It names rules and places, never a conversation's text.

use std::fmt;

/// Something worth a line in a log. A valid request that is served causes none.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Event {
    /// The number of the request, counted from 1.
    pub request: u64,
    /// What happened.
    pub kind: EventKind,
}

/// What happened to a request.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum EventKind {
    /// A fault was mended.
    Repaired(Violation),
    /// A fault was found and left.
    Found(Violation),
    /// The proxy refused the request for this fault.
    Rejected(Violation),
    /// The upstream answered with a 400.
    Refused {
        /// The fault that its words mean, if they are known.
        fault: Option<Violation>,
        /// Its `request-id` header.
        request_id: Option<String>,
    },
    /// The conversation can't read what its last request cached, for this reason.
    CacheLost(String),
    /// The request could not be read, sent, answered in full or recorded, for this reason.
    Failed(String),
}

/// All the places where one request breaks one rule.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Violation {
    /// The rule's name.
    pub rule: &'static str,
    /// How many places.
    pub count: usize,
    /// The dotted path of the first. Empty for the request as a whole.
    pub at: String,
    /// What is wrong there, or what was done about it.
    pub message: String,
}

impl Violation {
    pub(crate) fn new(rule: &'static str, at: &str, message: &str) -> Self {
        Self { rule, count: 1, at: at.to_owned(), message: message.to_owned() }
    }

    /// One fault a rule, so that a bug repeated down a long history is told once a request.
    pub(crate) fn by_rule(all: impl Iterator<Item = Self>) -> Vec<Self> {
        let mut faults: Vec<Self> = Vec::new();
        for next in all {
            match faults.iter_mut().find(|fault| fault.rule == next.rule) {
                Some(fault) => fault.count += next.count,
                None => faults.push(next),
            }
        }
        faults
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "request {}: ", self.request)?;
        match &self.kind {
            EventKind::Repaired(fault) => write!(f, "repaired {fault}"),
            EventKind::Found(fault) => write!(f, "found {fault}"),
            EventKind::Rejected(fault) => write!(f, "rejected for {fault}"),
            EventKind::Refused { fault, request_id } => {
                f.write_str("the upstream answered 400")?;
                if let Some(id) = request_id {
                    write!(f, " ({id})")?;
                }
                match fault {
                    Some(fault) => write!(f, " for {fault}"),
                    None => f.write_str(" for no known rule; the client has its words"),
                }
            }
            EventKind::CacheLost(why) => write!(f, "cache lost: {why}"),
            EventKind::Failed(why) => write!(f, "failed: {why}"),
        }
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.rule)?;
        if !self.at.is_empty() {
            write!(f, " at {}", self.at)?;
        }
        if self.count > 1 {
            write!(f, " and {} more", self.count - 1)?;
        }
        write!(f, ": {}", self.message)
    }
}
