//! The tokens and dollars of a task, or of a whole batch.

use std::ops::AddAssign;

use lh_core::agent::Usage;
use lh_core::machine::RunState;
use serde::{Deserialize, Serialize};

/// What some runs have used.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Bill {
    /// Tokens that models read.
    pub input_tokens: u64,
    /// Tokens that models wrote.
    pub output_tokens: u64,
    /// The part of the cost that is known.
    pub known_cost_usd: f64,
    /// What a cost budget counts beyond that, for episodes that were cut short before they told theirs.
    #[serde(skip)]
    pub(crate) estimated_cost_usd: f64,
    /// How many episodes did work at an unknown price.
    pub unpriced_episodes: u32,
}

impl Bill {
    /// A run's episodes, with what the one that has not ended has reported so far.
    pub(crate) fn of(state: &RunState, in_flight: Usage) -> Self {
        let total = &state.spending().total;
        let price = state.running().and_then(|running| state.settings().price(&running.backend));
        let reported = in_flight.cost_usd.filter(|cost| *cost > 0.0 && cost.is_finite());
        let cost = reported.or(price.map(|price| price.cost_of(&in_flight)));
        Self {
            input_tokens: total.usage.input_tokens.saturating_add(in_flight.input_tokens),
            output_tokens: total.usage.output_tokens.saturating_add(in_flight.output_tokens),
            known_cost_usd: total.usage.cost_usd.unwrap_or(0.0) + cost.unwrap_or(0.0),
            estimated_cost_usd: state.spending().estimated_cost(),
            unpriced_episodes: total.unpriced_episodes + u32::from(cost.is_none() && in_flight.total_tokens() > 0),
        }
    }

    /// Input and output tokens together.
    pub fn tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }

    /// The whole cost, unless some of it is unknown. Sums of floats get a tail that nobody was billed.
    pub fn cost_usd(&self) -> Option<f64> {
        (self.unpriced_episodes == 0).then(|| (self.known_cost_usd * 1e9).round() / 1e9)
    }
}

impl AddAssign for Bill {
    fn add_assign(&mut self, other: Self) {
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
        self.known_cost_usd += other.known_cost_usd;
        self.estimated_cost_usd += other.estimated_cost_usd;
        self.unpriced_episodes += other.unpriced_episodes;
    }
}
