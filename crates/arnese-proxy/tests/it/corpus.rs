//! Real traffic, replayed through the proxy.

use arnese_testkit::Recorded;

use crate::rig::{Origin, Rig, framed};

/// The body and betas that the API accepted. Three recorders lost a part that decides that.
fn as_sent(recorded: &Recorded) -> (String, String) {
    let (body, betas) = (recorded.request.clone(), recorded.betas.join(","));
    match &*recorded.id {
        // A result's id was scrubbed, and its call's was not.
        "25d0a708eeea" => {
            (body.replace("toolu_REDACTED_1", "srvtoolu_01STExnVTfC6tsdFkfkKzUCe"), betas)
        }
        // No headers were kept. Every other recording with `output_format` has this beta.
        "541dcc189ba9" | "ceb623d3098d" => (body, "structured-outputs-2025-11-13".to_owned()),
        _ => (body, betas),
    }
}

#[tokio::test]
#[ignore = "needs ARNESE_CORPUS"]
async fn every_recorded_200_crosses_with_identical_bytes() {
    let origin = Origin::new().await;
    let rig = Rig::to(&origin.url).await;
    let accepted = arnese_testkit::exchanges().iter().filter(|recorded| recorded.status == 200);
    let (mut crossed, mut changed) = (0, Vec::new());
    for recorded in accepted {
        let mut request = rig.request(&recorded.endpoint, "2023-06-01");
        let (body, betas) = as_sent(recorded);
        if !betas.is_empty() {
            request = request.header("anthropic-beta", betas);
        }
        let asking = async {
            let response = request.body(body.clone()).send().await.unwrap();
            (response.headers().get("arnese-repairs").cloned(), response.bytes().await.unwrap())
        };
        let head = "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-type: ";
        let reply = framed(&format!("{head}{}", recorded.content_type), &recorded.response);
        let ((repairs, answer), (_, sent)) = tokio::join!(asking, origin.answer(reply));
        assert!(answer == recorded.response, "the answer of {} changed", recorded.id);
        if sent == body.as_bytes() {
            crossed += 1;
        } else {
            changed.push((&recorded.id, repairs));
        }
    }
    assert!(changed.is_empty(), "{changed:#?}");
    assert!(crossed > 1500, "only {crossed} exchanges");
}
