//! `arnese check`.

use std::io::{self, Write, stdout};
use std::path::PathBuf;

use arnese_check::{Finding, check};
use arnese_wire::json::quote;

use super::diagnostic::Printer;
use super::{Settings, buffered, finding_json, sarif, styled};
use crate::input::{Input, Saved, or_stdin};
use crate::{Status, ignore_closed_pipe, terminal};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  arnese check request.json
  arnese check recording.jsonl --ignore thin-description --format json")]
pub(crate) struct Args {
    /// A request body, JSON lines, a recording, a list of messages or tools, or an MCP
    /// `tools/list` result [default: standard input]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    settings: Settings,
    /// How to print the findings
    #[arg(long, default_value = "text")]
    format: Format,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Sarif,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Status> {
    let options = args.settings.options()?;
    let mut out = match args.format {
        Format::Text => styled(stdout()),
        Format::Json | Format::Sarif => Box::new(buffered(stdout())),
    };
    let (mut printer, mut log) = (Printer::default(), sarif::Log::default());
    let (mut requests, mut has_errors, mut has_unreadable) = (0, false, false);
    // One unreadable file or line doesn't keep the others from being checked.
    let mut complain = |error: anyhow::Error| {
        terminal::error(format_args!("{error:#}"));
        has_unreadable = true;
    };
    let check_all = || {
        for path in or_stdin(&args.files) {
            let Ok(input) = Input::open(path).map_err(&mut complain) else { continue };
            for saved in input.requests().filter_map(|saved| saved.map_err(&mut complain).ok()) {
                let findings = check(&saved.body, &saved.options(&options));
                requests += 1;
                has_errors |= findings.iter().any(Finding::is_error);
                match args.format {
                    Format::Text => printer.print(&mut out, &saved, &findings)?,
                    Format::Json => write_json(&mut out, &saved, &findings)?,
                    Format::Sarif => log.add(&mut out, &saved, &findings)?,
                }
            }
        }
        match args.format {
            Format::Text if requests > 0 => printer.finish(&mut out, requests)?,
            Format::Sarif => log.finish(&mut out)?,
            Format::Text | Format::Json => {}
        }
        Ok(out.flush()?)
    };
    ignore_closed_pipe(check_all())?;
    Ok(match (has_unreadable, has_errors) {
        (true, _) => Status::Unusable,
        (false, true) => Status::Unfinished,
        (false, false) => Status::Done,
    })
}

fn write_json(out: &mut dyn Write, saved: &Saved, findings: &[Finding]) -> io::Result<()> {
    write!(out, r#"{{"source":{},"findings":["#, quote(&saved.source))?;
    for (index, finding) in findings.iter().enumerate() {
        write!(out, "{}{}", if index == 0 { "" } else { "," }, finding_json(saved, finding))?;
    }
    writeln!(out, "]}}")
}
