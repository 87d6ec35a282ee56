use crate::rules::prelude::*;
use crate::shape::{NOT_COUNTED, Shape};

pub(super) static RULE: Rule = Rule {
    name: "unknown-field",
    summary: "An object has a field that the API does not take there.",
    cause: "The API refuses every key that it does not know. They come from sending back a whole \
        reply or a stream's bookkeeping, from MCP results passed on as they are, from another \
        API's parameters, or from a beta's field without its header. A key that we have never met \
        may be a new one, so that is a warning.",
    mend: "Remove the field, or send its beta. `fix` removes bookkeeping and renames \
        `inputSchema` and `isError`; `--unsafe` also removes a field that was meant to do something.",
    wording: &["<field>: Extra inputs are not permitted"],
    evidence: "A published log of live calls, and public reports.",
    stage: Stage::Shape,
    checks: &[Check::Parameters(check_count_tokens)],
    ..Rule::ERROR
};

fn check_count_tokens(request: &Request<'_>, report: &mut Report<'_>) {
    for name in NOT_COUNTED.iter().filter(|_| request.only_counts_tokens()) {
        if let Some(value) = request.head.get(name) {
            report
                .add(&RULE, value, format!("`count_tokens` does not take `{name}`"))
                .stage(Stage::UnknownKey)
                .safe_fix(format!("removed `{name}`"), [Edit::remove(value)]);
        }
    }
}

pub(super) fn unlisted(
    request: &Request<'_>,
    (object, shape): (Node<'_>, &Shape),
    (key, value): (Node<'_>, Node<'_>),
    report: &mut Report<'_>,
) {
    let name = key.as_str().unwrap_or_default();
    let (is_noise, is_refused) = (shape.noise.contains(&&*name), shape.refused.contains(&&*name));
    let message = match is_noise || is_refused {
        true => format!("the API refuses the field `{name}` here"),
        false => format!("`{name}` is no known field here; unless it is new, the API refuses it"),
    };
    let finding = report
        .add(&RULE, value, message)
        .certain_if((is_noise || is_refused) && request.is_for_claude());
    if request.is_whole() && object.raw().as_ptr() == request.head.raw().as_ptr() {
        finding.stage(Stage::UnknownKey);
    }
    // No tool or block has more fields, and a search of all for each would never end on a hostile one.
    let lacks = |meant: &&str| object.entries().take(32).all(|(key, _)| !key.is_str(meant));
    let meant = match &*name {
        "inputSchema" | "parameters" => Some("input_schema"),
        "isError" => Some("is_error"),
        _ => None,
    };
    let is_field = |meant: &&str| shape.fields.iter().any(|field| field.name == *meant);
    if let Some(meant) = meant.filter(is_field).filter(lacks) {
        finding
            .safe_fix(format!("renamed `{name}` to `{meant}`"), [Edit::replace(key, quote(meant))]);
    } else if is_noise || value.is_null() || value.is_empty() {
        finding.safe_fix(format!("removed the field `{name}`"), [Edit::remove(value)]);
    } else if !matches!(
        &*name,
        "text" | "tool_calls" | "function_call" | "reasoning_content" | "function"
    ) {
        finding.unsafe_fix(format!("removed the field `{name}`"), [Edit::remove(value)]);
    }
}
