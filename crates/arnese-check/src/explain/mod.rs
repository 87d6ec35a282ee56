//! From an error as people paste it, or a symptom as they describe it, to its cause.

mod pasted;
mod symptoms;

use std::cmp::Reverse;

use self::pasted::{Match, Pasted};
pub use self::symptoms::Symptom;
use crate::{Finding, Rule};

/// What a text tells of. It is empty for a text that is not known.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Explanation {
    /// The rules whose refusal it quotes, best match first.
    pub rules: Vec<&'static Rule>,
    /// The symptoms that it describes, if it quotes no refusal.
    pub symptoms: Vec<&'static Symptom>,
    /// The location that it names, in the API's notation, such as `messages.3.content.0`.
    pub at: Option<String>,
}

/// Explains an error, the name of a rule or symptom, or a description of what goes wrong.
///
/// The error may be wrapped, quoted, escaped, nested in another or cut short.
///
/// ```
/// let pasted = r#"Error code: 400 - {'error': {'message': 'tools: Tool names must be unique.'}}"#;
/// assert_eq!(arnese_check::explain(pasted).rules[0].name, "duplicate-tool-name");
/// ```
pub fn explain(text: &str) -> Explanation {
    let name = text.trim().trim_matches(['`', '[', ']']);
    let mut explanation = Explanation {
        rules: Rule::named(name).into_iter().collect(),
        symptoms: Symptom::all().filter(|symptom| symptom.name == name).collect(),
        at: None,
    };
    if explanation.is_empty() {
        let plain = pasted::unescaped(text);
        explanation.rules = quoted_rules(&plain);
        explanation.at = pasted::location(&plain);
    }
    if explanation.is_empty() {
        explanation.rules.extend(named_rule(text));
    }
    // A refusal that is not known shares words with the symptoms by chance.
    let is_refusal = explanation.at.is_some() || text.contains("invalid_request_error");
    if explanation.is_empty() && !is_refusal {
        explanation.symptoms = Symptom::described(text);
    }
    explanation
}

impl Explanation {
    /// Whether nothing was recognised.
    pub fn is_empty(&self) -> bool {
        self.rules.is_empty() && self.symptoms.is_empty()
    }

    /// Those of a request's `findings` that the text is about, the likeliest first.
    ///
    /// Rules that the API words alike are put in the order that the findings bear out.
    pub fn locate<'a>(&mut self, findings: &'a [Finding]) -> Vec<&'a Finding> {
        let is_meant = |it: &&Finding| {
            self.rules.iter().any(|&rule| it.rule == rule || it.pairing.echo == Some(rule))
        };
        let mut found: Vec<_> = findings.iter().filter(is_meant).collect();
        if found.is_empty() {
            // Words as general as "Extra inputs are not permitted" are part of other rules' too.
            let wordings = self.rules.iter().flat_map(|rule| rule.wording.iter().copied());
            let endings: Vec<_> = wordings.filter_map(|it| Some(it.rsplit_once(": ")?.1)).collect();
            let is_alike = |finding: &&Finding| {
                finding
                    .refusal()
                    .is_some_and(|it| endings.iter().any(|ending| it.message.ends_with(ending)))
            };
            found = findings.iter().filter(is_alike).collect();
            self.rules.extend(found.first().map(|finding| finding.rule));
        }
        if let Some(lead) = self.at.as_ref().map(|at| format!("{at}: ")) {
            let is_named =
                |it: &Finding| it.refusal().is_some_and(|it| it.message.starts_with(&lead));
            found.sort_by_cached_key(|finding| !is_named(finding));
        }
        self.rules.sort_by_cached_key(|rule| {
            found.iter().position(|it| it.rule == *rule).unwrap_or(usize::MAX)
        });
        found
    }
}

/// The first rule named in a diagnostic, a line of the proxy's log or a refusal in our own words.
fn named_rule(text: &str) -> Option<&'static Rule> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
    words.filter(|word| word.contains('-')).find_map(Rule::named)
}

fn quoted_rules(text: &str) -> Vec<&'static Rule> {
    let phrases =
        |rule: &'static Rule| rule.wording.iter().chain(rule.fragments).chain(rule.codes).copied();
    let pasted = Pasted::read(text, Rule::all().flat_map(phrases));
    let best_of =
        |rule| phrases(rule).filter_map(|phrase| pasted.find(phrase)).max_by_key(Match::rank);
    let mut matches: Vec<_> = Rule::all().filter_map(|rule| Some((rule, best_of(rule)?))).collect();
    matches.sort_by_key(|(_, found)| Reverse(found.rank()));

    // A weaker match counts only where it accounts for other words than the stronger ones do.
    let mut kept: Vec<(&Rule, Match)> = Vec::new();
    for (rule, found) in matches {
        let is_tie = kept.iter().any(|(_, better)| *better == found);
        if is_tie || kept.iter().all(|(_, better)| found.adds_to(better)) {
            kept.push((rule, found));
        }
    }
    kept.into_iter().map(|(rule, _)| rule).collect()
}
