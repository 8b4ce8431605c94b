//! The user checks out another branch under a run, whose work must then not go there unasked.

use super::Decision;
use crate::ledger::RollbackCause;
use crate::machine::task::Moment;
use crate::machine::{Memo, Observation, RunState};
use crate::text::quoted;
use crate::workspace::Snapshot;

impl RunState {
    /// Whether the files were swapped for those of another branch while no executor ran.
    pub(super) fn is_on_other_branch(&self, moment: &Moment, seen: &Observation) -> bool {
        let is_expected = match moment {
            Moment::Freeze { .. } => true,
            Moment::BeforeRestore(undo) => undo.cause == RollbackCause::User,
            _ => false,
        };
        let differs = self.branch().zip(seen.snapshot.branch.as_deref()).is_some_and(|(was, now)| was != now);
        differs && self.environment.in_place && !is_expected && !seen.recent.is_empty()
    }

    /// The branch whose files a rollback is about to write onto another, checked out while an executor ran.
    pub(super) fn crossing(&self, moment: &Moment, seen: &Snapshot) -> Option<String> {
        let Moment::BeforeRestore(undo) = moment else { return None };
        let is_automatic = undo.cause != RollbackCause::User && undo.begun.is_none() && self.environment.in_place;
        let crosses = is_automatic && self.history.switched_at.is_some_and(|index| index > undo.to.index);
        undo.to.snapshot.branch.clone().filter(|was| crosses && seen.branch.as_ref().is_some_and(|now| now != was))
    }
}

impl Decision {
    /// The snapshot is dropped and the task stays, so a resume on either branch loses nothing.
    pub(super) fn stop_for_branch(&mut self, seen: &Snapshot) {
        let [was, now] = [self.state.branch(), seen.branch.as_deref()].map(|name| quoted(name.unwrap_or_default()));
        self.fail(
            format!("the run works on branch {was}, and {now} is checked out now"),
            Some(format!("check out {was} again and resume, or resume with --on-branch {now}")),
        );
    }

    /// The run returns to the branch that it `was` on, so that going on with the other takes the user's word.
    pub(super) fn stop_before_crossing(&mut self, was: String, seen: &Snapshot) {
        let [from, now] = [Some(&*was), seen.branch.as_deref()].map(|name| quoted(name.unwrap_or_default()));
        self.emit(Memo::OnBranch { branch: was });
        self.fail(
            format!("a rollback would write the files of branch {from} onto {now}, which is checked out now"),
            Some(format!("check out {from} again and resume, or allow it by resuming with --on-branch {now}")),
        );
    }

    pub(super) fn take_branch(&mut self) {
        let given = self.state.environment.branch.clone();
        if let Some(branch) = given.filter(|now| self.state.branch().is_some_and(|was| was != now)) {
            self.emit(Memo::OnBranch { branch });
        }
    }
}
