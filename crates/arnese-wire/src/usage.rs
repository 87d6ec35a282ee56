//! Tokens and money.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use crate::{Models, Node};

const USD_PER_WEB_SEARCH: f64 = 0.01;

/// What one reply, or a sum of them, used.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Usage {
    /// Prompt tokens that were neither read from the cache nor written to it.
    pub input_tokens: u64,
    /// Prompt tokens read from the cache.
    pub cache_read_tokens: u64,
    /// Prompt tokens written to the cache.
    pub cache_write_tokens: u64,
    /// Tokens that the model wrote, thinking included.
    pub output_tokens: u64,
    /// The cost at list prices, or `None` if a model's price is not known.
    pub cost_usd: Option<f64>,
}

impl Usage {
    /// All prompt tokens, cached or not.
    pub fn prompt_tokens(&self) -> u64 {
        self.input_tokens
            .saturating_add(self.cache_read_tokens)
            .saturating_add(self.cache_write_tokens)
    }

    /// Prompt and output tokens together.
    pub fn total_tokens(&self) -> u64 {
        self.prompt_tokens().saturating_add(self.output_tokens)
    }

    pub(crate) fn read(usage: Node<'_>, model: &str, models: &Models) -> Self {
        // The outer counts leave out advisors and compaction, so `iterations` is the full bill.
        let iterations = usage.get("iterations").filter(|list| list.items().next().is_some());
        let parts = iterations.into_iter().flat_map(Node::items);
        let mut sum = Self::default();
        for part in parts.chain(iterations.is_none().then_some(usage)) {
            sum += Self::read_part(part, part.get_str("model").as_deref().unwrap_or(model), models);
        }
        let searches = count(usage.get("server_tool_use"), "web_search_requests");
        sum.cost_usd = sum.cost_usd.map(|cost| cost + searches as f64 * USD_PER_WEB_SEARCH);
        sum
    }

    fn read_part(part: Node<'_>, model: &str, models: &Models) -> Self {
        let mut usage = Self {
            input_tokens: count(Some(part), "input_tokens"),
            cache_read_tokens: count(Some(part), "cache_read_input_tokens"),
            cache_write_tokens: count(Some(part), "cache_creation_input_tokens"),
            output_tokens: count(Some(part), "output_tokens"),
            cost_usd: None,
        };
        let written_for_an_hour = count(part.get("cache_creation"), "ephemeral_1h_input_tokens");
        let price = models.get(model).and_then(|model| model.price.as_ref());
        usage.cost_usd = price.map(|price| price.of(&usage, written_for_an_hour));
        usage
    }
}

fn count(counts: Option<Node<'_>>, key: &str) -> u64 {
    counts.and_then(|counts| counts.get(key)?.as_number()).unwrap_or(0)
}

impl Default for Usage {
    fn default() -> Self {
        Self {
            input_tokens: 0,
            cache_read_tokens: 0,
            cache_write_tokens: 0,
            output_tokens: 0,
            cost_usd: Some(0.0),
        }
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.cache_read_tokens = self.cache_read_tokens.saturating_add(other.cache_read_tokens);
        self.cache_write_tokens = self.cache_write_tokens.saturating_add(other.cache_write_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
        self.cost_usd = self.cost_usd.zip(other.cost_usd).map(|(own, other)| own + other);
    }
}
