//! The settings of thinking, and its blocks.

mod adaptive_unsupported;
mod bad_budget;
mod bad_signature;
mod between_tools_unsupported;
mod binding_unavailable;
mod effort_unsupported;
mod effort_with_thinking_off;
mod manual_thinking_unsupported;
mod thinking_last;
mod thinking_missing;
mod thinking_modified;
mod thinking_off_unsupported;
mod thinking_prefix_mismatch;

use arnese_wire::ThinkingMode;

use crate::report::Draft;
use crate::rules::prelude::*;

pub(super) static RULES: &[&Rule] = &[
    &bad_signature::RULE,
    &thinking_last::RULE,
    &thinking_modified::RULE,
    &thinking_prefix_mismatch::RULE,
    &thinking_missing::RULE,
    &manual_thinking_unsupported::RULE,
    &thinking_off_unsupported::RULE,
    &between_tools_unsupported::RULE,
    &adaptive_unsupported::RULE,
    &binding_unavailable::RULE,
    &bad_budget::RULE,
    &effort_unsupported::RULE,
    &effort_with_thinking_off::RULE,
];

pub(crate) static THINKING_PREFIX_MISMATCH: &Rule = &thinking_prefix_mismatch::RULE;

/// Reports `thinking` of type `tag` on a model that lacks it. The repair leaves the model to its
/// default, or has it think adaptively if it was asked to think.
fn check_mode<'r>(
    rule: &'static Rule,
    (tag, mode): (&str, ThinkingMode),
    request: &Request<'_>,
    report: &'r mut Report<'_>,
) -> Option<&'r mut Draft> {
    let thinking = request.tagged("thinking", &[tag])?;
    let modes = request.model?.thinking.as_ref().filter(|modes| !modes.contains(&mode))?;
    let finding = report
        .add(
            rule,
            thinking,
            format!("`{}` does not take thinking of type `{tag}`", request.model_id()),
        )
        .certain_if(request.is_sure_of("thinking"));
    let (new, kept) = match mode {
        ThinkingMode::Enabled if modes.contains(&ThinkingMode::Adaptive) => {
            ("adaptive", Object::without(thinking, &["type", "budget_tokens"]))
        }
        ThinkingMode::Disabled if modes.contains(&ThinkingMode::BetweenTools) => {
            ("between_tools", Object::new())
        }
        _ => {
            return Some(
                finding
                    .unsafe_fix("left thinking to the model's default", [Edit::remove(thinking)]),
            );
        }
    };
    let edit = Edit::replace(thinking, kept.str("type", new).finish());
    Some(finding.unsafe_fix(format!("changed thinking to `{new}`"), [edit]))
}
