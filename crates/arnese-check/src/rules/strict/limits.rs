//! The limits on all the strict schemas of a request together.

use super::{Strict, strict_too_many_optional, strict_too_many_tools, strict_too_many_unions};
use crate::rules::prelude::*;
use crate::schema::strict::{MAX_OPTIONAL, MAX_TOOLS, MAX_UNIONS};

/// Each limit and what it counts, in the order of a schema's shares.
static LIMITS: [(&Rule, usize, &str); 3] = [
    (&strict_too_many_tools::RULE, MAX_TOOLS, "strict tools"),
    (&strict_too_many_optional::RULE, MAX_OPTIONAL, "optional properties in strict schemas"),
    (&strict_too_many_unions::RULE, MAX_UNIONS, "union properties in strict schemas"),
];

pub(super) fn check(request: &Request<'_>, all: &[Strict<'_>], report: &mut Report<'_>) {
    for (which, &(rule, limit, what)) in LIMITS.iter().enumerate() {
        let (mut total, mut kept) = (0, 0);
        let mut excess = Vec::new();
        for strict in all {
            total += strict.shares[which];
            if kept + strict.shares[which] > limit {
                excess.push(strict)
            } else {
                kept += strict.shares[which]
            }
        }
        let Some(first) = excess.first() else { continue };
        let message =
            format!("there are {total} {what}; {} passes the limit of {limit}", first.owner());
        let finding = report.add(rule, first.flag().unwrap_or(first.schema), message);
        finding.fill(total).certain_if(request.is_for_claude());
        if first.tool.is_some() {
            let owners: Vec<_> = excess.iter().map(|strict| strict.owner()).collect();
            let edits = excess.iter().filter_map(|strict| strict.flag()).map(Edit::remove);
            finding.unsafe_fix(format!("dropped `strict` from {}", owners.join(", ")), edits);
        }
    }
}

/// Warns of a limit that only the tools defined in messages pass. That they count is inferred.
pub(super) fn check_with_inline(context: &Context<'_>, report: &mut Report<'_>) {
    let Context { request, tally, .. } = context;
    if tally.strict_tools.is_empty() {
        return;
    }
    let head: Vec<_> = Strict::in_head(request).map(|(strict, _)| strict).collect();
    let is_kept = |strict: &&Strict<'_>| {
        strict.tool.as_ref().is_none_or(|tool| !tally.defined_tools.contains(&*tool.name))
    };
    let mut inline: Vec<_> = tally.strict_tools.iter().collect();
    inline.sort_by_key(|(_, (place, _))| place.span.start);
    for (which, &(rule, limit, what)) in LIMITS.iter().enumerate() {
        if head.iter().map(|strict| strict.shares[which]).sum::<usize>() > limit {
            continue;
        }
        let mut total: usize = head.iter().filter(is_kept).map(|strict| strict.shares[which]).sum();
        let passing = inline.iter().find(|(_, (_, shares))| {
            total += shares[which];
            total > limit
        });
        if let Some((name, (place, _))) = passing {
            let message = format!("with `{name}` there are {total} {what}; the limit is {limit}");
            report.add(rule, place, message).certain_if(false);
        }
    }
}
