//! Following a run, to tell what it used and whether it measured the arm or only a provider's outage.

use std::collections::BTreeMap;
use std::time::Duration;

use lh_core::Timestamp;
use lh_core::agent::{Activity, Ending, FaultKind, Limit, Outcome, Role};
use lh_core::journal::{BudgetKind, End, Entry, Event, Gate};
use lh_core::machine::RunState;

use super::{Arm, Played, prompts};
use crate::record::Effort;

/// The ending of a run whose agent failed for a reason that is not known to be the provider's.
pub(crate) const AGENT_FAILED: &str = "agent_failed";

/// A run that ran out of time is void if the provider took more than this share of it.
const TOLERATED_OUTAGE: f64 = 0.1;

#[derive(Default)]
pub(super) struct Watch {
    episodes: u32,
    checks: u32,
    provider_faults: u32,
    findings: Vec<String>,
    /// How the agent's latest episode ended.
    last: Option<Ending>,
    last_claimed: bool,
    /// The endings for want of a provider or a working backend, of each role that has not been served since.
    unserved: BTreeMap<Role, Ending>,
    /// Whether the latest sign of life was the backend retrying a request.
    is_retrying: bool,
    /// Whether the time since the latest entry went to the provider's faults.
    is_outage: bool,
    outage: Duration,
    now: Timestamp,
}

impl Watch {
    pub(super) fn findings(&self) -> &[String] {
        &self.findings
    }

    pub(super) fn finished(&self) -> bool {
        self.last == Some(Ending::Finished)
    }

    pub(super) fn entry(&mut self, entry: &Entry, state: &RunState) {
        if self.is_outage {
            self.outage += entry.at.since(self.now);
        }
        (self.now, self.is_outage) = (entry.at, state.wait().is_some());
        for event in &entry.events {
            match event {
                Event::FindingRaised(finding) => self.findings.push(finding.id.clone()),
                Event::Checked { .. } => self.checks += 1,
                _ => {}
            }
        }
    }

    pub(super) fn activity(&mut self, activity: &Activity) {
        if !matches!(activity, Activity::Usage(_) | Activity::Unknown { .. }) {
            self.is_retrying = matches!(activity, Activity::Retry { .. });
        }
    }

    pub(super) fn episode_ended(&mut self, role: Role, outcome: &Outcome) {
        let was_retrying = std::mem::take(&mut self.is_retrying);
        let is_providers = match &outcome.ending {
            Ending::Provider(fault) => !matches!(fault.kind, FaultKind::ContextFull | FaultKind::Refusal),
            Ending::TimedOut { limit, .. } => was_retrying || *limit == Limit::FirstOutput,
            _ => false,
        };
        self.episodes += 1;
        self.provider_faults += u32::from(is_providers);
        self.is_outage = is_providers && outcome.usage.total_tokens() == 0;
        if is_providers || matches!(outcome.ending, Ending::Setup { .. }) {
            self.unserved.insert(role, outcome.ending.clone());
        } else {
            self.unserved.remove(&role);
        }
        self.last_claimed = outcome.ending == Ending::Finished && prompts::claims_completion(&outcome.reply);
        self.last = Some(outcome.ending.clone());
    }

    pub(super) fn played(&self, arm: Arm, state: &RunState) -> Played {
        let (spending, end) = (state.spending(), state.end().unwrap_or(&End::Cancelled));
        let has_crashed = matches!(self.last, Some(Ending::Failed { .. }));
        // No model works for nothing, so a backend that says zero does not know.
        let known_cost_usd = spending.total.usage.cost_usd.unwrap_or(0.0);
        Played {
            claimed: if arm.is_bare() { self.last_claimed } else { *end == End::Complete },
            ended: match end {
                End::Complete => "complete",
                End::Unattended(Gate::Blocked { .. }) if arm.is_bare() && !has_crashed => "stopped",
                End::Unattended(gate) if !(arm.is_bare() && has_crashed) => gate.code(),
                _ => AGENT_FAILED,
            },
            void: self.void(end, spending.elapsed),
            effort: Effort {
                tokens: Some(spending.total.usage.total_tokens()).filter(|&tokens| tokens > 0),
                cost_usd: spending.total.cost_usd().filter(|&cost| cost > 0.0),
                known_cost_usd,
                seconds: spending.elapsed.as_secs_f64(),
                episodes: self.episodes,
                checks: self.checks,
                provider_faults: self.provider_faults,
            },
            left_running: state.leftovers().map(|left| left.episode).collect(),
        }
    }

    /// This never looks at the work, so it drops passes and failures alike.
    fn void(&self, end: &End, elapsed: Duration) -> Option<String> {
        let is_harness_fault = self.last.is_none() || self.finished();
        match end {
            End::Complete => None,
            End::Failed { message, .. } if !self.unserved.is_empty() || is_harness_fault => Some(message.clone()),
            End::Unattended(Gate::Budget { budget: BudgetKind::Time, .. })
                if self.outage > elapsed.mul_f64(TOLERATED_OUTAGE) =>
            {
                Some(format!("the time ran out, and provider faults took {} s of it", self.outage.as_secs()))
            }
            _ => self.unserved.iter().next().map(|(role, ending)| format!("the last {role} {ending}")),
        }
    }
}
