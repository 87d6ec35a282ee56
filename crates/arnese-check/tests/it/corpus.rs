//! The rules against recorded traffic.

use std::collections::BTreeMap;

use arnese_check::{Endpoint, Mode, Options, check, first_refused, fix};
use arnese_testkit::{Recorded, exchanges};
use arnese_wire::{ApiError, Json};

/// The recorded refusals that get no error of their own, and why.
const NOT_FLAGGED: &[(&str, &[&str])] = &[
    ("a `container` object is taken today", &["b538840d2966"]),
    (
        "a `file` source needs no beta today",
        &["58ccd57580bb", "2020f966d842", "fde4ac84540f", "1c3a44403643"],
    ),
    ("adaptive thinking with a forced call is taken today", &["fb15e28e658b", "3ff68cb75582"]),
    ("the fault is behind a URL", &["34ef03e27ea9", "f21d80e7858b"]),
    ("the image's header is sound; only decoding it would show the fault", &["dbefc36f33d5"]),
    ("the limit on a grammar's size is not published", &["d63b22abfbe4", "f5a3afe7c7ce"]),
    (
        "the recording has a placeholder for the long text",
        &["f7c9a68c18e8", "4de0799241df", "136b4d605458", "e8c826b0bfd0"],
    ),
    (
        "a retired model lacked the feature",
        &["c9b7eba9b6e2", "aaa2e1b53ada", "5a0db285808b", "83e760b1e4de"],
    ),
];

/// A phrase of each recorded refusal, and its rule.
const RULES: &[(&str, &str)] = &[
    ("'additionalProperties' must be explicitly set", "strict-open-object"),
    ("Circular reference", "strict-recursive"),
    ("Input should be a valid list", "wrong-type"),
    ("Thinking may not be enabled", "forced-choice-with-thinking"),
    ("Too many strict tools", "strict-too-many-tools"),
    ("effort level", "effort-unsupported"),
    ("input_schema", "schema-not-object"),
    ("property 'properties' is not supported", "strict-keyword"),
    ("role 'system' is not supported", "system-unsupported"),
    ("temperature: range", "sampling-conflict"),
    ("thinking.budget_tokens", "bad-budget"),
    ("too many optional", "strict-too-many-optional"),
    ("unexpected `tool_use_id`", "orphan-tool-result"),
    ("with union types", "strict-too-many-unions"),
];

pub(crate) fn read(recorded: &Recorded) -> (Json, Options) {
    let mut options = Options::default();
    options.betas = (!recorded.betas_unknown).then(|| recorded.betas.clone());
    if recorded.endpoint.ends_with("count_tokens") {
        options.endpoint = Endpoint::CountTokens;
    }
    (recorded.request.parse().expect("a recorded request is JSON"), options)
}

pub(crate) fn accepted() -> impl Iterator<Item = &'static Recorded> {
    exchanges().iter().filter(|recorded| recorded.status == 200 && !recorded.altered)
}

#[test]
#[ignore = "needs ARNESE_CORPUS"]
fn an_accepted_request_has_no_error_and_is_not_changed() {
    let mut wrong = Vec::new();
    for recorded in accepted() {
        let (request, options) = read(recorded);
        let errors = check(&request, &options).into_iter().filter(|finding| finding.is_error());
        wrong.extend(errors.map(|error| format!("{} {error}", recorded.id)));
        if [Mode::Unsafe, Mode::Proxy]
            .iter()
            .any(|&mode| fix(&request, &options, mode).json != request)
        {
            wrong.push(format!("{} was changed", recorded.id));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
#[ignore = "needs ARNESE_CORPUS"]
fn a_refused_request_has_an_error_of_the_right_rule_in_the_same_words() {
    let mut wrong = Vec::new();
    for recorded in exchanges().iter().filter(|recorded| recorded.status == 400) {
        let (request, options) = read(recorded);
        let answer: Json = recorded.response.parse().expect("a refusal is JSON");
        let theirs = ApiError::read(answer.root()).expect("a refusal is an error").message;
        let rule = RULES.iter().find(|(phrase, _)| theirs.contains(phrase)).map(|(_, rule)| *rule);
        let findings = check(&request, &options);
        let ours = first_refused(&findings).filter(|finding| Some(finding.rule.name) == rule);
        let is_same =
            ours.and_then(|it| it.refusal()).is_some_and(|it| theirs.starts_with(&it.message));
        if is_same == NOT_FLAGGED.iter().any(|(_, ids)| ids.contains(&recorded.id.as_str())) {
            let ours = first_refused(&findings).and_then(|it| it.refusal()).map(|it| it.message);
            wrong.push(format!("{} {theirs:.70} / {ours:?}", recorded.id));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
#[ignore = "needs ARNESE_CORPUS"]
fn warnings_about_accepted_requests_are_rare() {
    let mut requests = BTreeMap::<_, Vec<_>>::new();
    for recorded in accepted() {
        let (request, options) = read(recorded);
        for finding in check(&request, &options) {
            let ids = requests.entry((finding.severity, finding.rule.name)).or_default();
            ids.push(&recorded.id);
            ids.dedup();
        }
    }
    let all = accepted().count();
    for ((severity, rule), ids) in requests {
        println!("{} {rule}: {} of {all}, such as {}", severity.as_str(), ids.len(), ids[0]);
        assert!(severity == arnese_check::Severity::Advice || ids.len() * 50 < all, "{rule}");
    }
}
