//! `arnese check`.

use std::io::Write;
use std::path::PathBuf;

use arnese_check::{Finding, check};
use arnese_wire::json::{Object, array};

use super::diagnostic::{Page, Printer};
use super::{Settings, finding_json, sarif, styled_stdout};
use crate::input::{Input, or_stdin};
use crate::{Status, terminal};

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
    let mut out: Box<dyn Write> = match args.format {
        Format::Text => Box::new(styled_stdout()),
        Format::Json | Format::Sarif => Box::new(std::io::BufWriter::new(std::io::stdout().lock())),
    };
    let (mut printer, mut log) = (Printer::default(), sarif::Log::default());
    let (mut requests, mut has_errors, mut has_unreadable) = (0, false, false);
    // One unreadable file or line doesn't keep the others from being checked.
    let mut complain = |error: anyhow::Error| {
        terminal::error(format_args!("{error:#}"));
        has_unreadable = true;
    };
    for path in or_stdin(&args.files) {
        let Ok(input) = Input::read(path).map_err(&mut complain) else { continue };
        let mut page = Page::new(&input.name, &input.text);
        for saved in input.requests().filter_map(|saved| saved.map_err(&mut complain).ok()) {
            let findings = check(&saved.body, &saved.options(&options));
            requests += 1;
            has_errors |= findings.iter().any(Finding::is_error);
            match args.format {
                Format::Text => findings
                    .iter()
                    .try_for_each(|it| printer.print(&mut out, &mut page, &saved, it))?,
                Format::Sarif => findings.iter().for_each(|it| log.add(&mut page, &saved, it)),
                Format::Json => {
                    let findings = array(findings.iter().map(|it| finding_json(&saved, it)));
                    writeln!(
                        out,
                        "{}",
                        Object::new()
                            .str("source", &saved.source)
                            .raw("findings", findings)
                            .finish()
                    )?;
                }
            }
        }
    }
    match args.format {
        Format::Text if requests > 0 => printer.finish(&mut out, requests)?,
        Format::Sarif => writeln!(out, "{:#}", log.finish())?,
        Format::Text | Format::Json => {}
    }
    out.flush()?;
    Ok(match (has_unreadable, has_errors) {
        (true, _) => Status::Unusable,
        (false, true) => Status::Unfinished,
        (false, false) => Status::Done,
    })
}
