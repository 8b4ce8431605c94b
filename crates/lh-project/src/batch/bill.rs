//! The tokens and dollars of a task, or of a whole batch.

use std::ops::AddAssign;

use lh_core::EpisodeId;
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
    /// A run's episodes, with what those that have not ended have reported so far.
    pub(crate) fn of(state: &RunState, used_by: impl Fn(EpisodeId) -> Usage) -> Self {
        let of_usage = |usage: Usage, cost: Option<f64>, unpriced_episodes| Self {
            input_tokens: usage.input_tokens,
            output_tokens: usage.output_tokens,
            known_cost_usd: cost.unwrap_or(0.0),
            estimated_cost_usd: 0.0,
            unpriced_episodes,
        };
        let total = &state.spending().total;
        let mut bill = of_usage(total.usage, total.usage.cost_usd, total.unpriced_episodes);
        bill.estimated_cost_usd = state.spending().estimated_cost();
        for running in state.in_flight() {
            let (usage, price) = (used_by(running.episode), state.settings().price(&running.backend));
            let reported = usage.cost_usd.filter(|cost| *cost > 0.0 && cost.is_finite());
            let cost = reported.or(price.map(|price| price.cost_of(&usage)));
            bill += of_usage(usage, cost, (cost.is_none() && usage.total_tokens() > 0).into());
        }
        bill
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
