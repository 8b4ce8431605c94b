//! The core's values in the page's types.

use std::fmt::Display;
use std::time::Duration;

use lh_core::journal::{Approval, Gate, RunStatus, Wait};
use lh_core::ledger::{Evidence, Step, Surface};
use lh_core::machine::Spent;
use lh_core::text::clip;

use crate::view::{self, Ask};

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
        RunStatus::Incomplete => view::Status::Incomplete,
    }
}

pub(crate) fn ask(gate: &Gate) -> Ask {
    match gate {
        Gate::Question { question, choices, .. } => {
            Ask::Question { question: question.clone(), choices: choices.clone() }
        }
        Gate::Blocked { reason, .. } => Ask::Blocked { reason: reason.clone() },
        Gate::Stall(_) => Ask::Stall,
        Gate::Budget { budget, .. } => Ask::Budget { budget: *budget },
        Gate::Approval(approval) => match approval {
            Approval::Contract => Ask::Contract,
            Approval::OutsideWrites { paths, .. } => Ask::OutsideWrites { paths: names(paths) },
            Approval::Step { goal, irreversible, .. } => Ask::Step { goal: goal.clone(), irreversible: *irreversible },
            Approval::Completion => Ask::Completion,
            _ => Ask::Other,
        },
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
