//! Judging a check that was run again outside the loop, by the loop's own rule.

use std::sync::Arc;

use super::{RunState, Sampling, holds};
use crate::CheckId;
use crate::check::{Check, ProbeResult, Status};
use crate::ledger::{CheckState, Evidence, Reading};
use crate::score::{Change, Objective, SCORE, noise, number};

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
    /// A score holds if it is no worse than the run's best, and that was enough for completion.
    pub(crate) fn recheck_score(
        &self,
        objective: &Objective,
        sampling: &Sampling,
        found: Result<Change, String>,
        last: ProbeResult,
    ) -> Recheck {
        let score = || format!("{} {}", number(noise::score(&sampling.samples)), sampling.unit).trim_end().to_owned();
        let (status, summary) = match (found, self.best_score()) {
            (Err(why), _) => (Status::Unknown, why),
            (Ok(_), None) => (Status::Fail, format!("{}; the run has accepted no score", score())),
            (Ok(Change::Worse), Some(best)) => {
                (Status::Fail, format!("{}, worse than the run's {}", score(), best.shown()))
            }
            (Ok(_), Some(best)) => match self.shortfall(best) {
                Some(lack) => (Status::Fail, format!("{}; in the run, {lack}", score())),
                None => (Status::Pass, format!("{}, against the run's {}", score(), best.shown())),
            },
        };
        let (id, check, holds) = (SCORE.into(), objective.check(), status == Status::Pass);
        Recheck { id, check, status, summary, output: last.output, holds, has_passes: holds, decides: true }
    }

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
