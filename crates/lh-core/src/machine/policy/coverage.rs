//! Which checks a step must run. A green one whose files are known rests until they change, so
//! that a long run does not repeat every check in every round. Completion runs them all regardless.

use std::collections::BTreeSet;

use super::Decision;
use crate::CheckId;
use crate::journal::Note;
use crate::ledger::{CheckState, Watch};
use crate::machine::{CheckOutcome, Memo, RunState};
use crate::workspace::WorkPath;

impl RunState {
    /// The stale ones among `checks`, less those that may rest. With no checkpoints, no change would wake them.
    pub(super) fn due<'a>(&self, checks: impl Iterator<Item = &'a CheckState>) -> Vec<CheckId> {
        let may_rest = self.environment.checkpoints;
        let rests = |check: &CheckState| (may_rest && check.is_at_rest()) || self.is_tested_elsewhere(check);
        self.stale(checks.filter(|check| !rests(check) || self.is_step_check(check)))
    }
}

impl Decision {
    /// Notes what a green run showed of the files that the check depends on.
    pub(super) fn watch_files(&mut self, old: &CheckState, outcome: &CheckOutcome) {
        let watch = match &outcome.result.depends_on[..] {
            [] if old.check.covers.is_empty() => Watch::Nothing,
            [] if outcome.unmatched.is_empty() => Watch::Covers,
            [] => Watch::Unmatched,
            files => Watch::Files(files.into()),
        };
        if watch == old.watch {
            return;
        }
        if watch == Watch::Unmatched {
            self.note(Note::CoversNothing { check: old.id.clone(), globs: outcome.unmatched.clone() });
        }
        self.emit(Memo::Watching { check: old.id.clone(), watch });
    }

    pub(super) fn disturb_checks_of<'a>(&mut self, changed: impl Iterator<Item = &'a WorkPath>) {
        let changed: BTreeSet<_> = changed.collect();
        self.disturb(|state| match (&state.folder, &state.watch) {
            (Some(folder), _) => {
                // The working folder may lie anywhere below the root that paths start from.
                let inside = format!("/{folder}/");
                changed.iter().any(|path| format!("/{}", path.to_string_lossy()).contains(&inside))
            }
            (None, Watch::Files(files)) => files.iter().any(|file| changed.contains(file)),
            _ => changed.iter().any(|path| state.check.covers.covers_at_any_depth(path)),
        });
    }

    /// For a change whose reach no list of paths can tell.
    pub(super) fn disturb_covering_checks(&mut self) {
        self.disturb(|state| state.watch == Watch::Covers);
    }

    /// The machine or the repository may have changed in ways that no file shows, so every check is read afresh.
    pub(super) fn doubt_readings(&mut self) {
        self.emit(Memo::Lapsed { verdicts: false });
        self.disturb(|state| state.folder.is_some() || state.watch == Watch::Covers);
    }

    fn disturb(&mut self, is_concerned: impl Fn(&CheckState) -> bool) {
        let mut keys = BTreeSet::new();
        let woken = self.state.checks.iter().filter(|check| check.is_at_rest() && is_concerned(check));
        let checks: Vec<_> = woken.filter(|check| keys.insert(&check.key)).map(|check| check.id.clone()).collect();
        if !checks.is_empty() {
            self.emit(Memo::Disturbed { checks });
        }
    }
}
