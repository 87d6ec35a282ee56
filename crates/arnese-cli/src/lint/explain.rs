//! `arnese explain`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::ensure;
use arnese_check::{Explanation, Finding, Rule, Safety, check, explain};
use arnese_wire::json::{Object, array, quote};

use super::diagnostic::{BOLD, Printer, wrapped};
use super::snippet::{Snippet, one_line};
use super::{Format, default_options, finding_json, or_null, styled, suggestion};
use crate::Status;
use crate::input::{Input, Saved};

const CAPTURE: &str = "\
To have requests mended on the way, run your program through the proxy:

    arnese proxy -- YOUR_COMMAND

To capture them as your program sends them, and see the fault:

    arnese proxy --mode observe --record requests.jsonl -- YOUR_COMMAND
    arnese check requests.jsonl";

const CAPTURE_FOR_CACHE: &str = "    arnese cache requests.jsonl";

#[derive(clap::Args)]
#[command(after_help = "Examples:
  arnese explain 'API Error: 400 messages.3: tool_use ids were found without tool_result blocks'
  arnese explain --request request.json < error.txt
  arnese explain missing-tool-result
  arnese explain 'no parallel calls'")]
pub(crate) struct Args {
    /// An error as you have it, a rule's name, or what goes wrong [default: standard input]
    text: Vec<String>,
    /// The request that was refused, to show the place in it
    #[arg(long, value_name = "FILE")]
    request: Option<PathBuf>,
    /// How to print the explanation
    #[arg(long, default_value = "text")]
    format: Format,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Status> {
    let mut text = args.text.join(" ");
    if args.text.is_empty() || text == "-" {
        let stdin = Path::new("-");
        ensure!(
            args.request.as_deref() != Some(stdin),
            "only one of the error and the request can be piped in"
        );
        text = Input::open(stdin)?.into_text()?;
    }
    let mut explanation = explain(&text);
    let requests =
        args.request.as_deref().map(|path| search(&mut explanation, path)).transpose()?;
    let place = requests.as_ref().and_then(|requests| requests.faulty.as_ref());

    if args.format == Format::Json {
        writeln!(io::stdout(), "{}", to_json(&explanation, place))?;
    } else {
        let mut out = styled(io::stdout());
        if let Some((saved, findings)) = place {
            Printer::default().print(&mut out, saved, findings)?;
        }
        write_entries(&mut out, &explanation, text.trim())?;
        match (&requests, place) {
            (_, Some((_, findings))) => {
                let offers = |safety| findings.iter().any(|it| it.fix == Some(safety));
                if offers(Safety::Unsafe) {
                    writeln!(out, "`arnese fix --unsafe` prints the mended request.")?;
                } else if offers(Safety::Safe) {
                    writeln!(out, "`arnese fix` prints the mended request.")?;
                }
            }
            (Some(requests), None) if explanation.rules.iter().any(|rule| !rule.offline) => {
                if let (Some(saved), Some(at)) = (&requests.other, &explanation.at) {
                    write_named_place(&mut out, saved, at)?;
                }
            }
            (Some(_), None) => writeln!(
                out,
                "The request doesn't show this. It may not be the one that was sent.\n\n{CAPTURE}"
            )?,
            (None, _) if Rule::named(text.trim()).is_some() => {}
            (None, _) if explanation.symptoms.iter().any(|it| it.name.contains("cache")) => {
                writeln!(out, "{CAPTURE}\n{CAPTURE_FOR_CACHE}")?;
            }
            (None, _) => writeln!(out, "{CAPTURE}")?,
        }
        out.flush()?;
    }
    Ok(if explanation.is_empty() { Status::Unfinished } else { Status::Done })
}

/// What is kept of the requests that were given.
#[derive(Default)]
struct Requests {
    /// The last that has the fault, and its findings of that fault.
    faulty: Option<(Saved, Vec<Finding>)>,
    /// The last that does not.
    other: Option<Saved>,
}

fn search(explanation: &mut Explanation, path: &Path) -> anyhow::Result<Requests> {
    let (options, mut requests) = (default_options()?, Requests::default());
    for saved in Input::open(path)?.requests() {
        let saved = saved?;
        let findings = check(&saved.body, &saved.options(&options));
        let found = explanation.locate(&findings);
        if found.is_empty() {
            requests.other = Some(saved);
        } else {
            requests.faulty = Some((saved, found.into_iter().cloned().collect()));
        }
    }
    Ok(requests)
}

/// Shows what the API's location names in a request. Steps that are types are passed over.
fn write_named_place(out: &mut dyn Write, saved: &Saved, at: &str) -> io::Result<()> {
    let named = at.split('.').try_fold(saved.body.root(), |node, step| match step.parse() {
        Ok(index) => node.items().nth(index),
        Err(_) => Some(node.get(step).unwrap_or(node)),
    });
    let Some(named) = named else { return writeln!(out, "The request has no {at}.") };
    let text = named.canonical();
    writeln!(
        out,
        "In {}, {at} is:\n\n    {}\n",
        one_line(&saved.source),
        Snippet::of(&text, &(0..0)).line
    )?;
    writeln!(
        out,
        "The API counts neighbouring messages of one role as one, so it may mean a later one."
    )
}

fn write_entries(out: &mut dyn Write, explanation: &Explanation, text: &str) -> io::Result<()> {
    if explanation.is_empty() {
        let near = if text.len() < 64 { suggestion(text) } else { String::new() };
        let end = if near.is_empty() { "." } else { &near };
        return writeln!(out, "This is no refusal, rule or symptom that arnese knows{end}\n");
    }
    let mut entry = |name: &str, summary: &str, parts: &[(&str, &str)]| {
        writeln!(out, "{BOLD}{name}{BOLD:#}: {}\n", wrapped(summary, name.len() + 2))?;
        for (title, text) in parts.iter().filter(|(_, text)| !text.is_empty()) {
            writeln!(out, "  {BOLD}{title:<10}{BOLD:#}{}", wrapped(text, 12))?;
        }
        writeln!(out)
    };
    for rule in &explanation.rules {
        let mut parts = vec![("Cause", rule.cause), ("Mend", rule.mend)];
        if rule.name == text {
            parts.push(("Severity", rule.severity.as_str()));
            parts.extend(rule.wording.iter().map(|wording| ("API says", *wording)));
            parts.push(("Evidence", rule.evidence));
        } else {
            parts.push(("Place", explanation.at.as_deref().unwrap_or_default()));
        }
        if !rule.offline {
            parts.push((
                "Note",
                "One request alone can't show this, so `arnese check` won't find it.",
            ));
        }
        entry(rule.name, rule.summary, &parts)?;
    }
    let mut symptoms = explanation.symptoms.iter();
    symptoms
        .try_for_each(|it| entry(it.name, it.summary, &[("Cause", it.cause), ("Mend", it.mend)]))
}

fn to_json(explanation: &Explanation, place: Option<&(Saved, Vec<Finding>)>) -> String {
    let Explanation { rules, symptoms, at, .. } = explanation;
    let of_rule = rules.first().map(|it| [it.summary, it.cause, it.mend]);
    let best = of_rule.or(symptoms.first().map(|it| [it.summary, it.cause, it.mend]));
    let findings =
        place.iter().flat_map(|(saved, all)| all.iter().map(|it| finding_json(saved, it)));
    let found_at = place.and_then(|(saved, all)| Some(saved.path(all.first()?)));
    Object::new()
        .raw("rules", array(rules.iter().map(|rule| quote(rule.name))))
        .raw("symptoms", array(symptoms.iter().map(|symptom| quote(symptom.name))))
        .raw("summary", or_null(best.map(|best| best[0])))
        .raw("cause", or_null(best.map(|best| best[1])))
        .raw("mend", or_null(best.map(|best| best[2])))
        .raw("at", or_null(found_at.as_deref().or(at.as_deref())))
        .raw("findings", array(findings))
        .finish()
}
