//! The API's words for a finding. Few findings are asked for them, so they are put together late.

use arnese_wire::ApiError;

use crate::Finding;

/// One of a rule's wordings, and what goes in its holes.
#[derive(Clone, Debug, Default)]
pub(crate) struct Wording {
    /// None if the API's words are not known.
    pub template: Option<&'static str>,
    /// The path as the API writes it in errors about a field, if that is not the finding's own.
    pub field: Option<String>,
    /// The message and block that the API names.
    pub merged: (usize, usize),
    /// For the holes that are no location, in order.
    pub values: Vec<String>,
    pub code: Option<&'static str>,
}

impl Wording {
    pub(crate) fn refusal(&self, finding: &Finding) -> ApiError {
        // Our own words end with the rule's name, which is how `explain` knows them.
        let message =
            self.template.map_or_else(|| finding.to_string(), |it| self.fill(it, &finding.at));
        let mut refusal = ApiError::new(400, message);
        refusal.code = self.code.map(str::to_owned);
        refusal
    }

    fn fill(&self, mut template: &str, at: &str) -> String {
        let mut values = self.values.iter().map(String::as_str);
        let field = self.field.as_deref().unwrap_or(at);
        let turn = format!("messages.{}", self.merged.0);
        let block = format!("{turn}.content.{}", self.merged.1);
        let mut text = String::new();
        while let Some((before, hole, after)) = split_at_hole(template) {
            text.push_str(before);
            text.push_str(match hole {
                "message" => &turn,
                "block" => &block,
                "tool" => tool_path(field),
                "path" => at,
                "field" => field,
                _ => values.next().unwrap_or(hole),
            });
            template = after;
        }
        // A field of the request itself has no path ahead of its name.
        (text + template).trim_start_matches('.').to_owned()
    }
}

/// Splits a wording at its first hole: the text before, the hole's word, and the text after.
pub(crate) fn split_at_hole(wording: &str) -> Option<(&str, &str, &str)> {
    let (before, rest) = wording.split_once('<')?;
    let (hole, after) = rest.split_once('>')?;
    Some((before, hole, after))
}

/// The start of `path` that names a tool, in `tools` or in a `tool_addition`.
fn tool_path(path: &str) -> &str {
    let steps = if path.starts_with("messages.") { 7 } else { 3 };
    path.match_indices('.').nth(steps - 1).map_or(path, |(end, _)| &path[..end])
}
