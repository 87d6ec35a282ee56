use crate::rules::prelude::*;
use crate::tally::Void;

pub(super) static RULE: Rule = Rule {
    name: "empty-assistant-content",
    summary: "An assistant message in mid-history is empty.",
    cause: "A reply can be empty, and a filter can empty one. The API refused this in 2025 and \
        has since been seen to take it.",
    mend: "Leave the message out.",
    evidence: "Public reports on both sides.",
    checks: &[Check::TurnEnd(check)],
    ..Rule::WARNING
};

fn check(context: &Context<'_>, next: Option<Role>, report: &mut Report<'_>) {
    for place in super::voids(context, Void::Message).filter(|_| next == Some(Role::User)) {
        report.add(&RULE, place, "this assistant message is empty");
    }
}
