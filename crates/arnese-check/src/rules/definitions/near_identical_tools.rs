use indexmap::IndexMap;

use super::{loaded, words};
use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "near-identical-tools",
    summary: "Eight or more loaded tools take the same input, and have names that differ in one \
        word.",
    cause: "Each costs tokens on every request, and the model picks less surely among many \
        alike.",
    mend: "Make them one tool, with that word as an `action` or `kind` parameter.",
    evidence: "Anthropic's documentation on defining tools and on troubleshooting tool use.",
    checks: &[Check::Definitions(check)],
    ..Rule::ADVICE
};

const MANY: usize = 8;

fn check(request: &Request<'_>, report: &mut Report<'_>) {
    if request.catalogue.tools < MANY {
        return;
    }
    let mut families = IndexMap::<_, (usize, usize)>::new();
    let tools: Vec<_> = loaded(request).collect();
    for (index, tool) in tools.iter().enumerate() {
        let parameters = tool.node.get("input_schema").and_then(|schema| schema.get("properties"));
        let Some(parameters) = parameters.filter(|it| !it.is_empty()) else { continue };
        let name: Vec<_> = words(&tool.name).collect();
        let stems = [name.split_first(), name.split_last()];
        for (end, stem) in stems.into_iter().enumerate() {
            let stem = stem.map(|(_, stem)| stem.concat());
            families.entry((end, stem, parameters.raw())).or_insert((index, 0)).1 += 1;
        }
    }
    let mut reported = foldhash::HashSet::default();
    for (first, count) in
        families.values().filter(|(first, count)| *count >= MANY && reported.insert(*first))
    {
        let first = &tools[*first];
        report.add(
            &RULE,
            first,
            format!("`{}` and {} tools like it take the same input", first.name, count - 1),
        );
    }
}
