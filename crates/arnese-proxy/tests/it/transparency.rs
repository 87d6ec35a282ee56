//! What the proxy has no reason to change, it doesn't.

use arnese_proxy::{Proxy, Upstream};
use serde_json::json;

use crate::rig::{Origin, Rig, STREAM_HEAD, chunk, framed, gzip, raw_post, valid};

const OK: &str = "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: 0\r\n\r\n";

#[tokio::test]
async fn bytes_queries_and_headers_cross_both_ways() {
    let origin = Origin::new().await;
    let rig = Rig::to(&origin.url).await;
    let body = r#" { "max_tokens" :9, "model":"next-model", "messages":[{"role":"user",
        "content":[{"type":"text","text":"\u00e9"},{"type":"hologram","n":1e999}]}] } "#;
    let head = "POST /v1/messages?beta=true&q=%20 HTTP/1.1\r\nhost: proxy\r\nauthorization: Bearer k\r\n\
                x-own: 1\r\nx-own: 2\r\nconnection: x-hop\r\nx-hop: 1";
    let mut client = rig.dial(framed(head, body)).await;
    let reply = framed("HTTP/1.1 200 OK\r\nrequest-id: r\r\ncontent-encoding: gzip", gzip("{}"));
    let (head, sent) = origin.answer(&reply).await;

    assert_eq!(sent, body.as_bytes());
    let mut lines: Vec<_> = head.trim_end().lines().collect();
    lines.sort_unstable();
    let expected = [
        "POST /v1/messages?beta=true&q=%20 HTTP/1.1",
        "authorization: Bearer k",
        &format!("content-length: {}", body.len()),
        &format!("host: {}", origin.url.trim_start_matches("http://")),
        "x-own: 1",
        "x-own: 2",
    ];
    assert_eq!(lines, expected);
    let (head, answer) = client.message().await;
    assert_eq!([head.as_bytes(), &answer].concat(), reply);
    assert_eq!(rig.log(), "");
}

#[tokio::test]
async fn threads_async_results_compression_and_unreadable_bodies_go_as_they_are() {
    let origin = Origin::new().await;
    let rig = Rig::to(&origin.url).await;
    let result = |status| {
        let result =
            json!({"type": "tool_result", "tool_use_id": "a", "status": status, "content": "x"});
        json!({"role": "user", "content": [result]})
    };
    let mut continued = valid();
    continued["thread"] = json!({"type": "continue", "previous_message_id": "msg_1"});
    continued["messages"] = json!([result("completed")]);
    let mut late = valid();
    late["tools"] = json!([
        {"name": "build", "input_schema": {"type": "object"}},
        {"type": "wait_20261101", "name": "wait"},
    ]);
    late["messages"] = json!([
        {"role": "user", "content": "Build it."},
        {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "build", "input": {}}]},
        result("running"),
        {"role": "assistant", "content": "It is building."},
        result("completed"),
    ]);
    for (coding, body) in [
        ("identity", continued.to_string().into_bytes()),
        ("identity", late.to_string().into_bytes()),
        ("gzip", gzip(valid())),
        ("gzip", b"damaged".to_vec()),
        ("x-new", vec![0xff, 0, 1]),
        ("identity", b"{\"messages\": [".to_vec()),
        ("identity", Vec::new()),
    ] {
        let request = rig.post(body.clone()).header("content-encoding", coding);
        let request = request.header("anthropic-beta", "message-threads-2026-08-12");
        let (response, (head, sent)) = tokio::join!(request.send(), origin.answer(OK));
        assert_eq!(response.unwrap().status(), 200);
        assert_eq!(sent, body, "{}", rig.log());
        assert!(head.contains(&format!("content-encoding: {coding}\r\n")));
    }
}

#[tokio::test]
async fn an_event_arrives_before_the_next_is_sent_and_the_connection_is_used_again() {
    let origin = Origin::new().await;
    let rig = Rig::to(&origin.url).await;
    let mut client = rig.dial(raw_post(valid())).await;
    let mut upstream = origin.accept().await;
    for _ in 0..3 {
        upstream.message().await;
        upstream.write(STREAM_HEAD).await;
        assert_eq!(client.until("\r\n\r\n").await, STREAM_HEAD);
        for piece in [chunk("event: one\n\n"), chunk("event: tw"), chunk("")] {
            upstream.write(&piece).await;
            assert_eq!(client.until(&piece).await, piece);
        }
        client.write(raw_post(valid())).await;
    }
}

#[tokio::test]
async fn a_connection_that_the_upstream_closed_is_replaced() {
    let origin = Origin::new().await;
    let rig = Rig::to(&origin.url).await;
    for _ in 0..3 {
        let mut client = rig.dial(raw_post(valid())).await;
        origin.answer(framed("HTTP/1.1 200 OK", "{}")).await;
        assert_eq!(client.message().await.1, b"{}");
    }
}

#[tokio::test]
async fn a_broken_stream_delivers_what_came_and_stays_broken() {
    let origin = Origin::new().await;
    let rig = Rig::to(&origin.url).await;
    let half_an_error = "HTTP/1.1 400 Bad Request\r\ntransfer-encoding: chunked\r\n\r\n";
    for head in [STREAM_HEAD, half_an_error] {
        let mut client = rig.dial(raw_post(valid())).await;
        let cut = format!("{head}{}", chunk("event: one\n\n"));
        origin.answer(&cut).await;
        assert_eq!(client.rest().await, cut);
    }
    assert!(rig.log().contains("request 1: failed: the upstream's reply broke off"));
}

#[tokio::test]
async fn a_client_that_leaves_ends_the_upstream_request() {
    let origin = Origin::new().await;
    let rig = Rig::to(&origin.url).await;
    for streaming in [false, true] {
        let mut client = rig.dial(raw_post(valid())).await;
        let mut upstream = origin.accept().await;
        upstream.message().await;
        if streaming {
            upstream.write(STREAM_HEAD).await;
            client.message().await;
        }
        drop(client);
        assert_eq!(upstream.rest().await, "");
    }
}

#[tokio::test]
async fn another_paths_body_is_passed_on_as_it_comes() {
    let origin = Origin::new().await;
    let rig = Rig::with(&origin.url, |proxy| proxy.max_body(4)).await;
    let head = "PUT /v1/files/x HTTP/1.1\r\nhost: proxy\r\ntransfer-encoding: chunked\r\n\r\n";
    let mut client = rig.dial(head).await;
    let mut upstream = origin.accept().await;
    assert!(upstream.message().await.0.starts_with("PUT /v1/files/x HTTP/1.1"));
    for piece in [chunk("the first part"), chunk("")] {
        client.write(&piece).await;
        assert_eq!(upstream.until(&piece).await, piece);
    }
}

#[tokio::test]
async fn no_path_header_or_redirect_leads_elsewhere() {
    let (origin, other) = (Origin::new().await, Origin::new().await);
    let elsewhere = other.url.trim_start_matches("http://");
    let rig = Rig::to(&format!("{}/base/", origin.url)).await;
    let ask = |line: String| rig.dial(format!("{line} HTTP/1.1\r\nhost: {elsewhere}\r\n\r\n"));
    let redirect = format!("HTTP/1.1 307 Go\r\nconnection: close\r\nlocation: {}", other.url);

    for (target, path) in [
        (format!("{}/v1/models", other.url), "/base/v1/models".to_owned()),
        (format!("//{elsewhere}/x"), format!("/base//{elsewhere}/x")),
        (format!("/@{elsewhere}"), format!("/base/@{elsewhere}")),
    ] {
        let mut client = ask(format!("GET {target}")).await;
        let (head, _) = origin.answer(framed(&redirect, "")).await;
        assert!(head.starts_with(&format!("GET {path} HTTP/1.1\r\n")), "{head}");
        assert!(!head.contains(&format!("host: {elsewhere}")));
        assert!(client.message().await.0.starts_with("HTTP/1.1 307"));
    }
    for line in [&format!("CONNECT {elsewhere}"), "OPTIONS *", "GET /../x", "GET /a/%2E%2e%2fx"] {
        let (head, _) = ask(line.to_owned()).await.message().await;
        assert!(head.starts_with("HTTP/1.1 400"), "{line}: {head}");
    }
}

#[tokio::test]
async fn an_upstream_that_hangs_up_is_a_502_in_the_apis_shape() {
    let origin = Origin::new().await;
    let rig = Rig::to(&origin.url).await;
    let (response, _) = tokio::join!(rig.send(valid()), origin.answer(""));
    assert_eq!(response.status(), 502);
    assert_eq!(crate::rig::read(response).await["error"]["type"], "api_error");
    assert!(rig.log().contains("no answer from the upstream"));
}

#[tokio::test]
async fn a_wrong_upstream_is_refused_at_the_start() {
    for url in
        ["", "localhost:1", "ftp://localhost", "http://u:p@localhost", "http://localhost:99999"]
    {
        assert!(url.parse::<Upstream>().is_err(), "{url}");
    }
    let url = Origin::new().await.url;
    let own = url.trim_start_matches("http://").parse().unwrap();
    let started = Proxy::builder(url.parse().unwrap()).listen(own).start().await;
    assert_eq!(started.unwrap_err().to_string(), "the upstream is the proxy's own address");
}
