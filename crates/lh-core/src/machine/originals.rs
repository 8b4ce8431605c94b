//! The earlier versions of binary files, of which a diff shows an auditor only the names.

use super::RunState;
use super::task::{Assignment, Task};
use crate::agent::Episode;
use crate::ledger::AuditKind;
use crate::workspace::Originals;
use crate::{SnapshotId, prompt};

impl RunState {
    /// If work is audited next: the files before and after it. With none pending, that is all of the run's.
    pub(crate) fn audited_span(&self) -> Option<(&SnapshotId, &SnapshotId)> {
        let Task::Episode(Assignment::Audit(audit)) = &self.task else { return None };
        let before = self.pending.first().map(|work| &work.start.snapshot.id).or(self.first_snapshot())?;
        let span = (before, self.history.present.snapshot.whole());
        (audit.kind != AuditKind::Review && self.environment.checkpoints).then_some(span)
    }

    /// Tells the auditor that is about to start where they are.
    pub(crate) fn hand_over(&self, originals: &Originals, episode: &mut Episode) {
        if let Task::Episode(assignment) = &self.task {
            (episode.prompt, episode.opening) = prompt::render_given(self, assignment, Some(originals));
        }
    }
}
