//! The `/v1/models` endpoints, and which ids name a model.

use arnese_wire::{ApiError, Model, Models};
use serde_json::{Value, json};

/// The facts about the model `id`, if there are any.
///
/// An id that the table lacks may be newer than the table, so it is refused only when it can't be
/// one of Claude's.
pub(crate) fn find<'a>(models: &'a Models, id: &str) -> Result<Option<&'a Model>, ApiError> {
    match models.get(id) {
        None if !id.contains("claude-") => Err(ApiError::new(404, format!("model: {id}"))),
        known => Ok(known),
    }
}

/// The `thinking.type` of a request that gives none.
pub(crate) fn unasked_thinking(model: Option<&Model>) -> &'static str {
    if model.is_some_and(|model| model.thinks_by_default == Some(true)) {
        "adaptive"
    } else {
        "disabled"
    }
}

pub(crate) fn one(models: &Models, id: &str) -> Result<Value, ApiError> {
    Ok(describe(id, find(models, id)?))
}

pub(crate) fn page(models: &Models, query: &str) -> Result<Value, ApiError> {
    let parameter =
        |name: &str| query.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
    let limit = parameter("limit").map_or(Some(20), |limit| limit.parse().ok());
    let limit = limit
        .filter(|limit| (1..=1000).contains(limit))
        .ok_or_else(|| ApiError::new(400, "limit: Input should be an integer from 1 to 1000"))?;
    let all: Vec<_> = models.iter().collect();
    let place = |name| parameter(name).and_then(|id| all.iter().position(|model| model.id == id));
    let (listed, has_more) = match place("before_id") {
        Some(end) => (&all[end.saturating_sub(limit)..end], end > limit),
        None => {
            let rest = &all[place("after_id").map_or(0, |index| index + 1)..];
            (&rest[..limit.min(rest.len())], rest.len() > limit)
        }
    };
    let data: Vec<_> = listed.iter().map(|model| describe(&model.id, Some(model))).collect();
    let [first, last] = [listed.first(), listed.last()].map(|end| end.map(|model| &model.id));
    Ok(json!({"data": data, "has_more": has_more, "first_id": first, "last_id": last}))
}

fn describe(id: &str, model: Option<&Model>) -> Value {
    json!({
        "type": "model",
        "id": id,
        "display_name": id,
        // The API's own value for a date that it does not know.
        "created_at": "1970-01-01T00:00:00Z",
        "lifecycle": "active",
        "max_input_tokens": model.and_then(|model| model.window),
        "max_tokens": model.and_then(|model| model.max_output),
        "capabilities": null,
    })
}
