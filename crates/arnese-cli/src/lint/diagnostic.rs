//! Findings for people, in the manner of rustc.

use std::collections::BTreeMap;
use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use arnese_check::{Finding, Safety, Severity};
use arnese_wire::Json;

use super::counted;
use super::snippet::{Snippet, one_line};
use crate::input::{Position, Saved};

pub(super) const BOLD: Style = Style::new().bold();
pub(super) const MARGIN: Style = AnsiColor::Blue.on_default().bold();

/// Prints findings, giving each rule's help once and each piece of advice once.
#[derive(Default)]
pub(super) struct Printer {
    /// How often each rule was found at each severity.
    found: BTreeMap<(Severity, &'static str), usize>,
    safe: usize,
    risky: usize,
}

pub(super) fn style(severity: Severity) -> Style {
    let colour = match severity {
        Severity::Error => AnsiColor::Red,
        Severity::Warning => AnsiColor::Yellow,
        _ => AnsiColor::Cyan,
    };
    colour.on_default().bold()
}

impl Printer {
    /// Prints findings in `saved` at their places in its input.
    pub(super) fn print(
        &mut self,
        out: &mut dyn Write,
        saved: &Saved,
        findings: &[Finding],
    ) -> io::Result<()> {
        let mut locator = saved.locator();
        for finding in findings {
            let Some(span) = saved.in_text(&finding.span) else {
                self.print_apart(out, saved, &saved.body, finding)?;
                continue;
            };
            if self.is_due(finding) {
                let Position { line, column } = locator.locate(span.start);
                let place = format!("{}:{line}:{column}", saved.file);
                let labels = [&*place, &saved.path(finding), &line.to_string()];
                self.write(out, labels, &Snippet::of(&saved.text, &span), finding)?;
            }
        }
        Ok(())
    }

    /// Prints a finding in a `body` that has no lines in any file.
    pub(super) fn print_apart(
        &mut self,
        out: &mut dyn Write,
        saved: &Saved,
        body: &Json,
        finding: &Finding,
    ) -> io::Result<()> {
        if !self.is_due(finding) {
            return Ok(());
        }
        let labels = [&*saved.source, &saved.path(finding), " "];
        self.write(out, labels, &Snippet::of(body.as_str(), &finding.span), finding)
    }

    /// Counts a finding, and tells whether to show it.
    fn is_due(&mut self, finding: &Finding) -> bool {
        let times = self.found.entry((finding.severity, finding.rule.name)).or_default();
        *times += 1;
        self.safe += usize::from(finding.fix == Some(Safety::Safe));
        self.risky += usize::from(finding.fix == Some(Safety::Unsafe));
        finding.severity != Severity::Advice || *times == 1
    }

    fn write(
        &self,
        out: &mut dyn Write,
        [place, path, number]: [&str; 3],
        snippet: &Snippet,
        finding: &Finding,
    ) -> io::Result<()> {
        let Finding { rule, severity, .. } = *finding;
        let (style, pad) = (style(severity), " ".repeat(number.len()));
        let (message, carets) = (one_line(&finding.message), "^".repeat(snippet.width));
        let label = one_line(&format!("{carets} {path}"));
        writeln!(
            out,
            "{style}{}[{}]{style:#}{BOLD}: {message}{BOLD:#}",
            severity.as_str(),
            rule.name
        )?;
        writeln!(out, "{pad}{MARGIN}-->{MARGIN:#} {}\n{pad} {MARGIN}|{MARGIN:#}", one_line(place))?;
        writeln!(out, "{MARGIN}{number} |{MARGIN:#} {}", snippet.line)?;
        writeln!(
            out,
            "{pad} {MARGIN}|{MARGIN:#} {}{style}{}{style:#}",
            " ".repeat(snippet.indent),
            label.trim_end()
        )?;
        if self.found.get(&(severity, rule.name)) == Some(&1) {
            writeln!(
                out,
                "{pad} {MARGIN}={MARGIN:#} {BOLD}help{BOLD:#}: {}",
                wrapped(rule.mend, pad.len() + 9)
            )?;
        }
        writeln!(out)
    }

    fn count(&self, severity: Severity) -> usize {
        self.found.iter().filter(|((own, _), _)| *own == severity).map(|(_, times)| times).sum()
    }

    /// Sums up the advice that repeated, and then everything.
    pub(super) fn finish(&self, out: &mut dyn Write, requests: usize) -> io::Result<()> {
        let style = style(Severity::Advice);
        for (&(severity, rule), &times) in &self.found {
            if severity == Severity::Advice && times > 1 {
                let more = counted(times - 1, "more place");
                writeln!(
                    out,
                    "{style}advice[{rule}]{style:#}: and {more}; `--format json` lists them, `--ignore {rule}` hides them"
                )?;
            }
        }
        let requests = counted(requests, "request");
        if self.found.is_empty() {
            return writeln!(out, "No faults in {requests}.");
        }
        let errors = counted(self.count(Severity::Error), "error");
        let warnings = counted(self.count(Severity::Warning), "warning");
        let advice = counted(self.count(Severity::Advice), "piece");
        writeln!(out, "{errors}, {warnings} and {advice} of advice in {requests}.")?;
        match (self.safe, self.risky) {
            (0, 0) => Ok(()),
            (safe, 0) => writeln!(out, "`arnese fix` mends {safe}."),
            (0, risky) => writeln!(out, "`arnese fix --unsafe` mends {risky}."),
            (safe, risky) => {
                writeln!(out, "`arnese fix` mends {safe}, and {risky} more with `--unsafe`.")
            }
        }
    }
}

/// Our own prose, broken into lines that go on under column `indent`.
pub(super) fn wrapped(text: &str, indent: usize) -> String {
    const WIDTH: usize = 100;
    let (mut lines, mut column) = (String::new(), indent);
    for word in text.split_whitespace() {
        if column > indent && column + 1 + word.len() > WIDTH {
            lines.extend(["\n", &" ".repeat(indent)]);
            column = indent;
        }
        let gap = if column > indent { " " } else { "" };
        lines.extend([gap, word]);
        column += gap.len() + word.len();
    }
    lines
}
