use super::words;
use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "thin-description",
    summary: "A tool's description only repeats its name, and there are other tools to choose \
        from.",
    cause: "A few words that the name already has tell the model nothing about when to call it.",
    mend: "Write three or four sentences: what it does, when to use it, what it returns and \
        what it leaves out.",
    evidence: "Anthropic's documentation on defining tools and on troubleshooting tool use.",
    checks: &[Check::Tool(check)],
    ..Rule::ADVICE
};

/// A description longer than this says something, whatever its words.
const SHORT: usize = 60;

const FILLERS: [&str; 12] =
    ["a", "an", "the", "to", "of", "for", "this", "that", "is", "tool", "function", "get"];

fn check(request: &Request<'_>, tool: &Tool<'_>, report: &mut Report<'_>) {
    let description = tool.description.filter(|it| it.raw().len() < SHORT && !it.is_blank());
    let Some((node, text)) = description.and_then(|node| Some((node, node.as_str()?))) else {
        return;
    };
    let name: Vec<_> = words(&tool.name).collect();
    let is_known = |word: String| {
        FILLERS.contains(&&*word)
            || name.iter().any(|own| own.trim_end_matches('s') == word.trim_end_matches('s'))
    };
    if request.catalogue.tools > 1 && words(&text).all(is_known) {
        report.add(
            &RULE,
            node,
            format!("the description of `{}` says no more than its name", tool.name),
        );
    }
}
