//! Findings as SARIF 2.1.0, for code scanning.

use arnese_check::{Finding, Rule, Severity};
use serde_json::{Value, json};

use super::diagnostic::Page;
use crate::input::Saved;

#[derive(Default)]
pub(super) struct Log {
    rules: Vec<&'static Rule>,
    results: Vec<Value>,
}

impl Log {
    pub(super) fn add(&mut self, input: &mut Page<'_>, saved: &Saved, finding: &Finding) {
        if !self.rules.contains(&finding.rule) {
            self.rules.push(finding.rule);
        }
        let start = saved.in_input(&finding.span).map_or(saved.span.start, |span| span.start);
        let (line, column) = input.locator.locate(input.text, start);
        let level =
            if finding.severity == Severity::Advice { "note" } else { finding.severity.as_str() };
        self.results.push(json!({
            "ruleId": finding.rule.name,
            "level": level,
            "message": {"text": finding.message},
            "locations": [{
                "physicalLocation": {
                    "artifactLocation": {"uri": uri(input.name)},
                    "region": {"startLine": line, "startColumn": column}
                },
                "logicalLocations": [{"fullyQualifiedName": saved.path(finding)}]
            }]
        }));
    }

    pub(super) fn finish(self) -> Value {
        let described = |rule: &&Rule| {
            json!({
                "id": rule.name,
                "shortDescription": {"text": rule.summary},
                "fullDescription": {"text": rule.cause},
                "help": {"text": rule.mend}
            })
        };
        let rules: Vec<_> = self.rules.iter().map(described).collect();
        json!({
            "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
            "version": "2.1.0",
            "runs": [{
                "tool": {"driver": {"name": "arnese", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
                "columnKind": "unicodeCodePoints",
                "results": self.results
            }]
        })
    }
}

fn uri(path: &str) -> String {
    use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
    const ESCAPED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
    utf8_percent_encode(&path.replace(std::path::MAIN_SEPARATOR, "/"), ESCAPED).to_string()
}
