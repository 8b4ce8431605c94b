//! The verified work as git needs it: what it builds on, its stages, and what in the files is the user's.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::task::{Audit, Moment, Task};
use super::{Memo, RunState};
use crate::SnapshotId;
use crate::journal::{Bookkeeping, End, Event};
use crate::ledger::{AuditKind, Mark};
use crate::workspace::{Edit, Snapshot};

/// A checkpoint that the present files build on.
#[derive(Debug, Clone, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Milestone {
    /// The latest round that had started.
    pub round: u32,
    /// The workspace.
    pub snapshot: SnapshotId,
    /// How many snapshots had been taken, which orders it among other milestones and the user's edits.
    pub position: u32,
}

/// A commit of the user's that was checked out while the run worked.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Base {
    /// The commit. There is none in a new repository.
    pub commit: Option<String>,
    /// The branch that was checked out, or `HEAD` if none was.
    pub branch: Option<String>,
    /// The files when the run first saw it.
    pub seen: Milestone,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Trail {
    /// Of each checkpoint.
    positions: Arc<Vec<u32>>,
    bases: Arc<Vec<Base>>,
    /// The auditors' commit subjects, by round.
    pub(crate) subjects: Arc<BTreeMap<u32, Arc<str>>>,
    /// The latest subject for all of the work, and the files that it describes.
    pub(crate) title: Option<(SnapshotId, Arc<str>)>,
}

impl RunState {
    /// It sees each event before that is applied.
    pub(super) fn follow_trail(&mut self, event: &Event) {
        match event {
            Event::Checkpointed(_) => Arc::make_mut(&mut self.trail.positions).push(self.history.present.index),
            Event::Snapshotted { snapshot, .. } if self.is_new_base(snapshot) => {
                let Mark { round, index, .. } = self.history.present;
                let seen = Milestone { round, snapshot: snapshot.id.clone(), position: index + 1 };
                let base = Base { commit: snapshot.head.clone(), branch: snapshot.branch.clone(), seen };
                Arc::make_mut(&mut self.trail.bases).push(base);
            }
            Event::Bookkeeping(Bookkeeping(Memo::Titled { subject, title })) => {
                let round = self.rounds_run();
                Arc::make_mut(&mut self.trail.subjects).extend(subject.iter().map(|words| (round, words.clone())));
                if let Some(title) = title {
                    self.trail.title = Some((self.history.present.snapshot.id.clone(), title.clone()));
                }
            }
            _ => {}
        }
    }

    /// A commit of an executor's holds the run's work, and may hold more, so nothing on top of one is a base.
    fn is_new_base(&self, snapshot: &Snapshot) -> bool {
        let (Some(base), before) = (self.trail.bases.last(), &self.history.present.snapshot) else { return true };
        let has_moved = snapshot.head.is_some() && (&snapshot.head, &snapshot.branch) != (&before.head, &before.branch);
        has_moved && before.head == base.commit && !matches!(self.task, Task::Snapshot(Moment::Freeze { .. }))
    }

    /// Whether the audit is asked for a commit's subject: for its round, and for all of the work.
    pub(crate) fn wants_subjects_from(&self, audit: &Audit) -> (bool, bool) {
        let has_changes = self.branch().is_some() && self.first_snapshot() != self.latest_snapshot();
        let of_round = has_changes && audit.kind == AuditKind::Work;
        (of_round, has_changes && self.rounds_run() > 1 && self.wants_reply_from(audit))
    }

    /// The commit at the start of the run, and each that the user moved to afterwards.
    pub fn bases(&self) -> &[Base] {
        &self.trail.bases
    }

    /// The stages of the verified work, oldest first. Each has other files than the one before.
    pub fn milestones(&self) -> Vec<Milestone> {
        let (kept, last) = (self.kept_rounds(), self.trail.positions.last());
        // A closing verifies the present files, whichever round left them.
        let is_final = |position: &u32| self.end == Some(End::Complete) && Some(position) == last;
        let mut milestones: Vec<Milestone> = Vec::new();
        for (checkpoint, position) in self.checkpoints().zip(self.trail.positions.iter()) {
            let before = milestones.last().map(|it| &it.snapshot).or(self.first_snapshot());
            if (kept.contains(&checkpoint.round) || is_final(position)) && before != Some(&checkpoint.snapshot) {
                let (round, snapshot) = (checkpoint.round, checkpoint.snapshot.clone());
                milestones.push(Milestone { round, snapshot, position: *position });
            }
        }
        milestones
    }

    /// What was changed between two points while no executor ran, oldest first.
    pub fn users_edits(&self, from: &Milestone, to: &Milestone) -> Vec<Edit> {
        self.history.edits_between(from.position, to.position)
    }
}
