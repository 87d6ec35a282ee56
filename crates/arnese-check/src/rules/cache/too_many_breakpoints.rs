use super::MOST_MARKERS;
use crate::catalogue::head_markers;
use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "too-many-breakpoints",
    summary: "The request has more than four cache markers.",
    cause: "A marker is added on each turn and the old ones stay, or a gateway adds its own to \
        the client's.",
    mend: "Keep one at the end of `system` and move one along with the conversation. `fix` drops \
        the earliest markers in `messages`, and then in `tools` and `system`; it keeps the last.",
    wording: &["A maximum of 4 blocks with cache_control may be provided. Found <n>."],
    evidence: "A published log of live calls, and many public reports.",
    checks: &[Check::End(check)],
    ..Rule::ERROR
};

fn check(context: &Context<'_>, report: &mut Report<'_>) {
    let Context { request, tally, .. } = context;
    let count = request.catalogue.markers + tally.markers.len();
    if count <= MOST_MARKERS {
        return;
    }
    let message = format!("the request has {count} cache markers, and may have {MOST_MARKERS}");
    let finding = match MOST_MARKERS.checked_sub(request.catalogue.markers) {
        Some(index) => report.add(&RULE, &tally.markers[index].place, message),
        None => report.add(
            &RULE,
            head_markers(request.head).nth(MOST_MARKERS).unwrap_or(request.head),
            message,
        ),
    };
    let early = tally.markers.split_last().into_iter().flat_map(|(_, early)| early);
    let dropped = early
        .map(|marker| Edit::remove(&marker.place))
        .chain(head_markers(request.head).map(Edit::remove));
    let excess = count - MOST_MARKERS;
    finding
        .fill(count)
        .safe_fix(format!("dropped {excess} of {count} cache markers"), dropped.take(excess));
}
