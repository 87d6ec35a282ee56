use arnese_wire::{Models, Reply};
use serde_json::{Value, json};

#[test]
fn every_spelling_finds_its_model() {
    let id = |spelling| Models::builtin().get(spelling).map(|model| model.id.as_str());
    assert_eq!(id("claude-opus-5"), Some("claude-opus-5"));
    assert_eq!(id("global.anthropic.claude-opus-5-6"), Some("claude-opus-5-6"));
    assert_eq!(id("anthropic.claude-haiku-4-5-20251001-v1:0"), Some("claude-haiku-4-5"));
    assert_eq!(id("claude-opus-4-5@20251101"), Some("claude-opus-4-5"));
    assert_eq!(id("claude-fable-5-2-fast"), Some("claude-fable-5-2"));
    assert_eq!(id("claude-opus-5-9"), None);
}

#[test]
fn users_add_and_replace_models() {
    let more = r#"[{"id": "local"}, {"id": "claude-opus-5", "window": 7}]"#;
    let models = Models::builtin().extended(more).unwrap();
    assert_eq!(models.iter().count(), Models::builtin().iter().count() + 1);
    assert_eq!(models.get("claude-opus-5").unwrap().window, Some(7));
}

fn cost(model: &str, usage: Value) -> Option<f64> {
    let reply = Reply::parse(json!({"model": model, "content": [], "usage": usage}).to_string());
    reply.unwrap().usage(Models::builtin()).cost_usd.map(|usd| (usd * 1e6).round() / 1e6)
}

#[test]
fn cost_follows_the_price_list() {
    let usage = json!({
        "input_tokens": 1000, "output_tokens": 100, "cache_read_input_tokens": 10_000,
        "cache_creation_input_tokens": 3000, "cache_creation": {"ephemeral_1h_input_tokens": 1000},
    });
    assert_eq!(cost("claude-opus-5-5", usage.clone()), Some(0.026));
    assert_eq!(cost("unheard-of", usage), None);
    assert_eq!(cost("claude-haiku-5-5", json!({"input_tokens": 200_000})), Some(0.1));
    let advised = json!({"input_tokens": 1000, "iterations": [
        {"input_tokens": 1000}, {"input_tokens": 1000, "model": "claude-fable-5"},
    ]});
    assert_eq!(cost("claude-sonnet-5", advised), Some(0.012));
}
