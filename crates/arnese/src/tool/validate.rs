//! Checks a value against its schema, and says what is wrong in words that the model can act on.

use arnese_wire::{Json, Node};
use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind as Kind;
use serde_json::Value;

const MAX_FAULTS: usize = 8;
const MAX_FAULT_BYTES: usize = 1000;
/// JSON text inside JSON text is unwrapped a level at a time.
const MAX_UNWRAPPINGS: usize = 3;

pub(crate) struct Validator(jsonschema::Validator);

impl Validator {
    pub(crate) fn new(schema: &Value, formats: bool) -> Result<Self, String> {
        let options = jsonschema::draft202012::options().should_validate_formats(formats);
        options.build(schema).map(Self).map_err(|error| error.to_string())
    }

    /// The input that the tool gets, or a list of its faults.
    pub(crate) fn accept(&self, input: &Json) -> Result<Json, String> {
        let written: Value = input.root().deserialize().map_err(|error| format!("- {error}"))?;
        if self.0.is_valid(&written) {
            // Of repeated keys the last was validated, so the tool must see no other.
            let plain = has_every_key(&written, input.root());
            return Ok(if plain { input.clone() } else { crate::raw::value(&written) });
        }
        let mut unwrapped = written;
        for _ in 0..MAX_UNWRAPPINGS {
            if !self.unwrap_strings(&mut unwrapped) {
                break;
            }
            if self.0.is_valid(&unwrapped) {
                return Ok(crate::raw::value(&unwrapped));
            }
        }
        let mut faults = Vec::new();
        self.0
            .iter_errors(&unwrapped)
            .take(MAX_FAULTS)
            .for_each(|error| describe(&error, &mut faults));
        faults.truncate(MAX_FAULTS);
        Err(faults.join("\n"))
    }

    /// Models sometimes write `"[1]"` for `[1]`. Reads such text where no string is allowed.
    fn unwrap_strings(&self, input: &mut Value) -> bool {
        fn find(error: &ValidationError<'_>, found: &mut Vec<(String, Value)>) {
            if let Some(branch) = nearest_branch(error) {
                branch.iter().for_each(|error| find(error, found));
            } else if let (Kind::Type { .. }, Some(text)) =
                (error.kind(), error.instance().as_str())
                && let Ok(value) = serde_json::from_str(text)
            {
                found.push((error.instance_path().to_string(), value));
            }
        }
        let mut found = Vec::new();
        self.0.iter_errors(input).for_each(|error| find(&error, &mut found));
        let any = !found.is_empty();
        for (pointer, value) in found {
            input.pointer_mut(&pointer).into_iter().for_each(|slot| *slot = value.clone());
        }
        any
    }
}

fn has_every_key(value: &Value, written: Node<'_>) -> bool {
    match value {
        Value::Array(items) => items.iter().zip(written.items()).all(|(v, w)| has_every_key(v, w)),
        Value::Object(fields) => {
            fields.len() == written.entries().count()
                && fields.values().zip(written.entries()).all(|(v, (_, w))| has_every_key(v, w))
        }
        _ => true,
    }
}

fn branches<'a>(error: &'a ValidationError<'_>) -> &'a [Vec<ValidationError<'static>>] {
    match error.kind() {
        Kind::AnyOf { context } | Kind::OneOfNotValid { context } => context,
        _ => &[],
    }
}

/// Of a union's branches, the faults of the one that the model seems to have meant.
fn nearest_branch<'a>(union: &'a ValidationError<'_>) -> Option<&'a [ValidationError<'static>]> {
    let wrong_type = |error: &ValidationError<'_>| {
        matches!(error.kind(), Kind::Type { .. }) && error.instance_path() == union.instance_path()
    };
    branches(union)
        .iter()
        .filter(|errors| !errors.iter().any(|error| matches!(error.kind(), Kind::Constant { .. })))
        .min_by_key(|errors| (errors.iter().any(wrong_type), errors.len()))
        .map(Vec::as_slice)
}

fn describe(error: &ValidationError<'_>, faults: &mut Vec<String>) {
    let constants: Vec<_> = branches(error)
        .iter()
        .flatten()
        .filter_map(|error| match error.kind() {
            Kind::Constant { expected_value } => Some((error, expected_value.clone())),
            _ => None,
        })
        .collect();
    let nearest = nearest_branch(error);
    let only_null_is_left = nearest.is_some_and(|errors| {
        errors.iter().all(|fault| {
            matches!(fault.kind(), Kind::Type { .. })
                && fault.instance_path() == error.instance_path()
        })
    });
    let (at, fault) = match (nearest, constants.first(), error.kind()) {
        (_, Some(&(first, _)), _) if nearest.is_none() || only_null_is_left => {
            let allowed: Value = constants.iter().map(|(_, value)| Value::clone(value)).collect();
            (first, format!("must be one of {allowed}"))
        }
        (Some(errors), ..) => return errors.iter().for_each(|error| describe(error, faults)),
        (_, _, Kind::Enum { options }) => (error, format!("must be one of {options}")),
        _ => (error, error.masked_with("the value").to_string()),
    };
    let path = at.instance_path().to_string().trim_start_matches('/').replace('/', ".");
    let line = if path.is_empty() { format!("- {fault}") } else { format!("- `{path}`: {fault}") };
    faults.push(line[..line.floor_char_boundary(MAX_FAULT_BYTES)].to_owned());
}
