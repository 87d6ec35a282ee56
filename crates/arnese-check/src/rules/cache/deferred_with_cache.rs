use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "deferred-with-cache",
    summary: "A deferred tool has a cache marker.",
    cause: "A deferred tool is no part of the cached prefix. Code that marks the last tool may \
        hit one.",
    mend: "Mark the last tool that is loaded. `fix` drops the marker.",
    wording: &["Tool '<name>' cannot have both defer_loading=true and cache_control set. Tools \
        with defer_loading cannot use prompt caching."],
    evidence: "Public reports.",
    checks: &[Check::Tool(check)],
    ..Rule::ERROR
};

fn check(request: &Request<'_>, tool: &Tool<'_>, report: &mut Report<'_>) {
    if request.catalogue.markers > 0
        && let Some(marker) = tool.marker().filter(|_| tool.flag("defer_loading"))
    {
        let finding = report.add(
            &RULE,
            marker,
            format!("`{}` is deferred, so it cannot have a cache marker", tool.name),
        );
        super::offer_to_drop(marker, finding.fill(&tool.name));
    }
}
