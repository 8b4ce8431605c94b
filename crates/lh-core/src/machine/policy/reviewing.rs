//! The auditor's review of the contract, and of changes to it, before work.

use super::Decision;
use crate::journal::{Event, Note};
use crate::ledger::{AuditKind, ContractVerdict, Route};
use crate::machine::task::{Assignment, Audit, Task};
use crate::machine::{Memo, RunState};
use crate::reply::AuditorReply;
use crate::settings::ContractReview;

const TIMES_SENT_BACK: u32 = 2;

impl RunState {
    /// A proposed change is always reviewed. The contract itself is, as the settings ask, unless it is a question.
    pub(super) fn needs_review(&self, route: &Route) -> bool {
        let works = matches!(route, Route::Step(_) | Route::Audit { .. });
        if self.turn.plan_reviewed || !(works || *route == Route::Done) {
            return false;
        }
        let reviewed = self.turn.reviewed_revision;
        // An audit of work judges the contract too, and where one step does it all, that is soon enough.
        let is_judged = self.assessment.as_ref().is_some_and(|audit| {
            audit.stamp.revision == self.stamp.revision && audit.contract == ContractVerdict::Aligned
        });
        let is_small = matches!(route, Route::Step(step) if step.may_be_undone() && self.is_finished_by(step));
        let is_first = reviewed.is_none() && self.turn.times_sent_back < TIMES_SENT_BACK;
        let is_due = match self.settings.contract_review {
            ContractReview::First => is_first && !is_judged && !is_small,
            ContractReview::Always => is_first || (self.rounds_run() > 0 && reviewed != Some(self.stamp.revision)),
            ContractReview::Never => false,
        };
        !self.contract.proposals.is_empty() || (works && is_due && !self.contract.is_question())
    }
}

impl Decision {
    pub(super) fn review(&mut self) {
        let audit = Audit { kind: AuditKind::Review, asked: Vec::new(), later: Vec::new(), fault: None };
        self.schedule(Task::Episode(Assignment::Audit(audit)));
    }

    /// With no usable reply, nothing is approved and the plan goes on under the old terms.
    pub(super) fn reviewed(&mut self, reply: Option<&AuditorReply>) {
        let quote = reply.map(AuditorReply::reasons).unwrap_or_default();
        let mut refused = Vec::new();
        for (id, terms) in self.state.contract.proposals.clone() {
            if reply.is_some_and(|reply| reply.approves(id.as_str())) {
                self.emit(Event::RequirementSet { id, terms });
            } else {
                refused.push(id.clone());
                self.emit(Event::ChangeRefused { id });
            }
        }
        if !refused.is_empty() {
            self.note(Note::ChangesRefused { ids: refused, quote: quote.clone() });
        }

        let objects = reply.is_some_and(|reply| reply.contract.is_objection());
        if objects {
            self.note(Note::ContractObjection { quote });
        }
        // An objection holds up only the first step, and only so often, so two models cannot argue for ever.
        let sent_back = objects && self.state.rounds_run() == 0 && self.state.turn.times_sent_back < TIMES_SENT_BACK;
        self.emit(Memo::Reviewed { sent_back });
        if sent_back { self.consult_manager() } else { self.pursue_plan() }
    }
}
