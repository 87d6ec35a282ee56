//! Writes the manual's rule reference from the rules, and fails if the manual has another.

use std::fmt::Write;

use arnese_check::Rule;

const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/rules.md");

const INTRODUCTION: &str = "\
# Rules

<!-- Written from the rules by `UPDATE_DOCS=1 cargo test -p arnese-check reference`. -->

`arnese check`, the runner, the proxy and the mock share these rules. An **error** is a request that
the API is known to refuse. A **warning** is one that it may refuse, or that does harm without a
refusal. **Advice** is about getting better results. An error is lowered to a warning where the
evidence is thin, or where the model is another maker's behind a compatible server.

`fix` mends errors only, so a request that the API takes comes back unchanged. In the API's wording,
a word in angle brackets stands for a part that varies.
";

const UNSEEN_IN_PART: &str = "
Other rules see only part of their fault: a signature that is present but wrong, an image that is
damaged past its header or behind a URL, an unknown beta or model, and a setting that changed since
a thread began all pass the check.
";

fn reference() -> Result<String, std::fmt::Error> {
    let link = |rule: &Rule| format!("[`{0}`](#{0})", rule.name);
    let mut page = format!("{INTRODUCTION}\n");
    for (subject, rules) in Rule::by_subject() {
        let links: Vec<_> = rules.iter().map(|rule| link(rule)).collect();
        writeln!(page, "- **{subject}:** {}", links.join(", "))?;
    }
    page += "\n## Refusals that cannot be seen offline\n\n`arnese explain` knows these by the API's message.\n\n";
    for rule in Rule::all().filter(|rule| !rule.offline) {
        writeln!(page, "- {}: {}", link(rule), rule.summary)?;
    }
    page += UNSEEN_IN_PART;
    for (subject, rules) in Rule::by_subject() {
        writeln!(page, "\n## {subject}")?;
        for rule in rules {
            let Rule { name, summary, cause, mend, evidence, .. } = rule;
            writeln!(
                page,
                "\n### {name}\n\n*{}*: {summary} {cause}\n\n{mend}\n",
                rule.severity.as_str()
            )?;
            if !rule.wording.is_empty() {
                writeln!(page, "```text\n{}\n```\n", rule.wording.join("\n"))?;
            }
            if !rule.codes.is_empty() {
                writeln!(page, "Error codes: `{}`.\n", rule.codes.join("`, `"))?;
            }
            writeln!(page, "Evidence: {evidence}")?;
        }
    }
    Ok(page)
}

#[test]
fn the_manual_has_the_current_rules() {
    let current = reference().unwrap();
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(PATH, &current).unwrap();
    }
    let written = std::fs::read_to_string(PATH).unwrap().replace("\r\n", "\n");
    assert!(written == current, "stale: run `UPDATE_DOCS=1 cargo test -p arnese-check reference`");
}

#[test]
fn each_rule_has_a_name_of_its_own_and_a_whole_entry() {
    for rule in Rule::all() {
        assert!(std::ptr::eq(Rule::named(rule.name).unwrap(), rule), "{rule:?}");
        assert!(![rule.summary, rule.cause, rule.mend, rule.evidence].contains(&""), "{rule:?}");
    }
}
