use crate::rules::prelude::*;
use crate::shape::Words;

const TTL: &str = "<field>: Input should be '5m' or '1h'";
const TIER: &str = "<field>: Input should be 'auto' or 'standard_only'";

pub(super) static RULE: Rule = Rule {
    name: "unknown-value",
    summary: "A field that takes one of a few words has another value.",
    cause: "A marker's `ttl` is given in seconds or as some other time, or `service_tier` has \
        another API's value or the one that a reply reports. A `speed` or `thinking.display` that \
        we have never met may be a new one, so that is a warning.",
    mend: "Send a value that the error lists. `fix` respells five minutes and an hour; `--unsafe` \
        removes any other value, so that the default holds.",
    wording: &[TTL, TIER],
    evidence: "The official SDKs' types, a published log of live calls, and public reports.",
    stage: Stage::Shape,
    ..Rule::ERROR
};

pub(super) fn found(
    request: &Request<'_>,
    name: &str,
    value: Node<'_>,
    words: &Words,
    report: &mut Report<'_>,
) {
    let message = format!("`{name}` is none of `{}`", words.known.join("`, `"));
    let finding = report
        .add(&RULE, value, message)
        .certain_if(words.is_closed && request.is_for_claude() && request.knows_every_beta());
    match name {
        "ttl" => finding.worded(TTL),
        "service_tier" => finding.worded(TIER),
        _ => finding.unworded(),
    };
    let meant = match (name, value.raw().trim_matches('"')) {
        ("ttl", "300" | "300s" | "5min" | "5M") => "5m",
        ("ttl", "3600" | "3600s" | "60m" | "1hr" | "1H") => "1h",
        _ => {
            finding.unsafe_fix(format!("removed `{name}`"), [Edit::remove(value)]);
            return;
        }
    };
    finding
        .safe_fix(format!("respelled `{name}` as `{meant}`"), [Edit::replace(value, quote(meant))]);
}
