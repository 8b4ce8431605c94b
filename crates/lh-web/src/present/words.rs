//! The core's vocabulary in the page's.

use std::fmt::Display;
use std::time::Duration;

use lh_core::agent::{Ending, Role};
use lh_core::check::Status;
use lh_core::journal::{Approval, BudgetKind, Duty, End, Gate, RunStatus, Wait};
use lh_core::ledger::{AuditKind, Basis, Evidence, RequirementStatus, Step, Surface};
use lh_core::machine::Spent;
use lh_core::text::clip;

use crate::view::{self, Ask, Standing, Verdict};

pub(crate) fn names<T: Display>(items: impl IntoIterator<Item = T>) -> Vec<String> {
    items.into_iter().map(|item| item.to_string()).collect()
}

pub(crate) fn millis(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}

pub(crate) fn status(status: RunStatus) -> view::Status {
    match status {
        RunStatus::Running => view::Status::Running,
        RunStatus::Waiting => view::Status::Waiting,
        RunStatus::Complete => view::Status::Complete,
        RunStatus::Blocked => view::Status::Blocked,
        RunStatus::Failed => view::Status::Failed,
        RunStatus::Cancelled => view::Status::Cancelled,
        _ => view::Status::Incomplete,
    }
}

/// The report's `abort_reason`.
pub(crate) fn end_code(end: &End) -> Option<&'static str> {
    match end {
        End::Complete => None,
        End::Unattended(gate) => Some(gate.code()),
        End::RolledBack { .. } => Some("rolled_back"),
        _ => Some(end.status().as_str()),
    }
}

pub(crate) fn role(role: Role) -> view::Role {
    match role {
        Role::Manager => view::Role::Manager,
        Role::CliExecutor => view::Role::CliExecutor,
        Role::GuiExecutor => view::Role::GuiExecutor,
        Role::GuiAuditor => view::Role::GuiAuditor,
        Role::FinalResponse => view::Role::FinalResponse,
        _ => view::Role::CliAuditor,
    }
}

pub(crate) fn duty(duty: Duty) -> view::Duty {
    match duty {
        Duty::Specify => view::Duty::Specify,
        Duty::Plan => view::Duty::Plan,
        Duty::Execute => view::Duty::Execute,
        Duty::Repair => view::Duty::Repair,
        Duty::Audit(AuditKind::Review) => view::Duty::ContractReview,
        Duty::Audit(AuditKind::Closing) => view::Duty::ClosingAudit,
        Duty::Audit(AuditKind::Second) => view::Duty::SecondAudit,
        Duty::Audit(_) => view::Duty::Audit,
        Duty::Reply => view::Duty::Reply,
        _ => view::Duty::Other,
    }
}

pub(crate) fn standing(status: RequirementStatus) -> Standing {
    match status {
        RequirementStatus::Verified => Standing::Verified,
        RequirementStatus::Failed => Standing::Failed,
        RequirementStatus::Regressed => Standing::Regressed,
        RequirementStatus::Retired => Standing::Retired,
        _ => Standing::Open,
    }
}

pub(crate) fn basis(basis: Basis) -> view::Basis {
    match basis {
        Basis::Check => view::Basis::Check,
        _ => view::Basis::Judgement,
    }
}

pub(crate) fn verdict(status: Status) -> Verdict {
    match status {
        Status::Pass => Verdict::Pass,
        Status::Fail => Verdict::Fail,
        Status::Unknown => Verdict::Unknown,
    }
}

pub(crate) fn ask(gate: &Gate) -> Ask {
    match gate {
        Gate::Question { question, choices, .. } => {
            Ask::Question { question: question.clone(), choices: choices.clone() }
        }
        Gate::Blocked { reason, .. } => Ask::Blocked { reason: reason.clone() },
        Gate::Stall(_) => Ask::Stall,
        Gate::Budget { budget, .. } => {
            let budget = match budget {
                BudgetKind::Rounds => view::BudgetKind::Rounds,
                BudgetKind::Cost => view::BudgetKind::Cost,
                BudgetKind::Tokens => view::BudgetKind::Tokens,
                BudgetKind::Time => view::BudgetKind::Time,
                _ => return Ask::Other,
            };
            Ask::Budget { budget }
        }
        Gate::Approval(Approval::Contract) => Ask::Contract,
        Gate::Approval(Approval::OutsideWrites { paths, .. }) => Ask::OutsideWrites { paths: names(paths) },
        Gate::Approval(Approval::Step { goal, irreversible, .. }) => {
            Ask::Step { goal: goal.clone(), irreversible: *irreversible }
        }
        Gate::Approval(Approval::Completion) => Ask::Completion,
        _ => Ask::Other,
    }
}

pub(crate) fn wait(wait: &Wait) -> view::Wait {
    view::Wait {
        backend: wait.backend.to_string(),
        until: wait.until.unix_millis(),
        message: clip(&wait.fault.message, 2_000).into_owned(),
    }
}

pub(crate) fn step(step: &Step) -> view::Step {
    view::Step {
        goal: step.goal.clone(),
        desktop: step.surface == Surface::Gui,
        acceptance: step.acceptance.clone(),
        boundaries: step.boundaries.clone(),
        irreversible: step.irreversible,
    }
}

pub(crate) fn trouble(ending: &Ending) -> Option<String> {
    (*ending != Ending::Finished).then(|| ending.to_string())
}

pub(crate) fn spent(spent: &Spent) -> view::Usage {
    view::Usage {
        input_tokens: spent.usage.input_tokens,
        output_tokens: spent.usage.output_tokens,
        // Sums of cents pick up binary noise.
        cost_usd: spent.usage.cost_usd.map(|usd| (usd * 1e8).round() / 1e8),
        cost_partial: spent.unpriced_episodes > 0,
    }
}

pub(crate) fn evidence(evidence: &Evidence) -> view::EvidenceRef {
    view::EvidenceRef { id: evidence.id.0, round: evidence.round, summary: evidence.summary.clone() }
}
