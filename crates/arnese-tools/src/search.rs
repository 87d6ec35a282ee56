//! A local search over deferred tools, ranked by BM25.

use std::collections::HashMap;

use arnese::{BoxFuture, Call, Definition, Effect, IntoOutput, Output, Tool};
use serde_json::{Value, json};

/// How fast a repeated word stops counting, and how much length counts against a tool.
const K1: f32 = 1.2;
const B: f32 = 0.75;
const RESULTS: usize = 5;

/// The tool `search_tools`, which shows the model the deferred tools that best fit its keywords.
/// It works on every platform, and its index is built once.
#[derive(Clone, Debug)]
#[must_use]
pub struct ToolSearch {
    definition: Definition,
    names: Vec<String>,
    /// For each word, the tools that hold it and what it adds to their score.
    postings: HashMap<String, Vec<(usize, f32)>>,
}

impl ToolSearch {
    /// An index of the deferred ones among `definitions`: their names, descriptions and arguments.
    pub fn new(definitions: impl IntoIterator<Item = Definition>) -> Self {
        let (mut names, mut lengths) = (Vec::new(), Vec::new());
        let mut postings: HashMap<String, Vec<(usize, f32)>> = HashMap::new();
        for definition in definitions.into_iter().filter(Definition::is_deferred) {
            let tool = names.len();
            // A word of the name counts twice.
            let mut texts = vec![definition.name(); 2];
            texts.extend(definition.json().get("description").and_then(Value::as_str));
            definition
                .json()
                .get("input_schema")
                .into_iter()
                .for_each(|schema| describe(schema, &mut texts));
            let mut length = 0.0;
            for word in texts.into_iter().flat_map(words) {
                length += 1.0;
                let holders = postings.entry(word).or_default();
                match holders.last_mut() {
                    Some((last, count)) if *last == tool => *count += 1.0,
                    _ => holders.push((tool, 1.0)),
                }
            }
            names.push(definition.name().to_owned());
            lengths.push(length);
        }
        let (count, average) =
            (names.len() as f32, lengths.iter().sum::<f32>() / names.len() as f32);
        for holders in postings.values_mut() {
            let rarity = ((count + 1.0) / (holders.len() as f32 + 0.5)).ln();
            for (tool, weight) in holders {
                *weight = rarity * *weight * (K1 + 1.0)
                    / (*weight + K1 * (1.0 - B + B * lengths[*tool] / average));
            }
        }
        Self { definition: definition(), names, postings }
    }

    /// Changes the definition, such as its description.
    pub fn define(self, change: impl FnOnce(Definition) -> Definition) -> Self {
        Self { definition: change(self.definition), ..self }
    }

    /// The names of the five best matches, best first.
    pub fn find(&self, query: &str) -> Vec<&str> {
        let mut scores = vec![0.0; self.names.len()];
        for &(tool, weight) in words(query).filter_map(|word| self.postings.get(&word)).flatten() {
            scores[tool] += weight;
        }
        let mut found: Vec<_> = (0..scores.len()).filter(|&tool| scores[tool] > 0.0).collect();
        let better = |a: &usize, b: &usize| f32::total_cmp(&scores[*b], &scores[*a]).then(a.cmp(b));
        if found.len() > RESULTS {
            found.select_nth_unstable_by(RESULTS, better);
            found.truncate(RESULTS);
        }
        found.sort_by(better);
        found.into_iter().map(|tool| self.names[tool].as_str()).collect()
    }

    fn answer(&self, call: &Call) -> Result<Output, Output> {
        let input: Value = call.input()?;
        let found = self.find(input["query"].as_str().unwrap_or_default());
        if found.is_empty() {
            return Ok(Output::text("No tool matches. Try other words."));
        }
        Ok(found.into_iter().map(Output::tool_reference).collect())
    }
}

impl Tool for ToolSearch {
    fn definitions(&self) -> Vec<Definition> {
        vec![self.definition.clone()]
    }

    fn call(&self, call: Call) -> BoxFuture<'_, Output> {
        Box::pin(async move { self.answer(&call).into_output() })
    }
}

fn definition() -> Definition {
    let description = "Search for more tools. Use it when none of the tools that you can see fits \
        the task. The five best matches become available to call.";
    let query = json!({"type": "string", "description": "Keywords for what the tool should do."});
    let schema = json!({"type": "object", "properties": {"query": query}, "required": ["query"]});
    Definition::new("search_tools", description, schema).effect(Effect::ReadOnly)
}

/// The names and descriptions of a schema's arguments.
fn describe<'a>(schema: &'a Value, texts: &mut Vec<&'a str>) {
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        texts.push(name);
        texts.extend(property["description"].as_str());
        describe(property, texts);
        describe(&property["items"], texts);
    }
}

/// Splits `listPull_requests` too, and drops a plural's `s`.
fn words(text: &str) -> impl Iterator<Item = String> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|character: char| !character.is_alphanumeric());
        let mut previous = ' ';
        let end = rest.find(|next: char| {
            let hump = std::mem::replace(&mut previous, next).is_lowercase() && next.is_uppercase();
            hump || !next.is_alphanumeric()
        });
        let word;
        (word, rest) = rest.split_at(end.unwrap_or(rest.len()));
        let singular = word.strip_suffix(['s', 'S']).filter(|stem| stem.len() > 2).unwrap_or(word);
        (!word.is_empty()).then(|| singular.to_lowercase())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn identifiers_descriptions_and_arguments_are_searched() {
        let tool = |name, description, argument: &str| {
            Definition::new(name, description, json!({"properties": {argument: {}}})).deferred(true)
        };
        let search = ToolSearch::new([
            tool("listPullRequests", "List them for a repository.", "state"),
            tool(
                "list_issues",
                "List issues, but not pull requests, for a repository.",
                "milestone",
            ),
            tool("send_mail", "Write to someone.", "recipient"),
            Definition::new("loaded_mail", "Already in sight.", json!({})),
        ]);
        assert_eq!(search.find("Pull request"), ["listPullRequests", "list_issues"]);
        assert_eq!(search.find("mail"), ["send_mail"]);
        assert_eq!(search.find("milestones"), ["list_issues"]);
        assert!(search.find("weather").is_empty());
    }
}
