use super::MOST_MARKERS;
use crate::catalogue::head_markers;
use crate::rules::prelude::*;
use crate::tally::is_long;

pub(super) static RULE: Rule = Rule {
    name: "auto-cache-conflict",
    summary: "The top-level `cache_control` clashes with the explicit markers.",
    cause: "It puts a marker on the last block. That takes one of the four places, and must agree \
        with the TTL of a marker that is already there.",
    mend: "Use at most three explicit markers with it. `fix` drops one marker.",
    evidence: "Anthropic's documentation on prompt caching.",
    checks: &[Check::End(check)],
    ..Rule::ERROR
};

fn check(context: &Context<'_>, report: &mut Report<'_>) {
    let Context { request, tally, .. } = context;
    let Some(automatic) = request.get("cache_control") else { return };
    let on_last_block = tally.markers.last().filter(|_| tally.ends_marked);
    if on_last_block.is_some_and(|marker| marker.is_long != is_long(automatic)) {
        let finding = report.add(&RULE, automatic, "the last block has a marker with another TTL");
        super::offer_to_drop(automatic, finding);
    } else if request.catalogue.markers + tally.markers.len() == MOST_MARKERS {
        let finding =
            report.add(&RULE, automatic, "four explicit markers leave no place for this one");
        match tally.markers.first() {
            Some(earliest) => super::offer_to_drop(&earliest.place, finding),
            None => super::offer_to_drop(
                head_markers(request.head).next().unwrap_or(automatic),
                finding,
            ),
        }
    }
}
