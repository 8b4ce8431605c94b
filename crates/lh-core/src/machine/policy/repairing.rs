//! Checking a step's work: red output goes back to the executor, and anything else to the auditor.

use super::Decision;
use crate::agent::{Ending, FaultKind};
use crate::check::Status;
use crate::journal::{Event, Note};
use crate::ledger::{AuditKind, CheckOwner, CheckState, RoundOutcome};
use crate::machine::holds;
use crate::machine::task::{Attempt, Moment, Purpose};
use crate::text::list;

impl Decision {
    /// After a repair the failing checks run first, since they most likely fail again.
    pub(super) fn check_work(&mut self) {
        let is_repair = self.state.round.as_ref().is_some_and(|round| round.repairs > 0);
        let failing: Vec<_> = self.state.failing_checks().filter(|_| is_repair).map(|state| &state.check).collect();
        let mut checks = self.state.due(self.state.round_checks().filter(|state| failing.contains(&&state.check)));
        if checks.is_empty() {
            checks = self.state.due(self.state.round_checks());
        }
        self.run_checks(Purpose::Work, checks);
    }

    pub(super) fn work_checked(&mut self) {
        let Some(round) = self.state.round.clone() else { return self.consult_manager() };
        let state = &self.state;
        let failing = state.failing_checks().filter(|check| state.checks.is_fresh(check));
        let failing: Vec<_> = failing.map(|check| check.id.clone()).collect();
        let ending = round.last_try.as_ref().map(|last| &last.ending);
        // A repair would send the same step again.
        let needs_new_step = matches!(
         ending, Some(Ending::Provider(fault)) if matches!(fault.kind, FaultKind::ContextFull | FaultKind::Refusal)
        );
        // Work cannot mend a check that the auditor has blamed, except by bending to it.
        let is_mendable = state.failing_checks().any(|check| !check.faulty || state.regression(check).is_some());
        // An executor that looked and left all as it was disputes the check, which is the auditor's to settle.
        let was_idle = round.repairing.as_ref().is_some_and(|(files, checks)| {
            state.latest_snapshot() == Some(files) && *checks == failing && ending == Some(&Ending::Finished)
        });
        // What is left of the budget is for the closing.
        let was_last = ending != Some(&Ending::Finished) && state.could_close_on_score() && state.is_nearly_spent();
        let can_repair = is_mendable
            && !was_last
            && !was_idle
            && round.repairs < state.settings.repair_attempts
            && round.step.may_run_again()
            && !needs_new_step;
        let stale = state.due(state.round_checks());

        // The other checks can wait while a repair is coming, but the auditor gets them all.
        if !stale.is_empty() && (failing.is_empty() || !can_repair) {
            return self.run_checks(Purpose::Work, stale);
        }
        if !failing.is_empty() {
            self.refute_claim();
        }
        if !failing.is_empty() && can_repair {
            self.emit(Event::Repairing { checks: failing });
            return self.sweep_then(Moment::BeforeExecutor(Attempt::Repair));
        }

        if self.holds_work_to_score() {
            return;
        }

        self.raise_vanished_tests();
        self.raise_unguarded_changes();
        self.note_failing_additions();
        // A guard that never could run is no news.
        let is_news = |check: &CheckState| check.owner != CheckOwner::Guard || !holds(check);
        let unknown = self.state.round_checks().filter(|check| check.status() == Status::Unknown && is_news(check));
        let unknown: Vec<_> = unknown.map(|check| check.id.clone()).collect();
        unknown.iter().for_each(|check| self.note(Note::CheckUnknown { check: check.clone() }));
        let asked = &round.step.requirements;
        let futile = if self.state.contract.each(asked).all(|known| self.state.lacks_work(known)) {
            Some("no file changed, though `changes_files` said that one had to".into())
        } else {
            let is_unknown = asked.iter().all(|id| unknown.contains(&id.into()));
            is_unknown.then(|| format!("checks gave no result: {}", list(&unknown)))
        };
        if let Some(reason) = futile.filter(|_| failing.is_empty()) {
            // No audit could pass anything. The work stays pending, for the next one.
            self.end_round(RoundOutcome::Unverified, &reason);
            return self.consult_manager();
        }
        self.audit(AuditKind::Work, self.state.asked_after(&round.step));
    }
}
