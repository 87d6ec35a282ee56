use foldhash::{HashMap, HashMapExt};

use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "ambiguous-tools",
    summary: "Two tools have the same description, or names that differ only in case and \
        punctuation.",
    cause: "The model has nothing to choose by, and calls the wrong one.",
    mend: "Say in each description when to use this tool rather than the other, or merge them.",
    evidence: "Anthropic's documentation on defining tools and on troubleshooting tool use.",
    checks: &[Check::Definitions(check)],
    ..Rule::ADVICE
};

fn check(request: &Request<'_>, report: &mut Report<'_>) {
    let mut names = HashMap::with_capacity(request.catalogue.tools);
    let mut descriptions = HashMap::with_capacity(request.catalogue.tools);
    for tool in request.tools().filter(Tool::is_custom) {
        let description = tool.description.filter(|it| !it.is_blank()).and_then(Node::raw_str);
        let mut letters = tool.name.to_lowercase();
        letters.retain(char::is_alphanumeric);
        let by_name = names.entry(letters).or_insert(tool.name.clone());
        let by_description =
            description.map(|it| descriptions.entry(it).or_insert(tool.name.clone()));
        let likeness =
            [(Some(by_name), "nearly the same name"), (by_description, "the same description")];
        let mut twins = likeness.into_iter().filter_map(|(other, how)| Some((other?, how)));
        if let Some((other, how)) = twins.find(|(other, _)| **other != tool.name) {
            report.add(&RULE, &tool, format!("`{}` has {how} as `{other}`", tool.name));
        }
    }
}
