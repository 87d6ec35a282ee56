use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "all-deferred",
    summary: "Every tool has `defer_loading`.",
    cause: "The model finds deferred tools through a search tool, which must itself be loaded.",
    mend: "Load the search tool, and the few tools that are used most. `fix --unsafe` loads one.",
    wording: &["At least one tool must have defer_loading=false. All tools cannot be deferred."],
    fragments: &["All tools have defer_loading: true", "All tools have defer_loading set"],
    evidence: "A recorded refusal, and Anthropic's documentation on tool search.",
    stage: Stage::Deferred,
    checks: &[Check::Definitions(check)],
    ..Rule::ERROR
};

fn check(request: &Request<'_>, report: &mut Report<'_>) {
    if request.catalogue.deferred == request.catalogue.tools
        && let Some(tool) = request.tools().min_by_key(|tool| !tool.name.contains("search"))
        && let Some(flag) = tool.option("defer_loading")
    {
        report
            .add(&RULE, flag, format!("every tool is deferred; load one, such as `{}`", tool.name))
            .unsafe_fix(format!("loaded `{}`", tool.name), [Edit::remove(flag)]);
    }
}
