//! Findings as SARIF 2.1.0, for code scanning.

use std::io::{self, Write};

use arnese_check::{Finding, Rule, Severity};
use arnese_wire::json::quote;
use serde_json::json;

use crate::input::{Position, Saved};

const OPENING: &str = concat!(
    r#"{"$schema":"https://json.schemastore.org/sarif-2.1.0.json","version":"2.1.0","#,
    r#""runs":[{"columnKind":"unicodeCodePoints","results":["#
);

/// Writes each result on a line as it comes, and then the rules that they name.
#[derive(Default)]
pub(super) struct Log {
    rules: Vec<&'static Rule>,
}

impl Log {
    pub(super) fn add(
        &mut self,
        out: &mut dyn Write,
        saved: &Saved,
        findings: &[Finding],
    ) -> io::Result<()> {
        let (mut locator, uri) = (saved.locator(), uri(&saved.file));
        for finding in findings {
            writeln!(out, "{}", if self.rules.is_empty() { OPENING } else { "," })?;
            if !self.rules.contains(&finding.rule) {
                self.rules.push(finding.rule);
            }
            let start = saved.in_text(&finding.span).map_or(saved.span.start, |span| span.start);
            let Position { line, column } = locator.locate(start);
            let level = if finding.severity == Severity::Advice {
                "note"
            } else {
                finding.severity.as_str()
            };
            let (rule, message, path) =
                (finding.rule.name, quote(&finding.message), quote(&saved.path(finding)));
            write!(
                out,
                r#"{{"ruleId":"{rule}","level":"{level}","message":{{"text":{message}}},"#
            )?;
            write!(
                out,
                r#""locations":[{{"physicalLocation":{{"artifactLocation":{{"uri":"{uri}"}},"#
            )?;
            write!(out, r#""region":{{"startLine":{line},"startColumn":{column}}}}},"#)?;
            write!(out, r#""logicalLocations":[{{"fullyQualifiedName":{path}}}]}}]}}"#)?;
        }
        Ok(())
    }

    pub(super) fn finish(self, out: &mut dyn Write) -> io::Result<()> {
        let described = |rule: &&Rule| {
            json!({
                "id": rule.name,
                "shortDescription": {"text": rule.summary},
                "fullDescription": {"text": rule.cause},
                "help": {"text": rule.mend}
            })
        };
        let rules: Vec<_> = self.rules.iter().map(described).collect();
        let driver =
            json!({"name": "arnese", "version": env!("CARGO_PKG_VERSION"), "rules": rules});
        writeln!(out, "{}", if self.rules.is_empty() { OPENING } else { "" })?;
        writeln!(out, r#"],"tool":{{"driver":{driver}}}}}]}}"#)
    }
}

fn uri(path: &str) -> String {
    use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
    const ESCAPED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
    utf8_percent_encode(&path.replace(std::path::MAIN_SEPARATOR, "/"), ESCAPED).to_string()
}
