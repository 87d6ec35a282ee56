use foldhash::HashMap;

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
    let mut by_input = HashMap::<_, Vec<_>>::default();
    for tool in loaded(request) {
        let parameters = tool.schema.and_then(|schema| schema.get("properties"));
        if let Some(parameters) = parameters.filter(|it| !it.is_empty()) {
            by_input.entry(parameters.raw()).or_default().push((tool.node, tool.name));
        }
    }
    for tools in by_input.values().filter(|tools| tools.len() >= MANY) {
        // Each name without its first word, and without its last: the first such tool, and how many.
        let mut families = HashMap::default();
        for (index, (_, name)) in tools.iter().enumerate() {
            let name: Vec<_> = words(name).collect();
            for (end, stem) in [name.split_first(), name.split_last()].into_iter().enumerate() {
                families
                    .entry((end, stem.map(|(_, stem)| stem.concat())))
                    .or_insert((index, 0))
                    .1 += 1;
            }
        }
        let mut large: Vec<_> =
            families.into_values().filter(|&(_, count)| count >= MANY).collect();
        large.sort_by_key(|&(first, count)| (first, std::cmp::Reverse(count)));
        large.dedup_by_key(|&mut (first, _)| first);
        for (first, count) in large {
            let (node, name) = &tools[first];
            report.add(
                &RULE,
                *node,
                format!("`{name}` and {} tools like it take the same input", count - 1),
            );
        }
    }
}
