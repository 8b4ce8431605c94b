//! Budgets, and what a run does when nothing moves.

use std::time::Duration;

use super::Decision;
use crate::EpisodeId;
use crate::agent::{Role, Usage};
use crate::journal::{BudgetKind, Event, Gate, Note, Stall};
use crate::machine::{Memo, RunState};
use crate::settings::{Backend, Budget};

/// Judging a step and then closing take about as much as the planning, checks and audits of this many rounds.
const OVERHEADS_TO_CLOSE: f64 = 2.0;

impl RunState {
    /// Whether the episodes in flight should be ended, now that they have used this much.
    pub(crate) fn would_overspend(&self, used: impl Fn(EpisodeId) -> Usage) -> bool {
        let mut total = self.spending.total.usage;
        self.in_flight().for_each(|running| total += self.priced(used(running.episode), &running.backend));
        let budget = self.running.as_ref().map_or(self.settings.budget, |running| self.budget_for(running.role));
        self.budget_spent_by(&budget, &total).is_some()
    }

    /// The totals at which an episode of `role` is ended. Where the score alone would complete the run, one
    /// more experiment must not spend what the closing needs. It always gets half of what is left.
    pub(in crate::machine) fn budget_for(&self, role: Role) -> Budget {
        let (mut budget, spending) = (self.settings.budget, &self.spending);
        if !role.is_executor() || !self.could_close_on_score() {
            return budget;
        }
        let share = OVERHEADS_TO_CLOSE / f64::from(self.rounds_run().saturating_sub(1).max(1));
        let reserve = |overhead: f64, left: f64| (overhead * share).min(left / 2.0).max(0.0);
        let mut others = Usage::default();
        spending.by_role().filter(|(role, _)| !role.is_executor()).for_each(|(_, spent)| others += spent.usage);
        if let Some(most) = &mut budget.max_cost_usd {
            *most -= reserve(others.cost_usd.unwrap_or(0.0), *most - self.money_spent());
        }
        if let Some(most) = &mut budget.max_tokens {
            let left = most.saturating_sub(spending.total.usage.total_tokens());
            *most -= reserve(others.total_tokens() as f64, left as f64) as u64;
        }
        if let Some(most) = &mut budget.max_time {
            let left = most.saturating_sub(spending.elapsed);
            *most = most.saturating_sub(spending.overhead.mul_f64(share).min(left / 2));
        }
        budget
    }

    /// Whether the budget can be why the running episode stopped. Beside lanes it has only a share of that.
    pub(super) fn explains_overspending(&self, usage: &Usage) -> bool {
        let is_running = |episode| self.running.as_ref().is_some_and(|running| running.episode == episode);
        let has_cap = self.settings.budget.max_cost_usd.is_some() || self.settings.budget.max_tokens.is_some();
        (self.settings.parallel > 1 && has_cap && (usage.total_tokens() > 0 || usage.cost_usd > Some(0.0)))
            || self.would_overspend(|episode| if is_running(episode) { *usage } else { Usage::default() })
    }

    /// The budget, other than rounds, that allows no further episode.
    pub(in crate::machine) fn spent_budget(&self) -> Option<BudgetKind> {
        let spent = self.budget_spent_by(&self.settings.budget, &self.spending.total.usage);
        spent.or(self.is_out_of_time().then_some(BudgetKind::Time))
    }

    fn budget_spent_by(&self, budget: &Budget, usage: &Usage) -> Option<BudgetKind> {
        let cost = usage.cost_usd.unwrap_or(0.0) + self.spending.estimated_cost();
        if budget.max_cost_usd.is_some_and(|most| cost >= most) {
            Some(BudgetKind::Cost)
        } else {
            budget.max_tokens.filter(|&most| usage.total_tokens() >= most).map(|_| BudgetKind::Tokens)
        }
    }

    pub(in crate::machine) fn time_left(&self) -> Option<Duration> {
        self.settings.budget.max_time.map(|most| most.saturating_sub(self.spending.elapsed))
    }

    pub(super) fn is_out_of_time(&self) -> bool {
        self.time_left().is_some_and(|left| left.is_zero())
    }

    /// The part of the money left that one episode may spend, so that those beside it cannot spend the same.
    pub(in crate::machine) fn cost_share(&self, role: Role) -> Option<f64> {
        let most = self.budget_for(role).max_cost_usd?;
        let has_company = !self.ahead.running.is_empty() || (role.is_executor() && !self.steps_for_lanes().is_empty());
        Some((most - self.money_spent()).max(0.0) / f64::from(if has_company { self.settings.parallel + 1 } else { 1 }))
    }

    pub(super) fn money_spent(&self) -> f64 {
        self.spending.total.usage.cost_usd.unwrap_or(0.0) + self.spending.estimated_cost()
    }

    /// `usage` with a cost that can be believed: the backend's, or else one from configured prices.
    pub(crate) fn priced(&self, usage: Usage, backend: &Backend) -> Usage {
        let reported = usage.cost_usd.filter(|cost| (0.0..1e9).contains(cost));
        let configured = self.settings.price(backend).map(|price| price.cost_of(&usage));
        // Some backends report zero for a model whose price they do not know.
        let cost_usd = reported.filter(|&cost| cost > 0.0).or(configured.filter(|_| usage.total_tokens() > 0));
        Usage { cost_usd: cost_usd.or(reported), ..usage }
    }

    /// The gate that stands in the way of another round.
    pub(super) fn gate_before_round(&self) -> Option<Gate> {
        let rounds = self.momentum.rounds_without_progress;
        if self.rounds_run() >= self.settings.budget.max_rounds {
            Some(Gate::Budget { budget: BudgetKind::Rounds })
        } else if rounds >= self.settings.stall_rounds {
            Some(Gate::Stall(Stall::NoProgress { rounds }))
        } else {
            self.spent_budget().map(|budget| Gate::Budget { budget })
        }
    }
}

impl Decision {
    /// After a third of the stall limit the manager is warned, and after two thirds roles escalate.
    pub(super) fn react_to_stall(&mut self) {
        let (rounds, limit) = (self.state.momentum.rounds_without_progress, self.state.settings.stall_rounds);
        if rounds >= limit.div_ceil(3) {
            self.note(Note::ChangeApproach { rounds });
        }
        let can_escalate = self.state.settings.roles.values().any(|role| role.escalate.is_some());
        if can_escalate && !self.state.momentum.escalated && rounds >= (limit - limit.div_ceil(3)).max(1) {
            self.emit(Event::Escalated);
        }
    }

    /// Something that the goal needs was verified for the first time.
    pub(super) fn progress(&mut self) {
        let momentum = self.state.momentum;
        if momentum.rounds_without_progress + momentum.excused_rounds + momentum.refusals > 0 || momentum.escalated {
            self.emit(Memo::Progressed { solid: true });
        }
    }

    /// Progress that the models could mint at will excuses its own round, and only so many.
    pub(super) fn lesser_progress(&mut self) {
        let momentum = self.state.momentum;
        let counts = self.state.round.as_ref().is_some_and(|round| !round.excused);
        if counts && momentum.rounds_without_progress > 0 && momentum.excused_rounds < self.state.settings.stall_rounds
        {
            self.emit(Memo::Progressed { solid: false });
        }
    }
}
