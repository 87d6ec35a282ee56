use super::loaded;
use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "unprefixed-tools",
    summary: "Among many tools, some have a bare verb such as `search` for a name.",
    cause: "With tools from several services, such a name does not say what it acts on.",
    mend: "Lead each name with its service or subject, as in `github_search`.",
    evidence: "Anthropic's documentation on defining tools and on troubleshooting tool use.",
    checks: &[Check::Definitions(check)],
    ..Rule::ADVICE
};

const MANY: usize = 15;

const VERBS: [&str; 14] = [
    "add", "create", "delete", "find", "get", "list", "lookup", "query", "remove", "run", "search",
    "send", "set", "update",
];

fn check(request: &Request<'_>, report: &mut Report<'_>) {
    let count = request.catalogue.tools - request.catalogue.deferred;
    if count < MANY {
        return;
    }
    for tool in
        loaded(request).filter(|tool| VERBS.iter().any(|verb| tool.name.eq_ignore_ascii_case(verb)))
    {
        report.add(
            &RULE,
            &tool,
            format!("among {count} tools, `{}` does not say what it acts on", tool.name),
        );
    }
}
