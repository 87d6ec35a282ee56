use crate::rules::prelude::*;

const CHANGED: &str = "<path>: output_config.effort '<effort>' differs from the '<before>' in \
    effect before it; effort cannot change when thinking is disabled on this model. Use effort \
    '<before>', or enable thinking.";

pub(super) static RULE: Rule = Rule {
    name: "effort-with-thinking-off",
    summary: "Thinking is off, and the effort is above `high` or changes in mid-conversation.",
    cause: "Opus 5 and the 5.5 models can go without thinking only at `high` or below, and the \
        5.5 models then keep one effort throughout.",
    mend: "Lower the effort, as `fix --unsafe` does, and keep it; or turn thinking on.",
    wording: &[
        "output_config.effort '<effort>' is not supported when thinking is disabled on this \
         model. Use effort 'high' or below, or enable thinking.",
        CHANGED,
    ],
    evidence: "Anthropic's documentation on errors.",
    checks: &[Check::Parameters(check), Check::End(check_changes)],
    ..Rule::ERROR
};

fn check(request: &Request<'_>, report: &mut Report<'_>) {
    if let Some(levels) = request.model.and_then(|model| model.efforts_without_thinking.as_ref())
        && let Some(node) =
            request.get_in("output_config", "effort").filter(|_| request.is_thinking_off())
        && let Some(effort) =
            node.as_str().filter(|effort| !levels.iter().any(|level| level == effort))
    {
        report
            .add(&RULE, node, format!("the effort `{effort}` needs thinking to be on"))
            .fill(effort)
            .unsafe_fix("lowered the effort to `high`", [Edit::replace(node, quote("high"))]);
    }
}

fn check_changes(context: &Context<'_>, report: &mut Report<'_>) {
    let request = context.request;
    if let Some(model) =
        request.model.filter(|model| model.effort_changes_without_thinking == Some(false))
        && request.is_thinking_off()
        && let stated = request.get_in("output_config", "effort").and_then(Node::as_str)
        && let Some(before) = stated.as_deref().or(model.default_effort.as_deref())
        && let Some((place, effort)) =
            context.tally.efforts.iter().find(|(_, effort)| effort != before)
    {
        report
            .add(&RULE, place, format!("with thinking off, the effort must stay `{before}`"))
            .worded(CHANGED)
            .fill(effort)
            .fill(before)
            .fill(before);
    }
}
