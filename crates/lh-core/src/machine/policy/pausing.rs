//! Going on after a resume, a wait or a gate. What changed meanwhile is the user's: it must not pass
//! for an executor's work, be undone with it, or be judged under an older snapshot's name.

use super::Decision;
use crate::journal::Event;
use crate::ledger::AuditKind;
use crate::machine::Observation;
use crate::machine::task::{Assignment, Moment, Purpose, Task, Undo};
use crate::workspace::ChangeKind;

impl Decision {
    /// Puts a snapshot before the task in hand. With `recheck`, the machine may have changed too.
    pub(super) fn look_again(&mut self, recheck: bool) {
        // Leftovers that keep writing would have an audit start over after every wait.
        let is_quiet = self.state.processes.left.is_empty();
        let moment = match self.state.task.clone() {
            Task::Episode(Assignment::Execute(attempt)) => Moment::BeforeExecutor(attempt),
            Task::Restore(undo) => Moment::BeforeRestore(undo),
            Task::Snapshot(Moment::AfterPause { task, .. }) => Moment::AfterPause { task, recheck },
            task if purpose(&task).is_some() && (recheck || is_quiet) => {
                Moment::AfterPause { task: task.into(), recheck }
            }
            _ => return,
        };
        self.schedule(Task::Snapshot(moment));
    }

    /// Goes on with `task`, or if its grounds have moved, with the checks that led to it.
    pub(super) fn unpause(&mut self, task: Task, recheck: bool, changed: bool) {
        if let Task::Measure { purpose, sampling } = &task {
            let is_same = self.state.settings.objective.as_ref().is_some_and(|it| it.command == sampling.command);
            if !is_same || (changed && matches!(purpose, Purpose::Origin | Purpose::Baseline)) {
                return self.checks_done(*purpose);
            }
        }
        let is_audit = matches!(task, Task::Episode(_));
        match purpose(&task).filter(|_| changed || (recheck && is_audit)) {
            Some(Purpose::Work) => self.check_work(),
            Some(Purpose::Look) => self.check_for_look(),
            Some(Purpose::Closing) => self.close(true),
            Some(Purpose::Origin | Purpose::Baseline | Purpose::Restored) | None => self.schedule(task),
        }
    }

    /// A restore may have been cut short. What already matches its target was its own doing, and so
    /// may a missing file be. Any other change is the user's.
    pub(super) fn restore_again(&mut self, mut undo: Undo, seen: Observation) {
        self.disturb_checks_of(seen.recent.iter().map(|change| &change.path));
        let mut outside_edits = Vec::new();
        for change in seen.recent {
            if seen.work.iter().all(|differing| differing.path != change.path) {
                undo.begun.iter_mut().for_each(|begun| begun.reverted.push(change.path.clone()));
            } else if change.kind != ChangeKind::Removed {
                outside_edits.push(change.path);
            }
        }
        self.emit(Event::Snapshotted { snapshot: seen.snapshot, outside_edits });
        self.schedule(Task::Restore(undo));
    }
}

/// The run of checks that a task is, or rests on.
fn purpose(task: &Task) -> Option<Purpose> {
    match task {
        Task::Check { purpose, .. } | Task::Measure { purpose, .. } => Some(*purpose),
        Task::Episode(Assignment::Audit(audit)) => match audit.kind {
            AuditKind::Review => None,
            AuditKind::Work => Some(Purpose::Work),
            AuditKind::Look => Some(Purpose::Look),
            AuditKind::Closing | AuditKind::Second => Some(Purpose::Closing),
        },
        _ => None,
    }
}
