//! Small requests with the verdict that the API is reported to give. They are model-written from
//! public reports: the content is invented, and the shape and the API's wording are the source's.

use arnese_check::{Mode, Options, check, first_refused, fix};
use arnese_wire::{Json, Node};

use crate::support::strings;

fn each_case(mut test: impl FnMut(&str, Node<'_>, &Json, &Options)) {
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases"));
    let mut count = 0;
    for path in folder.expect("the cases are in the crate").flatten().map(|entry| entry.path()) {
        let case =
            Json::parse(std::fs::read(&path).expect("a case is readable")).expect("a case is JSON");
        let field = |key| case.root().get(key).expect("a case has every field");
        let mut options = Options::errors_only();
        options.betas = field("betas").deserialize().ok();
        test(&path.display().to_string(), case.root(), &field("request").into(), &options);
        count += 1;
    }
    assert_eq!(count, 42);
}

#[test]
fn each_gets_the_reported_verdict_wording_and_location() {
    let mut wrong = Vec::new();
    each_case(|name, case, request, options| {
        let expected = case.get("expect").expect("a case has a verdict");
        let findings = check(request, options);
        let refused = first_refused(&findings);
        let text = refused.and_then(|it| it.refusal()).map(|it| it.message);
        let text = text.as_deref();
        let is_right = refused.is_some()
            == (expected.get("status").and_then(Node::as_number) == Some(400))
            && expected
                .get_str("error_contains")
                .is_none_or(|part| text.is_some_and(|text| text.contains(&*part)))
            && expected
                .get_str("at")
                .is_none_or(|at| text.is_some_and(|text| text.starts_with(&format!("{at}: "))));
        if !is_right {
            wrong.push(format!("{name}: {text:?}"));
        }
    });
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn each_repairable_one_is_mended_and_keeps_its_text() {
    let mut wrong = Vec::new();
    each_case(|name, case, request, options| {
        let is_repairable = case.get("repairable").and_then(Node::as_bool) == Some(true);
        for mode in [Mode::Safe, Mode::Proxy, Mode::Unsafe] {
            let fixed = fix(request, options, mode);
            let kept = strings(fixed.json.root());
            let mut needed =
                case.get("must_keep").into_iter().flat_map(Node::items).filter_map(Node::as_str);
            let is_right = fixed.left.is_empty() == (is_repairable || mode == Mode::Unsafe)
                && (is_repairable || mode == Mode::Unsafe || fixed.json == *request)
                && (!is_repairable
                    || needed.all(|part| kept.iter().any(|text| text.contains(&*part))))
                && (fixed.json == *request) == fixed.done.is_empty();
            if !is_right {
                wrong.push(format!("{name} in {mode:?}"));
            }
        }
    });
    assert!(wrong.is_empty(), "{wrong:#?}");
}
