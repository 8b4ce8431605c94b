//! Answering `done`: renewing what has lapsed, cheapest first, and stopping at the first no.

use super::Decision;
use crate::EpisodeId;
use crate::journal::{Approval, Blocker, End, Event, Gate, Note};
use crate::ledger::AuditKind;
use crate::machine::task::{Assignment, Audit, Moment, Purpose, Task};
use crate::machine::{Memo, RunState};
use crate::workspace::WorkPath;

/// How often files may change under a closing before it is given up.
const DISTURBANCES: u32 = 3;

impl Decision {
    /// A snapshot was taken for completion, and showed these changes.
    pub(super) fn closing_pass(&mut self, mut changed: Vec<WorkPath>) {
        let disturbed = !changed.is_empty() && self.state.turn.closing_passes > 0;
        self.emit(Memo::ClosingPass { disturbed });
        let state = &self.state;
        if disturbed && state.turn.closing_disturbances >= DISTURBANCES {
            changed.truncate(20);
            self.refuse(Note::NotDone { blockers: vec![Blocker::FilesChanging { ids: changed }] });
        } else {
            self.close(true);
        }
    }

    /// Takes the closing one stage further. `just_seen` says that nothing has run since the snapshot.
    pub(super) fn close(&mut self, just_seen: bool) {
        if self.defers_to_message() {
            return;
        }
        let required: Vec<_> = self.state.contract.required().map(|known| known.id.clone()).collect();
        // No check or audit is paid for while a requirement still needs work.
        let is_hopeless = required.is_empty()
            || self.state.contract.required().any(|known| !known.is_verified() && !known.awaits_its_check());
        if is_hopeless {
            return self.refuse_done();
        }
        if self.end_for_closing(self.state.strays().collect()) {
            return;
        }
        self.bind(&required);
        if self.state.checks.has_warm_readings() {
            self.emit(Memo::WarmLapsed);
        }
        self.borrow_readings();
        let stale = self.state.stale(self.state.deciding_checks());
        if !stale.is_empty() {
            return self.run_checks(Purpose::Closing, stale);
        }

        if self.measures(Purpose::Closing) {
            return;
        }

        let blockers = self.state.blockers();
        let has_dissent =
            self.state.settings.second_auditor.is_some() && self.state.turn.dissent == Some(self.state.stamp);
        if !blockers.iter().all(an_audit_could_lift) || (has_dissent && !blockers.is_empty()) {
            return self.refuse_done();
        }
        match blockers.into_iter().next() {
            Some(Blocker::NotSeconded { ids }) => self.audit(AuditKind::Second, ids),
            Some(Blocker::Lapsed { ids }) => self.audit(AuditKind::Closing, ids),
            Some(_) => self.audit(AuditKind::Closing, Vec::new()),
            // A check or an audit may have changed files, so the last word is a snapshot's.
            None if !just_seen => self.schedule(Task::Snapshot(Moment::Closing)),
            // An interim service was left for the audits, but it ends with the run too.
            None if self.end_for_closing(self.state.passing_services().collect()) => {}
            None => self.complete(),
        }
    }

    /// The last checks must hold without what ends with the run. If there is any, the closing starts over.
    fn end_for_closing(&mut self, episodes: Vec<EpisodeId>) -> bool {
        let is_any = !episodes.is_empty();
        if is_any {
            self.note(Note::LeftoversEnded);
            self.sweep(episodes, Moment::Closing);
        }
        is_any
    }

    /// The closing goes on only if the audit settled all that it was asked, so it always ends.
    pub(super) fn closing_audited(&mut self, audit: &Audit, is_clean: bool) {
        if self.defers_to_message() {
            return;
        }
        let is_unsettled = |blocker: &Blocker| match blocker {
            Blocker::Lapsed { ids } => ids.iter().any(|id| audit.asked.contains(id)),
            Blocker::NotSeconded { ids } => {
                audit.kind == AuditKind::Second && ids.iter().any(|id| audit.asked.contains(id))
            }
            Blocker::Unaudited | Blocker::Unscored { .. } => true,
            _ => false,
        };
        if !is_clean || self.state.blockers().iter().any(is_unsettled) {
            self.refuse_done();
        } else {
            self.close(false);
        }
    }

    /// The manager hears what it can act on, not what a closing would have renewed by itself.
    fn refuse_done(&mut self) {
        let mut blockers = self.state.blockers();
        if !blockers.iter().all(is_routine) {
            blockers.retain(|blocker| !is_routine(blocker));
        }
        self.refuse(Note::NotDone { blockers });
    }

    /// The ending is stored before the reply is written, so a reply that hangs cannot undo it.
    fn complete(&mut self) {
        let state = &self.state;
        if state.settings.approvals.completion && state.turn.completion_approved != Some(state.stamp) {
            return self.open_gate(Gate::Approval(Approval::Completion));
        }
        self.keep_present_score();
        let state = &self.state;
        if state.checkpoints().next_back().map(|checkpoint| &checkpoint.snapshot) != state.latest_snapshot() {
            let verified = state.contract.required().filter_map(|req| Some((req.id.clone(), req.evidence.clone()?)));
            self.checkpoint(verified.collect());
        }
        self.emit(Event::Ended(End::Complete));
        let draft = self.state.turn.draft_reply.clone().filter(|(stamp, _)| *stamp == self.state.stamp);
        if let Some((_, text)) = draft.filter(|(_, text)| !text.is_empty() && self.state.written_reply().is_none()) {
            self.emit(Event::Replied { text: text.to_string() });
        }
        let needs_writer = !self.state.contract.is_question() && self.state.written_reply().is_none();
        self.schedule(if needs_writer { Task::Episode(Assignment::Reply) } else { Task::Idle });
    }
}

impl RunState {
    /// Whether `done` would renew by itself all that completion still lacks.
    pub(crate) fn is_ready_to_close(&self) -> bool {
        self.blockers().iter().all(is_routine)
    }
}

fn is_routine(blocker: &Blocker) -> bool {
    an_audit_could_lift(blocker) || matches!(blocker, Blocker::Unchecked { .. } | Blocker::Unmeasured)
}

fn an_audit_could_lift(blocker: &Blocker) -> bool {
    matches!(
        blocker,
        Blocker::Lapsed { .. } | Blocker::Unaudited | Blocker::Unscored { .. } | Blocker::NotSeconded { .. }
    )
}
