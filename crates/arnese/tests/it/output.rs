use arnese::{Capture, IntoOutput, Output, Prompt};
use serde_json::{Value, json};

use crate::support::*;

async fn results(outputs: Vec<Output>) -> Vec<Value> {
    let names: Vec<_> = (0..outputs.len()).map(|index| format!("tool_{index}")).collect();
    let bench = Bench::calling(&names.iter().map(String::as_str).collect::<Vec<_>>()).await;
    let tools =
        names.iter().zip(outputs).map(|(name, output)| answering(name, move |_| output.clone()));
    bench.agent().tools(tools).build().unwrap().run("Hi").await.unwrap();
    bench.results()
}

fn types(result: &Value) -> Vec<&str> {
    result["content"]
        .as_array()
        .unwrap()
        .iter()
        .map(|part| part["type"].as_str().unwrap())
        .collect()
}

#[tokio::test]
async fn every_kind_of_output_is_a_valid_result() {
    let found = || Output::search_result("https://example.com", "Title", "Text");
    let results = results(vec![
        Output::text("caption").and(Output::image(PNG)),
        Output::pdf(b"%PDF-1.4\n%%EOF").and(Output::document("Notes", "Text")),
        found().and(found()),
        found().and("a remark"),
        Output::image(PNG).failed(),
        ().into_output(),
        Output::text(" \n"),
        Output::error(""),
        Output::tool_reference("nowhere"),
    ])
    .await;
    assert_eq!(types(&results[0]), ["text", "image"]);
    assert_eq!(results[0]["content"][1]["source"]["media_type"], "image/png");
    assert_eq!(types(&results[1]), ["document", "document"]);
    assert_eq!(types(&results[2]), ["search_result", "search_result"]);
    assert_eq!(types(&results[3]), ["text", "text"]);
    assert_error(&results[4], "not shown");
    assert_eq!([&results[5]["content"], &results[6]["content"]], [&json!("(no output)"); 2]);
    assert_error(&results[7], "gave no reason");
    assert_error(&results[8], "does not exist");
}

#[tokio::test]
async fn a_broken_image_is_an_error_result() {
    let mut flipped = PNG.to_vec();
    flipped[45] ^= 1;
    let broken = [&PNG[..50], &flipped, b"\xFF\xD8\xFF\xE0\0\x02", b"GIF89a", b"text", b""];
    for result in results(broken.map(Output::image).into()).await {
        assert_error(&result, "can't be shown");
    }
    assert!(Prompt::new().image(&PNG[..50]).is_err());
}

#[tokio::test]
async fn an_image_that_only_the_api_finds_broken_does_not_end_the_conversation() {
    let unreadable =
        |request: &arnese_mock::Request| match request.json().to_string().contains("image/png") {
            true => done().fault(arnese_mock::Fault::error(400, "Could not process image")),
            false => done(),
        };
    let bench = Bench::new([calls(&["shot"]), arnese_mock::Step::from_fn(unreadable)]).await;
    let shot = answering("shot", |_| Output::text("caption").and(Output::image(PNG)));
    assert_eq!(bench.agent().tool(shot).build().unwrap().run("Hi").await.unwrap().text(), "done");
    let last = bench.accepted().pop().unwrap().to_string();
    assert!(last.contains("caption") && last.contains("could not read"));
}

#[tokio::test]
async fn huge_output_keeps_its_head_and_tail_and_says_what_was_cut() {
    let huge = format!("START{}END", "é".repeat(25_000_000));
    let kept = results(vec![Output::text(&*huge)]).await[0]["content"].as_str().unwrap().to_owned();
    let (head, rest) = kept.split_once("\n[... ").unwrap();
    let (note, tail) = rest.split_once("...]\n").unwrap();
    assert!(head.starts_with("START") && tail.ends_with("END") && kept.len() < 100_200);
    assert!(note.starts_with(&format!("{} bytes were cut", huge.len() - head.len() - tail.len())));
}

#[tokio::test]
async fn a_batch_and_a_result_of_many_parts_are_capped_too() {
    let batch = results(vec![Output::text("x".repeat(90_000)); 20]).await;
    assert!((390_000..410_000).contains(&json!(batch).to_string().len()));

    let one_long =
        [Output::text("x".repeat(60_000))].into_iter().chain(vec![Output::text("short"); 19]);
    assert_eq!(results(one_long.collect()).await[0]["content"].as_str().unwrap().len(), 60_000);

    let many = (0..10_000)
        .map(|index| Output::search_result("source", format!("title {index}"), "x".repeat(500)));
    let kept = results(vec![many.collect()]).await[0].to_string();
    assert!(
        kept.len() < 150_000 && kept.contains("title 0") && kept.contains("title 9999"),
        "{}",
        kept.len()
    );
}

#[test]
fn a_capture_holds_both_ends_of_endless_output() {
    let mut capture = Capture::new(8);
    [&b"ab"[..], b"\xffd-", &[b'-'; 1000], b"wx", b"yz"]
        .into_iter()
        .for_each(|bytes| capture.push(bytes));
    let text = capture.into_output().to_text();
    assert!(
        text.starts_with("ab\u{fffd}d\n[... 1001 bytes were cut") && text.ends_with("]\nwxyz"),
        "{text}"
    );
}
