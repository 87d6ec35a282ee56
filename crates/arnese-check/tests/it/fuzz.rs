//! Damaged input never panics, and what is read is read right. `ARNESE_FUZZ=100` runs longer.

use arnese_check::cache::Fingerprint;
use arnese_check::{Mode, Options, check, explain, fix};
use arnese_testkit::{exchanges, mutations};
use arnese_wire::json::replace_lone_surrogates;
use arnese_wire::stream::Assembler;
use arnese_wire::{Json, Models};
use serde::de::IgnoredAny;

fn case_requests() -> Vec<String> {
    let folder =
        std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases")).expect("the cases");
    let read = |entry: std::io::Result<std::fs::DirEntry>| {
        let case = Json::parse(std::fs::read(entry.ok()?.path()).ok()?).ok()?;
        Some(case.root().get("request")?.raw().to_owned())
    };
    let mut requests: Vec<_> = folder.filter_map(read).collect();
    requests.sort();
    requests
}

fn exercise(seeds: &[String], rounds: usize) {
    let mut previous = None;
    for bytes in mutations(seeds, rounds) {
        let Ok(text) = String::from_utf8(bytes) else { continue };
        let parsed = text.parse::<Json>();
        assert_eq!(parsed.is_ok(), serde_json::from_str::<IgnoredAny>(&text).is_ok(), "{text}");
        let Ok(body) = parsed else { continue };
        let read = |text: &str| {
            serde_json::from_str::<serde_json::Value>(&replace_lone_surrogates(text)).ok()
        };
        assert_eq!(read(&body.root().canonical()), read(&text), "{text}");

        for finding in check(&body, &Options::default()) {
            assert!(text.get(finding.span.clone()).is_some(), "{finding} in {text}");
        }
        for mode in [Mode::Safe, Mode::Unsafe, Mode::Proxy] {
            let once = fix(&body, &Options::errors_only(), mode);
            let again = fix(&once.json, &Options::errors_only(), mode);
            assert!(again.done.is_empty(), "{mode:?} doesn't settle: {:?} in {text}", again.done);
        }
        let print = Fingerprint::of(body.root(), Models::builtin());
        _ = previous.replace(print.clone()).map(|earlier| print.change_from(&earlier));
    }
}

#[test]
fn damaged_cases() {
    exercise(&case_requests(), 1000);
}

#[test]
fn damaged_errors() {
    let wordings = arnese_check::Rule::all().flat_map(|rule| rule.wording);
    let seeds: Vec<_> =
        wordings.map(|wording| format!("&amp; \\u0060 messages.1\n {wording}")).collect();
    let known =
        mutations(&seeds, 20).filter(|bytes| !explain(&String::from_utf8_lossy(bytes)).is_empty());
    assert!(known.count() > 0);
}

#[test]
#[ignore = "needs ARNESE_CORPUS"]
fn damaged_corpus_requests() {
    let requests = exchanges().iter().map(|it| it.request.clone());
    exercise(&Vec::from_iter(requests.filter(|it| it.len() < 6000)), 1000);
}

#[test]
#[ignore = "needs ARNESE_CORPUS"]
fn damaged_corpus_streams_read_the_same_however_they_are_split() {
    let streams = exchanges().iter().filter(|it| it.is_streamed() && it.response.len() < 6000);
    for bytes in mutations(&Vec::from_iter(streams.map(|it| it.response.clone())), 1000) {
        let mut assembler = Assembler::default();
        let fed =
            bytes.chunks(1 + bytes.len() % 61).try_for_each(|chunk| assembler.feed(chunk, |_| {}));
        let [split, whole] = [fed.and_then(|()| assembler.finish()), Assembler::assemble(&bytes)];
        assert_eq!(
            format!("{split:?}"),
            format!("{whole:?}"),
            "{}",
            String::from_utf8_lossy(&bytes)
        );
    }
}
