//! Errors as people paste them.

use arnese_check::{Options, Rule, check, explain};
use arnese_wire::json::quote;
use arnese_wire::{ApiError, Json};

fn names(text: &str) -> Vec<&'static str> {
    explain(text).rules.iter().map(|rule| rule.name).collect()
}

#[test]
fn every_wording_and_code_leads_to_its_rule() {
    for rule in Rule::all() {
        assert_eq!(names(rule.name), [rule.name]);
        for phrase in rule.wording.iter().chain(rule.fragments).chain(rule.codes) {
            let filled = |part: &str| {
                part.split_once('>').map_or(part.into(), |(_, rest)| format!("top_p{rest}"))
            };
            let text: String = phrase
                .split('<')
                .enumerate()
                .map(|(index, part)| if index == 0 { part.into() } else { filled(part) })
                .collect();
            assert!(names(&text).contains(&rule.name), "{text}: {:?}", names(&text));
        }
    }
}

#[test]
fn every_pasted_form_gives_the_same_answer() {
    let message = "messages.12.content.0: unexpected `tool_use_id` found in `tool_result` blocks: toolu_1. \
        Each `tool_result` block must have a corresponding `tool_use` block in the previous message.";
    let body = ApiError::new(400, message).to_json();
    let wrapped: Vec<_> = body.as_bytes().chunks(13).map(String::from_utf8_lossy).collect();
    for pasted in [
        format!("API Error: 400 {body}"),
        format!("API Error: 400 {}", wrapped.join("\n     ")),
        format!("\u{1b}[31mAPI Error: 400 {}", message.replace('`', "")),
        format!(
            "[{{\"error\":{},\"timestamp\":\"2026\"}}]",
            quote(&format!("Error: 400 {body}\n    at send"))
        ),
        format!("Error code: 400 - {}", body.replace('"', "'")),
        format!("AnthropicException - b'{}'", quote(&quote(&body.replace('`', "\\u0060")))),
        format!("The model returned the following errors: {}", message.replace('`', "&#96;")),
        message[..80].to_owned(),
    ] {
        assert_eq!(names(&pasted), ["orphan-tool-result"], "{pasted}");
        assert_eq!(explain(&pasted).at.as_deref(), Some("messages.12.content.0"), "{pasted}");
    }
    assert_eq!(names("400 due to tool use concurrency issues")[0], "missing-tool-result");
    assert_eq!(names("All tools have defer_loading: true"), ["all-deferred"]);
}

#[test]
fn short_and_older_wordings_are_known_inside_an_error() {
    for (message, rule) in [
        ("trigger.value must be at least 50000", "bad-context-edit"),
        ("size for many-image requests: 2000 pixels", "image-too-large"),
        ("tools.3.custom.name: String should have at most 64 characters", "bad-tool-name"),
        ("messages.5.content.1: unexpected tool_use_id", "orphan-tool-result"),
    ] {
        assert_eq!(names(&ApiError::new(400, message).to_json()).first(), Some(&rule), "{message}");
    }
}

#[test]
fn every_refusal_that_the_mock_gives_is_known() {
    for (rule, _, request) in crate::rules::faults() {
        for finding in check(&crate::support::parse(&request), &Options::errors_only()) {
            let body = finding.refusal().unwrap().to_json();
            assert!(!names(&body).is_empty(), "{rule}: {body}");
        }
    }
    assert_eq!(names("repaired empty-text at messages.4.content.1"), ["empty-text"]);
}

#[test]
fn other_text_is_not_known() {
    let overloaded = ApiError::new(529, "Overloaded").to_json();
    for text in [
        "",
        "segmentation fault",
        "this feature is not supported",
        "connection refused",
        &overloaded,
        "messages.1: a tool call is not allowed in this season",
    ] {
        assert!(explain(text).is_empty(), "{text}: {:?}", explain(text));
    }
}

#[test]
fn symptoms_are_known_by_their_descriptions() {
    for (text, name) in [
        ("Claude calls the wrong tool", "wrong-tool-called"),
        ("my tool is never called", "tool-never-called"),
        ("wrong parameter types", "wrong-parameter-types"),
        ("it passes parameters that don't exist", "invented-parameters"),
        ("values outside an enum", "value-outside-enum"),
        ("no parallel calls", "no-parallel-calls"),
        ("disable_parallel_tool_use has no effect", "parallel-limit-set-too-late"),
        ("every request is a cache miss", "cache-always-misses"),
        ("a new tool breaks the cache", "new-tool-breaks-cache"),
        ("results taken for prompt injection", "result-taken-for-injection"),
        ("string comparison of inputs broken by escaping", "input-escaping-differs"),
        ("my thinking was edited", "thinking-cannot-be-modified"),
    ] {
        assert_eq!(explain(text).symptoms.first().map(|it| it.name), Some(name), "{text}");
        assert_eq!(explain(name).symptoms[0].name, name);
    }
}

#[test]
fn the_request_settles_which_rule_each_case_broke() {
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases")).unwrap() {
        let case = Json::parse(std::fs::read(entry.unwrap().path()).unwrap()).unwrap();
        let Some(text) = case.root().get("expect").unwrap().get_str("error_contains") else {
            continue;
        };
        let findings = check(&case.root().get("request").unwrap().into(), &Options::errors_only());
        let mut explanation = explain(&text);
        let found = explanation.locate(&findings);
        assert_eq!(found.first().map(|it| it.rule), Some(explanation.rules[0]), "{text}");
    }
}

#[test]
#[ignore = "needs ARNESE_CORPUS"]
fn corpus_refusals_are_all_known() {
    for refused in arnese_testkit::exchanges().iter().filter(|it| it.status == 400) {
        assert_eq!(names(&refused.response).len(), 1, "{}", refused.response);
    }
}
