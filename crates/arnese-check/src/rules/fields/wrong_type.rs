use arnese_wire::Json;

use crate::rules::prelude::*;
use crate::shape::{Field, Type};

pub(super) static RULE: Rule = Rule {
    name: "wrong-type",
    summary: "A value is of the wrong JSON type.",
    cause: "A number was written as `16.0` or as a string, one block stands where a list belongs, \
        or `null` stands for a field that should be left out.",
    mend: "Send the type that the error names. `fix` converts a value whose meaning is plain, and \
        leaves out a `null`.",
    wording: &["<field>: Input should be a valid <type>"],
    fragments: &["Input should be an array", "Input does not match the expected shape"],
    evidence: "A published log of live calls, and recorded refusals.",
    stage: Stage::Shape,
    ..Rule::ERROR
};

pub(super) fn found(
    value: Node<'_>,
    expects: Type,
    field: Option<&Field>,
    in_result: bool,
    report: &mut Report<'_>,
) {
    let wanted = name(expects);
    let shown =
        if value.span().len() <= 24 { format!("`{}`", value.raw()) } else { "this".to_owned() };
    let finding = report.add(&RULE, value, format!("{shown} is no {wanted}")).fill(wanted);
    let is_optional = field.is_some_and(|field| !field.is_required);
    if value.is_null() && (is_optional || matches!(expects, Type::OneOf(_))) {
        finding.safe_fix("left out a null", [Edit::remove(value)]);
    } else if value.is_null()
        && field.is_some_and(|field| matches!(field.name, "text" | "thinking"))
    {
        finding.safe_fix("made a null text empty", [Edit::replace(value, quote(""))]);
    } else if let Some(json) = convert(value, expects, in_result) {
        finding.safe_fix(format!("made it a valid {wanted}"), [Edit::replace(value, json)]);
    }
}

fn name(expects: Type) -> &'static str {
    match expects {
        Type::StringOr(list @ Type::List(_)) => name(*list),
        Type::String | Type::StringOr(_) | Type::Word(_) => "string",
        Type::Integer => "integer",
        Type::Number => "number",
        Type::Boolean => "boolean",
        Type::List(_) => "list",
        Type::Any | Type::AnyObject | Type::Object(_) | Type::OneOf(_) => "object",
    }
}

fn convert(value: Node<'_>, expects: Type, in_result: bool) -> Option<String> {
    match (expects, value.kind()) {
        (Type::Integer, Kind::Number) => {
            let (whole, fraction) = value.raw().split_once('.')?;
            fraction.bytes().all(|digit| digit == b'0').then(|| whole.to_owned())
        }
        (Type::Integer | Type::Number | Type::Boolean, Kind::String) => {
            let inside: Json = value.as_str()?.trim().parse().ok()?;
            expects.admits(inside.root()).then(|| inside.to_string())
        }
        (Type::String | Type::StringOr(Type::List(_)), Kind::Number | Kind::Bool) => {
            Some(quote(value.raw()))
        }
        (Type::String, Kind::Object | Kind::Array) if in_result => Some(quote(value.raw())),
        (Type::StringOr(Type::List(_)), Kind::Null) => Some("[]".to_owned()),
        (Type::StringOr(Type::List(_)), Kind::Object) => {
            value.get("type").map(|_| array([value.raw()]))
        }
        (Type::List(Type::String), Kind::String) => Some(array([value.raw()])),
        (Type::OneOf(union), Kind::String) if union.shape("tool").is_some() => {
            ["auto", "any", "none"]
                .into_iter()
                .find(|tag| value.is_str(tag))
                .map(|tag| Object::tagged(tag).finish())
        }
        (Type::OneOf(union), kind)
            if union.shape("image").is_some() || union.shapes[0].0 == "text" =>
        {
            (kind == Kind::String || in_result).then(|| as_text(value))
        }
        _ => None,
    }
}
