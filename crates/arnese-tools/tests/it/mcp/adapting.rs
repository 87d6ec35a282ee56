//! Names, keys and schemas that the API would refuse.

use arnese::{Tool, Tools};
use arnese_tools::Mcp;
use serde_json::{Value, json};

use super::fake::Fake;
use super::{assert_all_pass, assert_says, call};

async fn adapt(listing: Value) -> Mcp {
    Fake::with(listing).over_http().await.connect().await.unwrap()
}

async fn with_schema(schema: Value) -> (Value, Tools) {
    let mcp = adapt(json!([{"name": "t", "inputSchema": schema}])).await;
    assert_all_pass(&mcp);
    (mcp.definitions()[0].json()["input_schema"].clone(), Tools::new().tool(mcp).unwrap())
}

#[tokio::test]
async fn names_are_legal_distinct_and_in_one_order() {
    let (long, longer) = ("x".repeat(200), "x".repeat(201));
    let shown_long = format!("fake__{}", &long[..122]);
    let shown_longer = format!("fake__{}_3", &long[..120]);
    let mut names = ["a.b", "a_b", "repos/get", &long, &longer, "é"];
    let expected =
        ["fake__a_b_2", "fake__a_b", "fake__repos_get", &shown_long, &shown_longer, "fake___"];
    let pairs: Vec<_> = names.into_iter().zip(expected).collect();
    for _ in 0..2 {
        let mcp = adapt(names.map(|name| json!({"name": name, "inputSchema": {}})).into()).await;
        assert_all_pass(&mcp);
        assert_eq!(mcp.definitions().iter().map(|it| it.name()).collect::<Vec<_>>(), expected);
        let tools = Tools::new().tool(mcp).unwrap();
        for (own, shown) in &pairs {
            assert_eq!(call(&tools, shown, json!({})).await.to_text(), format!("{own} {{}}"));
        }
        names.reverse();
    }
}

#[tokio::test]
async fn keys_are_renamed_and_mapped_back() {
    let (shown, tools) = with_schema(json!({
        "type": "object",
        "properties": {
            "$top": {"type": "integer"},
            "_top": {"type": "string"},
            "page[size]": {"$ref": "#/properties/$top"},
            "child": {"$ref": "#"},
        },
        "required": ["$top"],
        "dependentRequired": {"_top": ["$top"]},
        "additionalProperties": false,
    }))
    .await;
    let keys: Vec<_> = shown["properties"].as_object().unwrap().keys().collect();
    assert_eq!(keys, ["_top_2", "_top", "page_size_", "child"]);

    let input = json!({"_top_2": 1, "_top": "a", "page_size_": 2, "child": {"$top": 3}});
    let sent = call(&tools, "fake__t", input).await.to_text();
    let sent: Value = serde_json::from_str(sent.strip_prefix("t ").expect(&sent)).unwrap();
    assert_eq!(sent, json!({"$top": 1, "_top": "a", "page[size]": 2, "child": {"$top": 3}}));
    let unfit = call(&tools, "fake__t", json!({"_top_2": 1, "page_size_": true})).await;
    assert_says(&unfit, true, "`page_size_`");
}

#[tokio::test]
async fn a_root_union_is_flattened_and_still_enforced() {
    let branch = |key: &str| json!({"properties": {key: {"type": "string"}}, "required": [key]});
    let (shown, tools) = with_schema(json!({"oneOf": [branch("id"), branch("url")]})).await;
    assert!(shown.get("oneOf").is_none() && shown["properties"]["url"].is_object());
    assert_says(&call(&tools, "fake__t", json!({"id": "1"})).await, false, r#"t {"id":"1"}"#);
    assert_says(&call(&tools, "fake__t", json!({})).await, true, "does not fit its schema");
}

#[tokio::test]
async fn old_drafts_keep_their_meaning() {
    let (_, tools) = with_schema(json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "type": "object",
        "properties": {"pair": {"type": "array", "items": [{"$ref": "#/definitions/n"}, {"type": "string"}]}},
        "definitions": {"n": {"type": "number", "minimum": 0, "exclusiveMinimum": true}},
    }))
    .await;
    assert_says(&call(&tools, "fake__t", json!({"pair": [1, "a"]})).await, false, "[1,\"a\"]");
    assert_says(&call(&tools, "fake__t", json!({"pair": [0, "a"]})).await, true, "`pair.0`");
}

#[tokio::test]
async fn a_tool_at_fault_is_named_and_spoils_no_other() {
    let property = |schema| json!({"type": "object", "properties": {"p": schema}});
    let mcp = adapt(json!([
        {"name": "bad_type", "inputSchema": property(json!({"type": "no-such-type"}))},
        {"name": "bare"},
        {"name": "dangling", "inputSchema": property(json!({"$ref": "#/$defs/none"}))},
        {"name": "good", "inputSchema": {"type": "object"}},
        {"name": "good", "inputSchema": {"type": "object"}},
        {"name": "not_a_schema", "inputSchema": 5},
        {"name": "not_an_object", "inputSchema": {"type": "string"}},
    ]))
    .await;
    assert_eq!(mcp.names().collect::<Vec<_>>(), ["bare", "good"]);
    let left_out: Vec<_> = mcp.left_out().iter().map(|tool| &tool.name).collect();
    assert_eq!(left_out, ["bad_type", "dangling", "good", "not_a_schema", "not_an_object"]);
    assert!(mcp.left_out()[0].reason.contains("properties.p.type"), "{}", mcp.left_out()[0]);
}

#[tokio::test]
#[ignore = "needs ARNESE_CORPUS"]
async fn every_definition_in_the_corpus_adapts() {
    let definitions = arnese_testkit::tool_definitions();
    assert!(definitions.len() >= 479);
    // The corpus reuses names.
    let listing = definitions.iter().enumerate().map(|(index, tool)| {
        let name = format!("{index}-{}", tool["name"].as_str().unwrap());
        json!({"name": name, "description": tool["description"], "inputSchema": tool["input_schema"]})
    });
    let mcp = adapt(listing.collect()).await;
    assert_all_pass(&mcp);
    assert_eq!(mcp.names().count(), definitions.len());
}
