//! Judging a check that was run again outside the loop, by the loop's own rule.

use std::sync::Arc;

use super::{RunState, holds};
use crate::CheckId;
use crate::check::{Check, ProbeResult, Status};
use crate::ledger::{CheckState, Evidence, Reading};

/// What a binding check shows now.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Recheck {
    /// Its name.
    pub id: CheckId,
    /// What it runs.
    pub check: Check,
    /// Green, red or unknown.
    pub status: Status,
    /// One line that says why.
    pub summary: String,
    /// The head and tail of what it printed.
    pub output: String,
    /// Whether this would let the run complete. A red suite of the guard does, if it is not below its floor.
    pub holds: bool,
    /// Whether it shows anything that passes. A red suite with nothing of the kind protects nothing.
    pub has_passes: bool,
    /// Whether it bears on completion, which the check of an interim requirement does not.
    pub decides: bool,
}

impl RunState {
    /// What `result` means for one of this run's checks. The state does not change.
    pub(crate) fn recheck(&self, check: &CheckState, result: &ProbeResult) -> Recheck {
        let (status, summary) = result.finding(&check.check);
        let holds = match check.latest() {
            Some(last) => {
                let evidence = Evidence { summary: summary.clone(), ..last.evidence.clone() };
                let now = Reading { status, evidence, tests: result.tests.clone().map(Arc::new), ..last.clone() };
                // No auditor is here to approve the loss of all its tests.
                let lost_tests = now.finds_no_test() && last.has_passes();
                !lost_tests && holds(&CheckState { latest: Some(now.into()), ..check.clone() })
            }
            None => status == Status::Pass,
        };
        Recheck {
            id: check.id.clone(),
            check: check.check.clone(),
            status,
            summary,
            output: result.output.clone(),
            holds,
            has_passes: status == Status::Pass || result.tests.as_ref().is_some_and(|tests| tests.counts.passed > 0),
            decides: self.deciding_checks().any(|deciding| deciding.id == check.id),
        }
    }
}
