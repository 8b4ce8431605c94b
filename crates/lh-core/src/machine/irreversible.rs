//! A step that sends, pays or publishes. It happens at most once, and no restore takes it back.
//!
//! All that follows from the mark is decided here.

use super::RunState;
use crate::ledger::{Requirement, Step};
use crate::settings::Approvals;

impl Step {
    /// Whether its executor may run a second time: after a fault, to repair a red check, or because
    /// nothing changed. The first may have acted, whatever the files show.
    pub(super) fn may_run_again(&self) -> bool {
        !self.irreversible
    }

    /// Whether a regression rolls it back. That would remove the record of an act, and not the act.
    pub(super) fn may_be_undone(&self) -> bool {
        !self.irreversible
    }

    /// Whether a person must agree before it starts.
    pub(super) fn needs_approval(&self, wanted: Approvals) -> bool {
        wanted.step || (wanted.irreversible && self.irreversible)
    }
}

impl Requirement {
    /// Whether its pass outlives changed files, a rollback, a new check and an auditor who cannot
    /// tell. To earn the pass again, a step would have to act again.
    pub(crate) fn keeps_its_pass(&self) -> bool {
        self.irreversible
    }
}

impl RunState {
    /// Once a step may have acted for a requirement, any later step for it needs the same care.
    pub(super) fn inherit_irreversible(&self, step: &mut Step) {
        step.irreversible |= self.contract.each(&step.requirements).any(|requirement| requirement.irreversible);
    }

    /// It depends on the run and the requirements alone, so it holds when the step is planned again.
    pub(crate) fn idempotency_key(&self) -> Option<String> {
        let round = self.round.as_ref().filter(|round| round.step.irreversible)?;
        let mut ids: Vec<_> = round.step.requirements.iter().map(|id| id.as_str()).collect();
        ids.sort_unstable();
        Some(format!("{}-{}-{}", self.id, self.started_at.unix_millis(), ids.join("-")))
    }
}
