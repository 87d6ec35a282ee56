//! The API's words for the refusals that the checker knows, but that only the mock can see.

use arnese_check::Rule;
use arnese_wire::ApiError;

/// The 400 for breaking `rule`, with each hole in its wording, such as `<block>`, filled.
pub(crate) fn refusal(rule: &str, holes: &[(&str, String)]) -> ApiError {
    let wording = Rule::named(rule).and_then(|rule| rule.wording.first().copied()).unwrap_or(rule);
    let fill = |text: String, (hole, value): &(&str, String)| text.replace(hole, value);
    ApiError::new(400, holes.iter().fold(wording.into(), fill))
}
