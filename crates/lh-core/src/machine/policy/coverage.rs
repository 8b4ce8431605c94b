//! Which checks a step must run. A green one whose files are known rests until they change, so
//! that a long run does not repeat every check in every round. Completion runs them all regardless.

use std::collections::BTreeSet;

use camino::Utf8Path;

use super::Decision;
use crate::CheckId;
use crate::journal::Note;
use crate::ledger::{CheckState, GuardedSuite, Watch};
use crate::machine::{CheckOutcome, Memo, RunState};
use crate::shell::is_in;
use crate::workspace::WorkPath;

impl RunState {
    /// The stale ones among `checks`, less those that may rest. With no checkpoints, no change would wake them.
    pub(super) fn due<'a>(&self, checks: impl Iterator<Item = &'a CheckState>) -> Vec<CheckId> {
        let may_rest = self.environment.checkpoints;
        // The closing would run every suite anyway, but too late for a repair.
        let is_last = self.round.as_ref().is_some_and(|round| round.worked && self.is_finished_by(&round.step));
        let rests = |check: &CheckState| {
            (may_rest && check.is_at_rest() && !(is_last && check.folder.is_some())) || self.is_tested_elsewhere(check)
        };
        self.stale(checks.filter(|check| !rests(check) || self.is_step_check(check)))
    }
}

/// Whether a change to `path` may break the suite in `folder`. Only documents and unrelated suites' files cannot.
fn may_reach(path: &str, folder: &str, suites: &[GuardedSuite], workspace: &Utf8Path) -> bool {
    // The working folder may lie anywhere below the root that paths start from.
    let holds = |folder: &str| {
        let path = Utf8Path::new(path);
        let mut starts = path.ancestors().filter(|start| workspace.ends_with(start));
        !folder.is_empty() && starts.any(|start| path.starts_with(start.join(folder)))
    };
    let mut suites = suites.iter().map(|found| &found.suite);
    let is_used = suites.clone().filter(|own| own.folder == folder).flat_map(|own| &own.uses).any(|used| holds(used));
    let is_others = suites.any(|other| holds(&other.folder) && !Utf8Path::new(folder).starts_with(&other.folder));
    holds(folder) || (!is_document(path) && (is_used || !is_others))
}

fn is_document(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
    is_in("authors changelog copying license notice readme", name.trim_end_matches(".txt"))
        || name.rsplit_once('.').is_some_and(|(_, kind)| is_in("adoc markdown md rst", kind))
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
        let (suites, workspace) = (self.state.suites().to_vec(), self.state.environment.workspace.clone());
        self.disturb(|state| match (&state.folder, &state.watch) {
            (Some(folder), _) => {
                changed.iter().any(|path| may_reach(&path.to_string_lossy(), folder, &suites, &workspace))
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
