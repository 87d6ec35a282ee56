//! `arnese show`: a journal as a transcript, or as one web page.

mod charts;
mod content;
mod page;
mod plain;
mod reader;
mod timeline;
mod transcript;

use std::fs::OpenOptions;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use arnese::Journal;

use crate::Status;
use crate::terminal::{self, DIM};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  arnese show run.jsonl
  arnese show run.jsonl --html run.html")]
pub(crate) struct Args {
    /// The journal of a run, which may still be going
    journal: PathBuf,
    /// Write one self-contained web page instead; `-` is standard output
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

pub(crate) fn run(Args { journal, html }: Args) -> anyhow::Result<Status> {
    let records =
        Journal::read(&journal).with_context(|| format!("can't show {}", journal.display()))?;
    let transcript = reader::read(&records);
    match html {
        None => {
            let mut out = BufWriter::new(anstream::stdout());
            plain::write(&mut out, &transcript)?;
            out.flush()?;
        }
        Some(path) if path == Path::new("-") => {
            std::io::stdout().write_all(page::render(&transcript).as_bytes())?;
        }
        Some(path) => {
            save(&path, &page::render(&transcript))
                .with_context(|| format!("can't write {}", path.display()))?;
            terminal::note(DIM, format_args!("wrote {}", path.display()));
        }
    }
    Ok(Status::Done)
}

fn save(path: &Path, page: &str) -> anyhow::Result<()> {
    let is_journal = path.is_file() && Journal::read(path).is_ok();
    ensure!(!is_journal, "it is a journal, and the page would replace it");
    let mut options = OpenOptions::new();
    // The page is as private as the journal.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    Ok(options.write(true).create(true).truncate(true).open(path)?.write_all(page.as_bytes())?)
}

/// A length of time, as precisely as a person needs it.
fn duration(ms: u64) -> String {
    let seconds = ms / 1000;
    match seconds {
        0 => format!("{ms} ms"),
        1..60 => format!("{:.1} s", ms as f64 / 1000.0),
        60..3600 => format!("{} min {} s", seconds / 60, seconds % 60),
        _ => format!("{} h {} min", seconds / 3600, seconds / 60 % 60),
    }
}
