//! `arnese fix`.

use std::io::{self, IsTerminal, Write, stderr, stdout};
use std::path::PathBuf;

use arnese_check::{Fixed, Mode, Safety, fix};

use super::diagnostic::{BOLD, Printer};
use super::snippet::one_line;
use super::{Settings, buffered, counted, diff, styled};
use crate::input::{Input, Saved};
use crate::{Status, ignore_closed_pipe, terminal};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  arnese fix request.json > mended.json
  arnese fix request.json --unsafe --diff")]
pub(crate) struct Args {
    /// Anything that `arnese check` reads. It is never written to
    #[arg(default_value = "-")]
    file: PathBuf,
    #[command(flatten)]
    settings: Settings,
    /// Also make repairs that change the meaning, such as renaming a tool
    #[arg(long = "unsafe")]
    is_unsafe: bool,
    /// Print what would change, in place of the mended request
    #[arg(long)]
    diff: bool,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Status> {
    let mut options = args.settings.options()?;
    options.errors_only = true;
    let mode = if args.is_unsafe { Mode::Unsafe } else { Mode::Safe };
    let mut log = styled(stderr());
    // It is held back, so that a damaged line leaves no half of a file.
    let mut output = Vec::new();
    let (mut printer, mut done, mut errors, mut needs_unsafe) = (Printer::default(), 0, 0, false);
    for saved in Input::open(&args.file)?.requests() {
        let saved = saved?;
        let fixed = fix(&saved.body, &saved.options(&options), mode);
        // The output is still owed when nobody reads the log.
        let _ = report(&mut log, &mut printer, &saved, &fixed);
        done += fixed.done.len();
        errors += fixed.left.len();
        needs_unsafe |= fixed.left.iter().any(|finding| finding.fix == Some(Safety::Unsafe));
        let (mended, text) = (saved.as_given(&fixed.json)?, saved.text.as_bytes());
        if args.diff {
            output
                .push(diff::unified(&saved.source, &saved.as_given(&saved.body)?, &mended).into());
        } else {
            output.extend([
                text.slice(..saved.span.start),
                mended.as_bytes().clone(),
                text.slice(saved.span.end..),
            ]);
        }
    }

    let hint = if needs_unsafe && !args.is_unsafe { " `--unsafe` mends more." } else { "" };
    let _ =
        writeln!(log, "{} made, {} left.{hint}", counted(done, "repair"), counted(errors, "error"));
    drop(log);
    ignore_closed_pipe(print(&output))?;
    Ok(if errors == 0 { Status::Done } else { Status::Unfinished })
}

fn print(output: &[impl AsRef<[u8]>]) -> anyhow::Result<()> {
    let (mut out, is_shown) = (buffered(stdout()), stdout().is_terminal());
    for piece in output.iter().map(AsRef::as_ref) {
        match is_shown {
            true => write!(out, "{}", terminal::visible(&String::from_utf8_lossy(piece)))?,
            false => out.write_all(piece)?,
        }
    }
    Ok(out.flush()?)
}

fn report(
    log: &mut dyn Write,
    printer: &mut Printer,
    saved: &Saved,
    fixed: &Fixed,
) -> io::Result<()> {
    for repair in &fixed.done {
        let caution = if repair.safety == Safety::Unsafe { " (unsafe)" } else { "" };
        let line =
            one_line(&format!("{} {}: {}{caution}", saved.source, repair.at, repair.message));
        writeln!(log, "{BOLD}fixed[{}]{BOLD:#}: {line}", repair.rule.name)?;
    }
    fixed.left.iter().try_for_each(|finding| printer.print_apart(log, saved, &fixed.json, finding))
}
