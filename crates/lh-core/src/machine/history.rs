//! The workspace through time: who changed it, and which round's result builds on which.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::work::{DependencyEdit, Trace};
use super::{RollbackTarget, Work};
use crate::SnapshotId;
use crate::ledger::{Checkpoint, Mark, Rollback, RollbackCause, Round, RoundOutcome, UndoneFile};
use crate::workspace::{Edit, Snapshot, WorkPath};

/// A server that writes a database between rounds must not fill the disk with its versions.
const VERSIONS_KEPT: usize = 3;

#[derive(Debug, Clone, Default)]
pub(crate) struct History {
    pub(crate) rounds: Arc<Vec<Arc<Round>>>,
    pub(crate) checkpoints: Arc<Vec<Arc<Checkpoint>>>,
    /// The workspace as it was last seen.
    pub(crate) present: Mark,
    /// The latest rollback, until an executor has been told of it.
    pub(crate) rollback: Option<Arc<Rollback>>,
    /// The latest work that an audit found honest, while it is in place.
    pub(crate) accepted: Option<Arc<Work>>,
    /// The workspace as each round left it, from round 0. Its `round` is the one that it built on.
    results: Arc<Vec<Arc<Mark>>>,
    /// What each restore replaced, and the whole snapshots that have private files as the user left them.
    saved: Arc<Vec<Arc<Mark>>>,
    /// Files last changed while no executor ran, with the index of the snapshot that showed it.
    outside_edits: Arc<BTreeMap<WorkPath, u32>>,
    /// All that the user did to the files, each with the index of the snapshot that showed it.
    by_user: Arc<Vec<(u32, ByUser)>>,
    /// The whole snapshot before the present one.
    previous: Option<SnapshotId>,
    /// For each path outside the work, the whole snapshot that first showed the user's latest change.
    written: Arc<BTreeMap<WorkPath, SnapshotId>>,
    /// The user's versions of private files that executors replaced, each with the index at which that showed.
    altered: Arc<BTreeMap<WorkPath, Vec<(u32, SnapshotId)>>>,
    /// The index of the snapshot that showed another of the user's branches after an executor.
    pub(crate) switched_at: Option<u32>,
    /// What each executor did that no snapshot holds.
    pub(crate) traces: Arc<Vec<Arc<Trace>>>,
    /// Changes that were rejected, and that no rollback can undo.
    pub(crate) rejected_edits: Arc<Vec<DependencyEdit>>,
    /// What rollbacks took away, and has not come back.
    pub(crate) undone: Arc<BTreeSet<UndoneFile>>,
}

#[derive(Debug, Clone)]
enum ByUser {
    Edit(Arc<Edit>),
    /// A rollback to the snapshot of this index.
    Return(u32),
}

impl History {
    /// The workspace as `round` left it.
    pub(crate) fn left_by(&self, round: u32) -> Option<&Mark> {
        self.results.get(round as usize).map(Arc::as_ref)
    }

    /// Where a rollback to `round` leads.
    pub(crate) fn return_to(&self, round: u32) -> Option<Mark> {
        self.left_by(round).map(|mark| Mark { round, ..mark.clone() })
    }

    /// Where a user's rollback leads.
    pub(crate) fn target(&self, target: &RollbackTarget) -> Option<Mark> {
        match target {
            RollbackTarget::Round(round) => self.return_to(*round),
            RollbackTarget::Saved(id) => self.saved(id),
        }
    }

    /// What a restore replaced, by the start of its snapshot's id.
    pub(crate) fn saved(&self, prefix: &str) -> Option<Mark> {
        let named = |mark: &&Arc<Mark>| !prefix.is_empty() && mark.snapshot.id.as_str().starts_with(prefix);
        self.saved.iter().rev().find(named).map(|mark| Mark::clone(mark))
    }

    /// `round`, and every round whose result it builds on, down to 0.
    pub(crate) fn lineage(&self, round: u32) -> BTreeSet<u32> {
        self.ancestry(round).collect()
    }

    /// The same, the latest first.
    pub(crate) fn ancestry(&self, round: u32) -> impl Iterator<Item = u32> {
        let parent = move |&child: &u32| self.left_by(child).map(|mark| mark.round).filter(|&parent| parent < child);
        std::iter::successors(Some(round), parent)
    }

    pub(crate) fn edited_outside(&self, path: &WorkPath, since: &Mark) -> bool {
        self.outside_edits.get(path).is_some_and(|&index| index > since.index)
    }

    pub(crate) fn outside_edits(&self, since: &Mark) -> Vec<WorkPath> {
        self.outside_edits.iter().filter(|(_, index)| **index > since.index).map(|(path, _)| path.clone()).collect()
    }

    /// The user's edits since `since`, oldest first, without those that they rolled back themselves.
    pub(crate) fn edits(&self, since: &Mark) -> Vec<Edit> {
        self.edits_between(since.index, self.present.index)
    }

    /// The same between the snapshots of two indexes.
    pub(super) fn edits_between(&self, since: u32, mut latest: u32) -> Vec<Edit> {
        let mut edits = Vec::new();
        for (index, change) in self.by_user.iter().rev().take_while(|(index, _)| *index > since) {
            match change {
                _ if *index > latest => {}
                ByUser::Edit(edit) => edits.push(Edit::clone(edit)),
                ByUser::Return(to) => latest = *to,
            }
        }
        edits.reverse();
        edits
    }

    pub(super) fn observe(&mut self, snapshot: &Snapshot, outside_edits: &[WorkPath]) {
        let before = std::mem::replace(&mut self.present.snapshot, snapshot.clone());
        self.present.index += 1;
        self.previous = before.whole;
        if !outside_edits.is_empty() {
            let index = self.present.index;
            let edit = Edit::new(before.id, snapshot.id.clone(), outside_edits.to_vec());
            Arc::make_mut(&mut self.by_user).push((index, ByUser::Edit(edit.into())));
            self.edit_outside(outside_edits);
        }
        if self.results.is_empty() {
            Arc::make_mut(&mut self.results).push(Arc::new(self.present.clone()));
            snapshot.whole.iter().for_each(|whole| self.save(whole));
        }
    }

    /// The present snapshot shows that the user changed these paths outside the work.
    pub(super) fn edit_aside(&mut self, paths: &[WorkPath]) {
        self.edit_outside(paths);
        let Some((before, after)) = self.previous.clone().zip(self.present.snapshot.whole.clone()) else { return };
        self.save(&after);
        Arc::make_mut(&mut self.written).extend(paths.iter().map(|path| (path.clone(), after.clone())));
        let edit = Edit::new(before, after, paths.to_vec());
        Arc::make_mut(&mut self.by_user).push((self.present.index, ByUser::Edit(edit.into())));
    }

    /// The present snapshot shows an executor's `work`.
    pub(super) fn freeze(&mut self, work: &Work) {
        let index = self.present.index;
        self.switched_at = work.switched.then_some(index).or(self.switched_at);
        let first = self.left_by(0).and_then(|mark| mark.snapshot.whole.clone());
        for path in &work.altered {
            // The user's edits to the work are in every later snapshot.
            let edits_it = |(_, by): &(u32, ByUser)| matches!(by, ByUser::Edit(edit) if edit.paths.contains(path));
            let start = work.start.snapshot.whole.as_ref().filter(|_| self.by_user.iter().any(edits_it));
            let Some(version) = self.written.get(path).or(start).or(first.as_ref()).cloned() else { continue };
            if self.saved(version.as_str()).is_none() {
                self.save(&version);
            }
            let versions = Arc::make_mut(&mut self.altered).entry(path.clone()).or_default();
            if versions.last().is_none_or(|(_, last)| *last != version) {
                versions.push((index, version));
                versions.drain(..versions.len().saturating_sub(VERSIONS_KEPT));
            }
        }
    }

    /// The whole snapshots with private files that the user wrote and an executor replaced.
    pub(crate) fn users_versions(&self) -> BTreeSet<SnapshotId> {
        self.altered.values().flatten().map(|(_, id)| id.clone()).collect()
    }

    pub(crate) fn altered_files(&self) -> Vec<UndoneFile> {
        let latest = self.altered.iter().filter_map(|(path, versions)| Some((path, &versions.last()?.1)));
        latest.map(|(path, id)| UndoneFile { path: path.clone(), snapshot: id.clone() }).collect()
    }

    fn edit_outside(&mut self, paths: &[WorkPath]) {
        let index = self.present.index;
        Arc::make_mut(&mut self.outside_edits).extend(paths.iter().map(|path| (path.clone(), index)));
    }

    /// The latest rollback has left the workspace as `snapshot`, which builds on `to`.
    pub(super) fn restore(&mut self, snapshot: &Snapshot, to: &Mark) {
        self.observe(snapshot, &[]);
        self.present.round = to.round;
        let lineage = self.lineage(to.round);
        for round in Arc::make_mut(&mut self.rounds) {
            let undone = round.outcome == Some(RoundOutcome::RolledBack) || !lineage.contains(&round.index);
            if round.undone != undone {
                Arc::make_mut(round).undone = undone;
            }
        }
        // A file that went back to before the user's version still needs that.
        let reverted = BTreeSet::from_iter(self.rollback.iter().flat_map(|rollback| &rollback.reverted));
        for (path, versions) in Arc::make_mut(&mut self.altered).iter_mut().filter(|(path, _)| reverted.contains(path))
        {
            let is_users_since = self
                .written
                .get(path)
                .is_some_and(|id| self.saved.iter().any(|mark| mark.snapshot.id == *id && mark.index > to.index));
            versions.retain(|(index, _)| *index <= to.index || is_users_since);
        }
        if self.rollback.as_ref().is_some_and(|rollback| rollback.cause == RollbackCause::User) {
            Arc::make_mut(&mut self.by_user).push((self.present.index, ByUser::Return(to.index)));
        }
    }

    pub(super) fn lose(&mut self, snapshot: &SnapshotId, paths: &[WorkPath]) {
        let files = paths.iter().map(|path| UndoneFile { path: path.clone(), snapshot: snapshot.clone() });
        Arc::make_mut(&mut self.undone).extend(files);
    }

    pub(super) fn regain(&mut self, files: &[UndoneFile]) {
        for file in files {
            Arc::make_mut(&mut self.undone).remove(file);
        }
    }

    pub(super) fn reclaim(&mut self, paths: &[WorkPath]) {
        for path in paths {
            Arc::make_mut(&mut self.outside_edits).remove(path);
        }
    }

    pub(super) fn save(&mut self, saved: &SnapshotId) {
        let mut mark = self.present.clone();
        (mark.snapshot.id, mark.snapshot.whole) = (saved.clone(), None);
        Arc::make_mut(&mut self.saved).push(Arc::new(mark));
    }

    pub(super) fn open_round_mut(&mut self) -> Option<&mut Round> {
        Arc::make_mut(&mut self.rounds).last_mut().filter(|round| round.outcome.is_none()).map(Arc::make_mut)
    }

    pub(super) fn end_round(&mut self, round: u32) {
        Arc::make_mut(&mut self.results).push(Arc::new(self.present.clone()));
        self.present.round = round;
    }
}
