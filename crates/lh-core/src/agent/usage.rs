//! Tokens and money.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use super::Activity;

/// What was used. The counts mean the same on every backend.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Usage {
    /// Every prompt token, including those read from or written to a cache.
    pub input_tokens: u64,
    /// The part of `input_tokens` that was read from a cache.
    pub cached_input_tokens: u64,
    /// The part of `input_tokens` that was written to a cache.
    pub cache_write_tokens: u64,
    /// Every generated token, including reasoning.
    pub output_tokens: u64,
    /// The cost in US dollars, where it is known.
    pub cost_usd: Option<f64>,
}

impl Usage {
    /// Uncached tokens of unknown cost.
    pub fn tokens(input_tokens: u64, output_tokens: u64) -> Self {
        Self { input_tokens, output_tokens, ..Self::default() }
    }

    /// What an episode that has not ended has used, as far as its trajectory tells.
    pub fn reported_in(trajectory: &[Activity]) -> Self {
        let usage = |activity: &Activity| if let Activity::Usage(usage) = activity { Some(*usage) } else { None };
        trajectory.iter().rev().find_map(usage).unwrap_or_default()
    }

    /// Adds the cost.
    #[must_use]
    pub fn costing(self, usd: f64) -> Self {
        Self { cost_usd: Some(usd), ..self }
    }

    /// Input and output together, which is what a token budget counts.
    pub fn total_tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }

    /// The part of the input that was read from a cache, from 0 to 1, if there was any input.
    pub fn cached_share(&self) -> Option<f64> {
        (self.input_tokens > 0).then(|| (self.cached_input_tokens as f64 / self.input_tokens as f64).min(1.0))
    }
}

impl AddAssign for Usage {
    /// Adds the counts, and those costs that are known.
    fn add_assign(&mut self, other: Self) {
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.cached_input_tokens = self.cached_input_tokens.saturating_add(other.cached_input_tokens);
        self.cache_write_tokens = self.cache_write_tokens.saturating_add(other.cache_write_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
        if let Some(cost) = other.cost_usd {
            self.cost_usd = Some(self.cost_usd.unwrap_or(0.0) + cost);
        }
    }
}

/// A model's prices, in US dollars for a million tokens.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Price {
    /// For prompt tokens that no cache holds.
    pub input: f64,
    /// For generated tokens.
    pub output: f64,
    /// For prompt tokens read from a cache. `input` applies if it is absent.
    pub cached_input: Option<f64>,
    /// For prompt tokens written to a cache. `input` applies if it is absent.
    pub cache_write: Option<f64>,
}

impl Price {
    /// Prices with no discount for caching.
    pub fn new(input: f64, output: f64) -> Self {
        Self { input, output, cached_input: None, cache_write: None }
    }

    /// What `usage` costs at these prices.
    pub fn cost_of(&self, usage: &Usage) -> f64 {
        let cached = usage.cached_input_tokens.saturating_add(usage.cache_write_tokens);
        let parts = [
            (usage.input_tokens.saturating_sub(cached), self.input),
            (usage.cached_input_tokens, self.cached_input.unwrap_or(self.input)),
            (usage.cache_write_tokens, self.cache_write.unwrap_or(self.input)),
            (usage.output_tokens, self.output),
        ];
        parts.iter().map(|&(tokens, price)| tokens as f64 * price).sum::<f64>() / 1e6
    }
}
