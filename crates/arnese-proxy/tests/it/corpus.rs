//! Real traffic, replayed through the proxy.

use crate::rig::{Origin, Rig, framed};

#[tokio::test]
#[ignore = "needs ARNESE_CORPUS"]
async fn every_recorded_200_crosses_with_identical_bytes() {
    let origin = Origin::new().await;
    let rig = Rig::to(&origin.url).await;
    let accepted = arnese_testkit::exchanges().iter().filter(|recorded| recorded.status == 200);
    let (mut crossed, mut changed) = (0, Vec::new());
    for recorded in accepted {
        let mut request = rig.request(&recorded.endpoint, "2023-06-01");
        if !recorded.betas.is_empty() {
            request = request.header("anthropic-beta", recorded.betas.join(","));
        }
        let asking = async {
            let response = request.body(recorded.request.clone()).send().await.unwrap();
            (response.headers().get("arnese-repairs").cloned(), response.bytes().await.unwrap())
        };
        let head = "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-type: ";
        let reply = framed(&format!("{head}{}", recorded.content_type), &recorded.response);
        let ((repairs, answer), (_, sent)) = tokio::join!(asking, origin.answer(reply));
        assert!(answer == recorded.response, "the answer of {} changed", recorded.id);
        if sent == recorded.request.as_bytes() {
            crossed += 1;
        } else {
            changed.push((&recorded.id, repairs));
        }
    }
    assert!(changed.is_empty(), "{changed:#?}");
    assert!(crossed > 1500, "only {crossed} exchanges");
}
