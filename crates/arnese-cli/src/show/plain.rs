//! The transcript for a terminal. Other people's words are indented, so that they can't pass for ours.

use std::io::{self, Write};

use anstyle::Style;

use super::content::{self, Part};
use super::duration;
use super::timeline::Timeline;
use super::transcript::{Call, Entry, Speaker, Transcript};
use crate::terminal::{self, DIM, ERROR, WARNING, one_line};

const BOLD: Style = Style::new().bold();

/// How much of an input, a result or an attachment is printed. The page has all of it.
const LINES: usize = 12;
const LINE_CHARACTERS: usize = 400;

pub(super) fn write(out: &mut impl Write, transcript: &Transcript<'_>) -> io::Result<()> {
    writeln!(out, "{BOLD}{}{BOLD:#} {DIM}· {}{DIM:#}\n", transcript.model, transcript.began)?;
    for entry in &transcript.entries {
        match entry {
            Entry::Turn(turn) => writeln!(
                out,
                "\n{BOLD}turn {}{BOLD:#} {DIM}· {}{DIM:#}",
                turn.number,
                turn.facts()
            )?,
            Entry::Words(speaker, parts) => write_words(out, speaker, parts)?,
            Entry::Call(call) => write_call(out, call)?,
            Entry::Note { text, is_warning } => {
                let style = if *is_warning { WARNING } else { DIM };
                writeln!(out, "{style}— {}{style:#}", text.replace('\n', "\n  "))?;
            }
        }
    }
    let Timeline { model_ms, tool_ms, .. } = Timeline::of(transcript);
    writeln!(out, "\n{BOLD}{}{BOLD:#}", terminal::totals(transcript.turns, &transcript.usage))?;
    writeln!(out, "{} in the model, {} in tools", duration(model_ms), duration(tool_ms))
}

fn write_words(out: &mut impl Write, speaker: &Speaker, parts: &[Part<'_>]) -> io::Result<()> {
    writeln!(out, "{BOLD}{}{BOLD:#}", speaker.label())?;
    if matches!(speaker, Speaker::Attachment(_)) {
        return write_excerpt(out, parts);
    }
    let style = if *speaker == Speaker::Thinking { DIM } else { Style::new() };
    lines(parts).try_for_each(|line| writeln!(out, "  {style}{line}{style:#}"))
}

fn write_call(out: &mut impl Write, call: &Call<'_>) -> io::Result<()> {
    let input = call.input.map(|input| one_line(&content::text(input.raw()), LINE_CHARACTERS));
    writeln!(out, "→ {BOLD}{}{BOLD:#} {}", call.name, input.unwrap_or_default())?;
    let time = call.span.map(|span| duration(span.ms));
    let facts: Vec<_> = time.into_iter().chain(call.marks().map(str::to_owned)).collect();
    if !facts.is_empty() {
        let style = if call.went_wrong() { ERROR } else { DIM };
        writeln!(out, "← {style}{}{style:#}", facts.join(" · "))?;
    }
    write_excerpt(out, &call.result)
}

fn write_excerpt(out: &mut impl Write, parts: &[Part<'_>]) -> io::Result<()> {
    let mut lines = lines(parts);
    for line in lines.by_ref().take(LINES) {
        let (start, rest) = line.split_at(line.floor_char_boundary(LINE_CHARACTERS));
        writeln!(out, "  {DIM}│{DIM:#} {start}{}", if rest.is_empty() { "" } else { "…" })?;
    }
    match lines.count() {
        0 => Ok(()),
        more => writeln!(out, "  {DIM}… and {more} more; --html shows every line{DIM:#}"),
    }
}

fn lines<'a>(parts: &'a [Part<'_>]) -> impl Iterator<Item = &'a str> {
    parts.iter().flat_map(|part| match part {
        Part::Text(text) => text.lines(),
        Part::Image { .. } => "[an image; --html shows it]".lines(),
    })
}
