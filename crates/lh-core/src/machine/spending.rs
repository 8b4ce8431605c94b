//! What a run has used, and how often it had to recover.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Serialize;

use crate::agent::{Ending, Role, Usage};
use crate::journal::ToolUse;

/// The totals of a run, across resumes.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Spending {
    /// All episodes.
    pub total: Spent,
    /// The episodes of each role.
    pub(crate) by_role: BTreeMap<Role, Spent>,
    /// Time during which the run was live and not waiting for a person.
    pub elapsed: Duration,
    /// The part of that which went to planning, checks and audits.
    pub(crate) overhead: Duration,
    /// What happened how often.
    pub counters: Counters,
    /// The tokens of episodes whose cost is known.
    priced_tokens: u64,
    /// The tokens of episodes that were cut short before they reported their cost.
    lost_tokens: u64,
}

/// What some episodes used.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[non_exhaustive]
pub struct Spent {
    /// How many there were.
    pub episodes: u32,
    /// How many did work at an unknown price.
    pub unpriced_episodes: u32,
    /// Their tokens, and the costs that are known.
    pub usage: Usage,
}

impl Spent {
    /// The whole cost, unless some of it is unknown.
    pub fn cost_usd(&self) -> Option<f64> {
        self.usage.cost_usd.filter(|_| self.unpriced_episodes == 0)
    }
}

/// How often the loop had to do more than go straight on.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Counters {
    /// Episodes launched again after a fault or an unusable reply.
    pub retries: u32,
    /// Resumes after the process died.
    pub recoveries: u32,
    /// Red checks sent back to the executor.
    pub repairs: u32,
    /// Restores of the workspace.
    pub rollbacks: u32,
    /// Checks that a step broke, and requirements that an audit found no longer met.
    pub regressions: u32,
    /// Claims of an executor that the checks or the auditor refuted.
    pub refuted_claims: u32,
    /// Tool calls that were the same as the one before.
    pub repeated_tool_calls: u32,
    /// Times that a backend folded its context.
    pub compactions: u32,
    /// Episodes that read part of their prompt from the provider's cache.
    pub cache_hits: u32,
    /// Messages, answers and approvals.
    pub human_interventions: u32,
}

impl Spending {
    /// What the episodes of each role used, for the roles that have had one.
    pub fn by_role(&self) -> impl Iterator<Item = (Role, &Spent)> + Clone {
        self.by_role.iter().map(|(role, spent)| (*role, spent))
    }

    /// What a cost budget counts beyond the known cost: lost tokens, at the run's own average price.
    pub fn estimated_cost(&self) -> f64 {
        self.total.usage.cost_usd.unwrap_or(0.0) * self.lost_tokens as f64 / self.priced_tokens.max(1) as f64
    }

    pub(super) fn add(&mut self, role: Role, usage: &Usage, is_unpriced: bool) {
        for spent in [&mut self.total, self.by_role.entry(role).or_default()] {
            spent.episodes += 1;
            spent.unpriced_episodes += u32::from(is_unpriced);
            spent.usage += *usage;
        }
    }

    pub(super) fn charge(&mut self, role: Role, ending: &Ending, usage: &Usage, tools: &ToolUse) {
        // Some backends tell what they used only at their end, which an interrupted one never reaches.
        let did_work =
            matches!(ending, Ending::Finished | Ending::Interrupted) || usage.total_tokens() > 0 || tools.calls > 0;
        self.add(role, usage, did_work && usage.cost_usd.is_none());
        match usage.cost_usd {
            Some(_) => self.priced_tokens = self.priced_tokens.saturating_add(usage.total_tokens()),
            None if *ending == Ending::Finished => {}
            None => self.lost_tokens = self.lost_tokens.saturating_add(usage.total_tokens()),
        }
        let counters = &mut self.counters;
        counters.repeated_tool_calls = counters.repeated_tool_calls.saturating_add(tools.repeated);
        counters.compactions = counters.compactions.saturating_add(tools.compactions);
        counters.cache_hits += u32::from(usage.cached_input_tokens > 0);
    }
}
