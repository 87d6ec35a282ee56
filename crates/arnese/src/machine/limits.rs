//! What keeps a run from going on for ever.

use std::collections::VecDeque;

use arnese_wire::Usage;
use serde::{Deserialize, Serialize};

/// How many recent results are remembered, which bounds the longest cycle that is noticed.
const REMEMBERED: usize = 64;

/// The bounds of one run. Each is checked before a request, so no result is left unrecorded.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Limits {
    pub turns: u32,
    pub tokens: Option<u64>,
    pub cost_usd: Option<f64>,
    pub repeats: u32,
    pub overlap: usize,
    pub trim_when_full: bool,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            turns: 100,
            tokens: None,
            cost_usd: None,
            repeats: 5,
            overlap: 10,
            trim_when_full: false,
        }
    }
}

/// The limit that ended a run.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message describes it")]
pub enum Limit {
    #[error("the run reached its limit of {0} turns")]
    Turns(u32),
    #[error("the run reached its limit of {0} tokens")]
    Tokens(u64),
    #[error("the run reached its limit of ${0}")]
    Cost(f64),
    #[error("the run has a cost limit, and a model answered whose price is not known")]
    UnknownCost,
    #[error("for {0} turns in a row the model repeated earlier calls and got the same results")]
    Repeats(u32),
    #[error("the API paused one turn more than {0} times")]
    Pauses(u32),
}

impl Limits {
    pub(super) fn reached(&self, turns: u32, usage: &Usage, repeats: &Repeats) -> Option<Limit> {
        let cost = self.cost_usd.and_then(|limit| match usage.cost_usd {
            Some(cost) => (cost >= limit).then_some(Limit::Cost(limit)),
            None => Some(Limit::UnknownCost),
        });
        (repeats.stale_turns >= self.repeats.max(1))
            .then_some(Limit::Repeats(repeats.stale_turns))
            .or((turns >= self.turns).then_some(Limit::Turns(self.turns)))
            .or(self.tokens.filter(|&limit| usage.total_tokens() >= limit).map(Limit::Tokens))
            .or(cost)
    }
}

/// Counts turns that brought nothing new. A changed result is news, so honest polling goes on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Repeats {
    recent: VecDeque<u64>,
    stale_turns: u32,
}

impl Repeats {
    /// Takes a digest of each call of a turn together with its result.
    pub(super) fn record(&mut self, results: &[u64]) {
        if results.is_empty() {
            return;
        }
        let stale = results.iter().all(|result| self.recent.contains(result));
        self.stale_turns = if stale { self.stale_turns + 1 } else { 0 };
        self.recent.extend(results);
        self.recent.drain(..self.recent.len().saturating_sub(REMEMBERED));
    }
}
