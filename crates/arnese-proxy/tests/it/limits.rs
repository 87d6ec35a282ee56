//! The bounds on size, memory and time, and stopping.

use std::time::Duration;

use tokio::net::TcpStream;

use crate::rig::{Origin, Rig, STREAM_HEAD, chunk, framed, gzip, raw_post, soon, valid};

#[tokio::test]
async fn a_body_over_the_limit_is_refused_before_it_ends() {
    let origin = Origin::new().await;
    let rig = Rig::with(&origin.url, |proxy| proxy.max_body(100)).await;
    let chunked = format!("transfer-encoding: chunked\r\n\r\n{}", chunk(&"x".repeat(101)));
    for rest in ["content-length: 101\r\n\r\n", &chunked] {
        let mut client = rig.dial(format!("POST /v1/messages HTTP/1.1\r\n{rest}")).await;
        let (head, body) = client.message().await;
        assert!(head.starts_with("HTTP/1.1 413"));
        assert!(String::from_utf8(body).unwrap().contains("request_too_large"));
    }
}

#[tokio::test]
async fn a_body_that_swells_past_the_limit_goes_unread() {
    let origin = Origin::new().await;
    let rig = Rig::with(&origin.url, |proxy| proxy.max_body(100_000)).await;
    let body = gzip(format!("{}{}", crate::rig::interrupted(), " ".repeat(200_000)));
    let _client =
        rig.dial(framed("POST /v1/messages HTTP/1.1\r\ncontent-encoding: gzip", &body)).await;
    assert_eq!(origin.answer("").await.1, body);
}

#[tokio::test]
async fn memory_in_flight_is_bounded_and_a_stream_holds_none() {
    let origin = Origin::new().await;
    let room = valid().to_string().len() * 3 / 2;
    let rig = Rig::with(&origin.url, |proxy| proxy.max_in_flight(room)).await;
    let mut first = rig.dial(raw_post(valid())).await;
    let mut upstream = origin.accept().await;
    upstream.message().await;
    assert_eq!(rig.send(valid()).await.status(), 529);

    upstream.write(STREAM_HEAD).await;
    first.message().await;
    let metrics = rig.get("/metrics").await;
    assert!(metrics.contains("held_bytes 0\n") && metrics.contains("open_requests 1\n"));
    let (third, _) = tokio::join!(rig.send(valid()), origin.answer(framed("HTTP/1.1 200 OK", "")));
    assert_eq!(third.status(), 200);
}

#[tokio::test]
async fn a_stalled_sender_is_dropped() {
    let origin = Origin::new().await;
    let rig = Rig::with(&origin.url, |proxy| proxy.read_timeout(Duration::from_millis(100))).await;
    for path in ["/v1/messages", "/v1/files"] {
        let start = format!("POST {path} HTTP/1.1\r\ncontent-length: 100\r\n\r\n{{");
        let answer = rig.dial(start).await.rest().await;
        assert!(answer.starts_with("HTTP/1.1 408"), "{answer}");
    }
    assert_eq!(rig.dial("POST /v1/mess").await.rest().await, "");
}

#[tokio::test]
async fn shutting_down_closes_the_port_and_waits_for_streams_until_the_deadline() {
    let origin = Origin::new().await;
    let rig = Rig::to(&origin.url).await;
    let mut streams = Vec::new();
    for _ in 0..2 {
        let mut client = rig.dial(raw_post(valid())).await;
        let mut upstream = origin.accept().await;
        upstream.message().await;
        upstream.write(STREAM_HEAD).await;
        client.message().await;
        streams.push((client, upstream));
    }
    let address = rig.proxy.url().trim_start_matches("http://").to_owned();
    let (client, upstream) = &mut streams[0];
    let finishing_one = async {
        assert!(TcpStream::connect(address).await.is_err());
        let ending = chunk("event: last\n\n") + &chunk("");
        upstream.write(&ending).await;
        assert_eq!(client.rest().await, ending);
    };
    assert_eq!(soon(rig.proxy.shut_down(finishing_one)).await.requests, 2);
    assert_eq!(streams[1].0.rest().await, "");
}
