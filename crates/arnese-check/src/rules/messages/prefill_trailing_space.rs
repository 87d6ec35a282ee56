use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "prefill-trailing-space",
    summary: "A prefill ends with white space.",
    cause: "The model's next token brings its own leading space, so the API refuses one at the \
        end of the text to continue.",
    mend: "Trim it. `fix` does.",
    wording: &["messages: final assistant content cannot end with trailing whitespace"],
    evidence: "A published log of live calls.",
    checks: &[Check::End(check)],
    plan: Some(plan),
    ..Rule::ERROR
};

fn check(context: &Context<'_>, report: &mut Report<'_>) {
    let Context { request, tally, .. } = context;
    if tally.turn.ends_in_space
        && tally.turn.has_content
        && request.model.is_none_or(|model| model.prefill != Some(false))
        && let Some(place) = super::prefill(context)
    {
        report
            .add(&RULE, place, "the last assistant message ends with white space")
            .certain_if(
                request.is_whole() && request.is_for_claude() && !tally.turn.has_server_blocks,
            )
            .planned(Safety::Safe);
    }
}

fn plan(planner: &mut Planner<'_>, finding: &Finding) -> Option<Fix> {
    let text = Block(planner.items[planner.block_of(finding)?].node).text_node()?;
    Some(Fix::new(
        "trimmed the end of the prefill",
        [Edit::replace(text, quote(text.as_str()?.trim_end()))],
    ))
}
