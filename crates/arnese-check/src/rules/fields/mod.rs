//! The body's syntax, its headers, and the names and types of its fields.

mod bad_header;
mod invalid_json;
mod missing_beta;
mod missing_field;
mod unknown_field;
mod unknown_type_tag;
mod unknown_value;
mod wrong_type;

use crate::rules::prelude::*;
use crate::shape::{self, Mismatch, Type};

pub(super) use self::missing_field::RULE as MISSING_FIELD;

pub(super) static RULES: &[&Rule] = &[
    &invalid_json::RULE,
    &bad_header::RULE,
    &unknown_field::RULE,
    &missing_field::RULE,
    &wrong_type::RULE,
    &unknown_type_tag::RULE,
    &unknown_value::RULE,
];

/// One walk of the table of fields serves five rules.
const SHAPE_CHECKS: &[Check] = &[
    Check::Parameters(check_request),
    Check::Tool(check_tool),
    Check::InlineTool(check_tool),
    Check::Message(check_message),
    Check::AnyBlock(check_block),
];

fn check_request(request: &Request<'_>, report: &mut Report<'_>) {
    if request.head.kind() != Kind::Array {
        Type::Object(&shape::REQUEST).compare(request.head, &mut judge(request, false, report));
        missing_beta::check_settings(request, report);
    }
}

fn check_tool(request: &Request<'_>, tool: &Tool<'_>, report: &mut Report<'_>) {
    missing_beta::check_tool(request, tool, report);
    let found = &mut judge(request, false, report);
    match tool.node.kind() {
        Kind::Object => shape::TOOLS.compare(tool.node, shape::undated(&tool.tag), found),
        _ => Type::AnyObject.compare(tool.node, found),
    }
}

fn check_message(context: &Context<'_>, message: &Entry<'_>, report: &mut Report<'_>) {
    // A message in a foreign role has foreign fields too, which the repair of its role needs.
    if message.role.is_some() || message.node.get_str("role").is_none() {
        Type::Object(&shape::MESSAGE)
            .compare(message.node, &mut judge(context.request, false, report));
    }
}

fn check_block(context: &Context<'_>, block: &Item<'_>, report: &mut Report<'_>) {
    let union = if block.in_result { &shape::RESULT_BLOCKS } else { &shape::BLOCKS };
    let found = &mut judge(context.request, block.in_result, report);
    if block.node.kind() == Kind::Object {
        union.compare(block.node, &block.tag, found);
    } else if block.place.block.is_some() {
        Type::OneOf(union).compare(block.node, found);
    }
}

fn judge(
    request: &Request<'_>,
    in_result: bool,
    report: &mut Report<'_>,
) -> impl FnMut(Mismatch<'_>) {
    move |mismatch| match mismatch {
        Mismatch::UnknownField { object, shape, key, value } => {
            unknown_field::unlisted(request, (object, shape), (key, value), report);
        }
        Mismatch::BetaField { field, value } => {
            missing_beta::of_field(request, field, value, report)
        }
        Mismatch::MissingField { object, name } => {
            missing_field::found(request, object, name, in_result, report);
        }
        Mismatch::WrongType { value, expects, field } => {
            wrong_type::found(value, expects, field, in_result, report);
        }
        Mismatch::UnknownValue { field, value, words } => {
            unknown_value::found(request, field.name, value, words, report);
        }
        Mismatch::UnknownTag { object, union } => {
            unknown_type_tag::found(request, object, union, in_result, report);
        }
    }
}
