//! Undoing work. What is there is always saved first.

use std::collections::BTreeSet;

use indexmap::IndexSet;

use super::Decision;
use crate::SnapshotId;
use crate::journal::{End, Event, Note};
use crate::ledger::{RequirementStatus, Rollback, RollbackCause, RoundOutcome, UndoneFile};
use crate::machine::task::{Begun, Moment, Purpose, Task, Undo};
use crate::machine::work::{DependencyEdit, Left};
use crate::machine::{EpisodeResult, Memo, Rejected, RollbackTarget, RunState};
use crate::text::list;
use crate::workspace::Restored;

const TESTS_NAMED: usize = 50;

impl Decision {
    /// The undone work's processes end first, services too, so that none writes during the restore. Work on
    /// the screen may be in any window, whichever step opened it, and would be saved back from there.
    pub(super) fn roll_back(&mut self, undo: Undo) {
        let state = &self.state;
        let was_on_screen = state.screenshots.gui_rounds.last().is_some_and(|&round| round > undo.to.round);
        let closes_windows = was_on_screen || undo.cause == RollbackCause::User;
        let is_undone = |left: &&Left| match left.gui {
            true => closes_windows,
            false => left.round > undo.to.round || !state.is_service(left),
        };
        let episodes = state.processes.left.iter().filter(is_undone).map(|left| left.episode).collect();
        if closes_windows && state.has_open_program() {
            self.note(Note::WindowsClosed);
        }
        self.sweep(episodes, Moment::BeforeRestore(undo));
    }

    pub(super) fn roll_back_for_user(
        &mut self,
        target: &RollbackTarget,
        interrupted: Option<Box<EpisodeResult>>,
    ) -> Result<(), Rejected> {
        if !self.state.environment.checkpoints {
            return Err(Rejected::NoCheckpoints);
        }
        let named = match target {
            RollbackTarget::Round(round) => format!("round {round}"),
            RollbackTarget::Saved(id) => format!("snapshot {id:?}, which no rollback saved"),
        };
        let latest = self.state.rounds_run() - u32::from(self.state.round.is_some());
        let to = self.state.history.target(target).ok_or(Rejected::NoSuchState { target: named, latest })?;

        self.take_up(Event::Resumed { settings: None, environment: None });
        self.close_lost_episode(interrupted);
        if self.state.gate.is_some() {
            self.emit(Event::GateClosed);
        }
        self.emit(Memo::Intervened);
        self.halt(End::RolledBack { round: to.round });
        self.roll_back(Undo::new(to, RollbackCause::User));
        Ok(())
    }

    /// The snapshot before the restore has been taken.
    pub(super) fn restore(&mut self, undo: Undo) {
        let saved = self.state.history.present.snapshot.whole().clone();
        let begun = Some(Begun { saved, reverted: Vec::new() });
        self.schedule(Task::Restore(Undo { begun, ..undo }));
    }

    pub(super) fn restored(&mut self, undo: Undo, restored: Restored) {
        let Undo { to, cause, begun } = undo;
        let Restored {
            mut saved,
            now,
            mut reverted,
            left,
            lost,
            conflicts,
            recreated,
            returned,
            remains,
            has_discarded,
            output_kept_in,
        } = restored;
        // After a restore that was cut short, only the first try saved the whole of the undone work.
        if let Some(begun) = begun.filter(|begun| !begun.reverted.is_empty()) {
            saved = begun.saved;
            reverted.extend(begun.reverted);
            reverted.sort();
            reverted.dedup();
        }
        self.disturb_checks_of(reverted.iter().chain(&left).chain(&lost));
        if has_discarded {
            self.disturb_covering_checks();
        }
        self.reject(remains.into_iter().map(|(path, status)| DependencyEdit { path, status }).collect());
        let broken_tests = self.state.tests_behind(&cause);
        let reason = match &broken_tests[..] {
            [] => cause.to_string(),
            tests => format!("{cause} ({})", list(tests)),
        };
        let commits_rejected = now.head != to.snapshot.head;
        let is_refused = matches!(cause, RollbackCause::Violation | RollbackCause::FindingsRefused { .. });
        let audit = self.state.assessment.as_ref().filter(|_| is_refused);
        let quote = audit.map(|audit| audit.evidence.summary.clone()).unwrap_or_default();
        let recreated = BTreeSet::from_iter(recreated);
        let paths: Vec<_> = reverted.iter().filter(|path| !recreated.contains(path)).cloned().collect();
        let undone = (!paths.is_empty()).then(|| Memo::Undone { saved: saved.clone(), paths });
        let latest = self.state.rounds().next_back();
        if latest.is_some_and(|round| round.outcome.is_none() && round.start.is_some() && round.candidate.is_none()) {
            self.emit(Memo::Abandoned { saved: saved.clone() });
        }
        self.emit(Event::RolledBack(Rollback {
            cause,
            broken_tests,
            to_round: to.round,
            saved,
            reverted,
            left,
            lost,
            commits_rejected,
            conflicts,
            output_kept_in,
            quote,
        }));
        self.note_returned(returned);
        undone.into_iter().for_each(|memo| self.emit(memo));

        // A pass holds only where the round that earned it is part of what the workspace builds on.
        let lineage = self.state.history.lineage(to.round);
        let changes = self.state.contract.iter().filter(|known| !known.keeps_its_pass()).filter_map(|known| {
            let status = match (known.status(), lineage.contains(&known.pass?.round)) {
                (RequirementStatus::Verified, false) => RequirementStatus::Open,
                (RequirementStatus::Open, true) => RequirementStatus::Verified,
                _ => return None,
            };
            Some((known.id.clone(), status))
        });
        for (requirement, status) in Vec::from_iter(changes) {
            self.emit(Event::StatusChanged { requirement: requirement.clone(), status, evidence: None });
            if status == RequirementStatus::Open {
                self.emit(Memo::PassUndone { requirement });
            }
        }

        self.emit(Memo::Restored { snapshot: now, to });
        self.follow_undone_fixes();
        self.emit(Memo::Lapsed { verdicts: true });
        self.end_round(RoundOutcome::RolledBack, &reason);
        // The next baseline would run most of these anyway, and now need not.
        let read = self.state.deciding_checks().filter(|check| check.latest.is_some());
        self.run_checks(Purpose::Restored, self.state.due(read));
    }

    /// The run stays where it was, as after any other edit of the user's.
    pub(super) fn files_restored(&mut self, from: &SnapshotId, restored: Restored) {
        let Restored { saved, reverted: paths, .. } = restored;
        let restored = BTreeSet::from_iter(&paths);
        let is_back = |file: &&UndoneFile| file.snapshot == *from && restored.contains(&file.path);
        let returned = self.state.undone_files().filter(is_back).cloned().collect();
        self.emit(Event::FilesRestored { paths, saved });
        self.note_returned(returned);
    }

    pub(super) fn note_returned(&mut self, files: Vec<UndoneFile>) {
        if !files.is_empty() {
            self.emit(Memo::Returned { files });
        }
    }
}

impl RunState {
    /// The tests that a regression broke. Once it is undone, no reading shows them.
    fn tests_behind(&self, cause: &RollbackCause) -> Vec<String> {
        let RollbackCause::Regression { checks } = cause else { return Vec::new() };
        let tests = checks.iter().filter_map(|id| self.regression(self.checks.get(id)?)).flatten();
        tests.collect::<IndexSet<_>>().into_iter().take(TESTS_NAMED).collect()
    }
}
