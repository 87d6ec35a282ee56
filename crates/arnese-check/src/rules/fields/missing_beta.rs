//! Fields, settings and tools that are sent without their beta, and so are unknown to the API.

use super::{unknown_field, unknown_type_tag};
use crate::rules::prelude::*;
use crate::shape::Field;

/// Each `type` of tool that needs a beta, and that beta without its date.
const TOOLS: [(&str, &str); 5] = [
    ("advisor_20260301", "advisor-tool-"),
    ("code_execution_20250522", "code-execution-"),
    ("computer_20241022", "computer-use-"),
    ("computer_20250124", "computer-use-"),
    ("computer_20251124", "computer-use-"),
];

/// The same for each value of `thinking.display`.
const DISPLAYS: [(&str, &str); 2] =
    [("updates", "thinking-display-updates-"), ("titles", "thinking-display-titles-")];

pub(super) fn of_field(
    request: &Request<'_>,
    field: &Field,
    value: Node<'_>,
    report: &mut Report<'_>,
) {
    if request.lacks_beta(field.betas) {
        report
            .add(&unknown_field::RULE, value, needs(field.name, field.betas[0]))
            .stage(Stage::UnknownKey)
            .certain_if(is_certain(request));
    }
}

pub(super) fn check_settings(request: &Request<'_>, report: &mut Report<'_>) {
    if let Some(display) = request.get_in("thinking", "display")
        && let Some((value, beta)) = DISPLAYS.into_iter().find(|(value, _)| display.is_str(value))
        && request.lacks_beta(&[beta])
    {
        report
            .add(&unknown_field::RULE, display, needs(value, beta))
            .unworded()
            .certain_if(is_certain(request));
    }
    if let Some(speed) = request.get("speed").filter(|speed| speed.is_str("fast"))
        && request.lacks_beta(&["fast-mode-"])
    {
        let message = needs("fast", "fast-mode-") + " on some models";
        report.add(&unknown_field::RULE, speed, message).certain_if(false);
    }
}

pub(super) fn check_tool(request: &Request<'_>, tool: &Tool<'_>, report: &mut Report<'_>) {
    if let Some((tag, beta)) = TOOLS.into_iter().find(|(tag, _)| *tag == tool.tag)
        && request.lacks_beta(&[beta])
    {
        report
            .add(&unknown_type_tag::RULE, tool, needs(tag, beta))
            .unworded()
            .certain_if(is_certain(request));
    }
}

fn needs(what: &str, beta: &str) -> String {
    format!("`{what}` needs the beta `{beta}…`")
}

fn is_certain(request: &Request<'_>) -> bool {
    request.knows_every_beta() && request.is_for_claude()
}
