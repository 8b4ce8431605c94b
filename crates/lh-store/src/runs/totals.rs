//! How runs have gone, added up from their reports.

use lh_core::journal::RunStatus;
use serde::Serialize;
use serde_json::Value;

use super::Summary;

/// What one run's report says of its effort.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct Effort {
    interventions: u64,
    is_at_gate: bool,
    repairs: u64,
    rollbacks: u64,
    known_cost_usd: f64,
    is_unpriced: bool,
    input_tokens: u64,
    cached_input_tokens: u64,
}

impl Effort {
    pub(super) fn of(counters: &Value, usage: &Value, gate: &Value) -> Self {
        let count = |value: &Value| value.as_u64().unwrap_or(0);
        Self {
            interventions: count(&counters["human_interventions"]),
            is_at_gate: !gate.is_null(),
            repairs: count(&counters["repairs"]),
            rollbacks: count(&counters["rollbacks"]),
            known_cost_usd: usage["known_cost_usd"].as_f64().unwrap_or(0.0),
            is_unpriced: usage["cost_usd"].is_null() && count(&usage["episodes"]) > 0,
            input_tokens: count(&usage["input_tokens"]),
            cached_input_tokens: count(&usage["cached_input_tokens"]),
        }
    }
}

/// The figures of many runs. Only those that have ended or died are counted.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Totals {
    /// The runs that have ended or died.
    pub runs: u64,
    /// Those that are live, and so not counted.
    pub live: u64,
    /// Those that cannot be read or are the Python tool's, and so not counted.
    pub unreadable: u64,
    /// The complete ones.
    pub complete: u64,
    /// Their share, from 0 to 1.
    pub completion_rate: Option<f64>,
    /// The complete ones in which no person had a hand.
    pub complete_unaided: u64,
    /// Those in which a person answered, approved, wrote, raised a budget or rolled back, or that stopped for one.
    pub needed_a_person: u64,
    /// How often a person acted.
    pub interventions: u64,
    /// Executor steps.
    pub rounds: u64,
    /// Red checks that went back to an executor.
    pub repairs: u64,
    /// Restores of a workspace.
    pub rollbacks: u64,
    /// The whole cost, unless some of it is unknown.
    pub cost_usd: Option<f64>,
    /// The sum of the costs that are known.
    pub known_cost_usd: f64,
    /// The runs with work of an unknown price.
    pub unpriced_runs: u64,
    /// All input tokens.
    pub input_tokens: u64,
    /// The part of them that providers read from their caches, from 0 to 1.
    pub cached_share: Option<f64>,
}

impl Totals {
    /// Adds the runs up.
    pub fn of(summaries: &[Summary]) -> Self {
        let (ours, unreadable): (Vec<_>, Vec<_>) = summaries.iter().partition(|it| !it.python && it.problem.is_none());
        let (live, runs): (Vec<&Summary>, Vec<_>) = ours.into_iter().partition(|run| run.holder.is_some());
        let sum = |of: &dyn Fn(&Summary) -> u64| runs.iter().map(|run| of(run)).fold(0, u64::saturating_add);
        let share = |part: u64, all: u64| (all > 0).then(|| part as f64 / all as f64);
        let is_complete = |run: &Summary| run.status == Some(RunStatus::Complete);
        let is_aided = |run: &Summary| run.effort.interventions > 0 || run.effort.is_at_gate;
        let (complete, input_tokens) = (sum(&|run| is_complete(run).into()), sum(&|run| run.effort.input_tokens));
        let unpriced_runs = sum(&|run| run.effort.is_unpriced.into());
        // Sums of cents pick up binary noise.
        let known_cost_usd = (runs.iter().fold(0.0, |usd, run| usd + run.effort.known_cost_usd) * 1e8).round() / 1e8;
        Self {
            runs: runs.len() as u64,
            live: live.len() as u64,
            unreadable: unreadable.len() as u64,
            complete,
            completion_rate: share(complete, runs.len() as u64),
            complete_unaided: sum(&|run| (is_complete(run) && !is_aided(run)).into()),
            needed_a_person: sum(&|run| is_aided(run).into()),
            interventions: sum(&|run| run.effort.interventions),
            rounds: sum(&|run| run.rounds_run.into()),
            repairs: sum(&|run| run.effort.repairs),
            rollbacks: sum(&|run| run.effort.rollbacks),
            cost_usd: (unpriced_runs == 0).then_some(known_cost_usd),
            known_cost_usd,
            unpriced_runs,
            input_tokens,
            cached_share: share(sum(&|run| run.effort.cached_input_tokens), input_tokens),
        }
    }
}
