use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "citations-conflict",
    summary: "Citations are on for only some documents, or together with `output_config.format`.",
    cause: "Citations are for all of a request's documents or for none, and cannot be woven into \
        structured output.",
    mend: "Turn them on everywhere or nowhere. `fix --unsafe` turns them off.",
    fragments: &[
        "Citations must be either enabled or disabled on all",
        "Citations cannot be \
        enabled when output format",
    ],
    evidence: "Anthropic's documentation on citations.",
    checks: &[Check::End(check)],
    ..Rule::ERROR
};

fn check(context: &Context<'_>, report: &mut Report<'_>) {
    let documents = &context.tally.documents;
    let cited = || documents.iter().filter_map(|(document, on)| Some((document, on.as_ref()?)));
    let Some((first, _)) = cited().next() else { return };
    let message = match documents.iter().find(|(_, on)| on.is_none()) {
        Some((other, _)) => format!("citations are on here, but not at {}", other.path()),
        None if context.request.get_in("output_config", "format").is_some() => {
            "citations cannot be used with `output_config.format`".to_owned()
        }
        None => return,
    };
    report
        .add(&RULE, first, message)
        .unsafe_fix("turned citations off", cited().map(|(_, on)| Edit::replace(on, "false")));
}
