use crate::catalogue::head_markers;
use crate::rules::prelude::*;
use crate::tally::is_long;

pub(super) static RULE: Rule = Rule {
    name: "ttl-order",
    summary: "A one-hour cache marker comes after a five-minute one.",
    cause: "Markers are read in the order `tools`, `system`, `messages`, and the longer-lived \
        must come first. A marker without `ttl` lasts five minutes.",
    mend: "Give the earlier markers an hour too, or lower the later one, as `fix` does.",
    wording: &["<path>: a ttl='1h' cache_control block must not come after a ttl='5m' \
        cache_control block. Note that blocks are processed in the following order: `tools`, \
        `system`, `messages`."],
    evidence: "A published log of live calls.",
    checks: &[
        Check::Definitions(check_head),
        Check::MarkedBlock(check_block),
        Check::End(check_automatic),
    ],
    ..Rule::ERROR
};

fn check_head(request: &Request<'_>, report: &mut Report<'_>) {
    if request.catalogue.has_short_marker {
        head_markers(request.head)
            .skip_while(|marker| is_long(*marker))
            .for_each(|marker| after_short(marker, report));
    }
}

fn check_block(context: &Context<'_>, block: &Item<'_>, report: &mut Report<'_>) {
    if let Some(marker) = block.marker.filter(|_| has_short(context)) {
        after_short(marker, report);
    }
}

fn check_automatic(context: &Context<'_>, report: &mut Report<'_>) {
    // On a last block with a marker of its own, a difference is a conflict instead.
    if has_short(context)
        && !context.tally.ends_marked
        && let Some(marker) = context.request.get("cache_control")
    {
        after_short(marker, report);
    }
}

fn has_short(context: &Context<'_>) -> bool {
    context.request.catalogue.has_short_marker || context.tally.has_short_marker
}

fn after_short(marker: Node<'_>, report: &mut Report<'_>) {
    if let Some(ttl) = marker.get("ttl").filter(|_| is_long(marker)) {
        report
            .add(&RULE, ttl, "this one-hour marker comes after a five-minute one")
            .safe_fix("lowered a marker's TTL to five minutes", [Edit::replace(ttl, quote("5m"))]);
    }
}
