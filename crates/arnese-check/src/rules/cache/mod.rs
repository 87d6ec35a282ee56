//! `cache_control` markers.

mod auto_cache_conflict;
mod deferred_with_cache;
mod marker_misplaced;
mod too_many_breakpoints;
mod ttl_order;

use crate::Rule;
use crate::repair::{Edit, Target};
use crate::report::Draft;

pub(super) static RULES: &[&Rule] = &[
    &too_many_breakpoints::RULE,
    &ttl_order::RULE,
    &marker_misplaced::RULE,
    &auto_cache_conflict::RULE,
    &deferred_with_cache::RULE,
];

/// How many markers a request may have, the top-level one included.
const MOST_MARKERS: usize = 4;

fn offer_to_drop(marker: impl Target, finding: &mut Draft) {
    finding.safe_fix("dropped a cache marker", [Edit::remove(marker)]);
}
