//! Runs the checks: over the head, over each message as it comes, and at the end.

use std::sync::LazyLock;

use arnese_wire::Node;

use crate::item::Entry;
use crate::report::{Report, Scope};
use crate::request::Request;
use crate::rule::Check;
use crate::{Finding, Ledger, Rule, Severity};

/// What a check of the history is shown.
pub(crate) struct Context<'a> {
    pub request: &'a Request<'a>,
    pub ledger: &'a Ledger,
}

/// What is remembered of the messages so far.
#[derive(Clone, Default)]
pub(crate) struct History {
    pub ledger: Ledger,
    pub findings: Vec<Finding>,
}

fn checks(request: &Request<'_>) -> &'static [Check] {
    fn down_to(least: Severity) -> Vec<Check> {
        let rules = Rule::all().filter(|rule| rule.severity <= least);
        rules.flat_map(|rule| rule.checks).copied().collect()
    }
    static ERRORS: LazyLock<Vec<Check>> = LazyLock::new(|| down_to(Severity::Error));
    static ALL: LazyLock<Vec<Check>> = LazyLock::new(|| down_to(Severity::Advice));
    if request.options.errors_only { &ERRORS } else { &ALL }
}

pub(crate) fn check_definitions(request: &Request<'_>) -> Vec<Finding> {
    let mut report = Report::new(Scope::Head(request.head));
    for check in checks(request) {
        if let Check::Definitions(check) = check {
            check(request, &mut report);
        }
    }
    for tool in request.tools() {
        report.scope = Scope::Tool(tool.index, tool.node);
        for check in checks(request) {
            if let Check::Tool(check) = check {
                check(request, &tool, &mut report);
            }
        }
    }
    report.finish(request.options).collect()
}

pub(crate) fn check_parameters(request: &Request<'_>) -> Vec<Finding> {
    let mut report = Report::new(Scope::Head(request.head));
    for check in checks(request) {
        if let Check::Parameters(check) = check {
            check(request, &mut report);
        }
    }
    report.finish(request.options).collect()
}

impl History {
    pub(crate) fn push(&mut self, request: &Request<'_>, message: Node<'_>) {
        let index = self.ledger.message_count();
        let entry = Entry::read(index, message);
        let mut report = Report::new(Scope::Message(index, message));
        let context = Context { request, ledger: &self.ledger };
        for check in checks(request) {
            match check {
                Check::TurnEnd(check) if self.ledger.starts_turn(entry.role) => {
                    check(&context, entry.role, &mut report);
                }
                Check::Message(check) => check(&context, &entry, &mut report),
                _ => {}
            }
        }
        self.ledger.enter(&entry);
        for mut item in entry.items() {
            item.answer = self.ledger.answer(&item);
            if let Some(block) = item.place.block {
                report.scope = Scope::Block(index, block, item.node);
            }
            let context = Context { request, ledger: &self.ledger };
            for check in checks(request) {
                if let Check::Block(kind, check) = check
                    && *kind == item.kind
                {
                    check(&context, &item, &mut report);
                }
            }
            self.ledger.record(&item);
        }
        self.findings.extend(report.finish(request.options));
    }

    /// The faults that the request has because it ends here.
    pub(crate) fn check_end(&self, request: &Request<'_>) -> Vec<Finding> {
        let mut report = Report::new(Scope::Head(request.head));
        let context = Context { request, ledger: &self.ledger };
        for check in checks(request) {
            if let Check::TurnEnd(check) = check {
                check(&context, None, &mut report);
            }
        }
        report.finish(request.options).collect()
    }
}
