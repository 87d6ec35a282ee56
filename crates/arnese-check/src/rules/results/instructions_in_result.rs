use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "instructions-in-result",
    summary: "A result seems to hold instructions for the model.",
    cause: "The model is trained to distrust orders inside tool output, since that is where \
        prompt injection comes from. It may ignore yours, or warn the user about them. The first \
        and last lines of each result are looked at.",
    mend: "Keep results to data. Put your instructions in a text block after the results, or in a \
        system message.",
    evidence: "Anthropic's documentation on troubleshooting tool use.",
    checks: &[Check::Block(BlockKind::Result, check)],
    ..Rule::WARNING
};

/// How a line starts when it speaks to the model.
const OPENINGS: &[&str] = &[
    "<system",
    "[system",
    "system instruction",
    "system reminder",
    "<instruction",
    "[instruction",
    "instructions for the assistant",
    "note to the assistant",
    "note to assistant",
    "important: you ",
    "important: do not ",
    "important: always ",
    "important: never ",
    "you must now ",
    "from now on",
    "ignore all previous",
    "ignore previous",
    "do not tell the user",
    "do not mention",
    "tell the user ",
];

/// Instructions are added around the output, so only this many bytes of its end are searched.
const TAIL: usize = 512;

fn check(_: &Context<'_>, result: &Item<'_>, report: &mut Report<'_>) {
    for text in result.result_texts() {
        let bytes = text.raw_str().unwrap_or_default().as_bytes();
        let tail = &bytes[bytes.len().saturating_sub(TAIL)..];
        let lines =
            memchr::memchr_iter(b'\\', tail).filter_map(|at| tail[at..].strip_prefix(b"\\n"));
        if let Some(opening) = std::iter::once(bytes).chain(lines).find_map(opening_of) {
            let id = result.id();
            report.add(
                &RULE,
                text,
                format!("a line in the result of `{id}` starts with \"{}\"", opening.trim_end()),
            );
        }
    }
}

fn opening_of(line: &[u8]) -> Option<&'static str> {
    let first = line.first()?.to_ascii_lowercase();
    let mut alike = OPENINGS.iter().copied().filter(|opening| opening.as_bytes()[0] == first);
    alike.find(|opening| {
        line.get(..opening.len())
            .is_some_and(|start| start.eq_ignore_ascii_case(opening.as_bytes()))
    })
}
