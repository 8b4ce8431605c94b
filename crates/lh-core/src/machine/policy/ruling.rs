//! Whether audited work may stay.
//!
//! | The audit | The work |
//! |---|---|
//! | finds a violation, or leaves a finding unapproved | is rolled back |
//! | does not blame the check of a regression | is rolled back |
//! | is suspect, or gives no verdict | stays pending; nothing is accepted |
//! | is clean | stays, and passes with a green check are verified |

use super::Decision;
use crate::CheckId;
use crate::journal::{Event, Note};
use crate::ledger::{GUARD, Integrity, RollbackCause};
use crate::machine::Memo;
use crate::machine::task::Undo;
use crate::reply::AuditorReply;

impl Decision {
    /// Records the auditor's rulings, and gives the rollback that follows from them.
    pub(super) fn rule_on_work(&mut self, reply: &AuditorReply) -> Option<Undo> {
        if reply.integrity == Integrity::Violation {
            let to = self.state.pending.first()?.start.clone();
            return self.state.environment.checkpoints.then_some(Undo::new(to, RollbackCause::Violation));
        }
        let mut refused = None;
        let mut subjects = Vec::new();
        if reply.integrity == Integrity::Clean {
            for work in self.state.pending.clone() {
                for finding in &work.findings {
                    let approved = reply.approves(&finding.id);
                    self.emit(Event::FindingRuled { finding: finding.id.clone(), approved });
                    if !approved {
                        refused.get_or_insert_with(|| work.start.clone());
                        subjects.push(finding.subject.clone());
                    }
                }
            }
        }
        if let Some(to) = refused {
            let cause = RollbackCause::FindingsRefused { subjects };
            if self.state.environment.checkpoints {
                return Some(Undo::new(to, cause));
            }
            self.note(Note::Integrity { quote: format!("{cause}\n{}", reply.reasons()) });
        }

        let failing: Vec<_> = self.state.failing_checks().filter(|c| !c.faulty).map(|c| c.id.clone()).collect();
        let mut blamed = Vec::new();
        for check in failing {
            let is_suite = self.state.checks.get(&check).is_some_and(|state| state.answers_to(GUARD));
            let faulty = reply.approves(check.as_str()) || (is_suite && reply.approves(GUARD));
            self.note(Note::CheckRuling { check: check.clone(), faulty });
            if faulty {
                self.emit(Memo::Faulty { check: check.clone() });
                blamed.push(check);
            }
        }
        self.undo_for_regressions(&blamed)
    }

    pub(super) fn undo_for_regressions(&self, blamed: &[CheckId]) -> Option<Undo> {
        let state = &self.state;
        let round = state.round.as_ref().filter(|round| state.environment.checkpoints && round.step.may_be_undone())?;
        let broken = state.round_checks().filter(|check| !check.faulty && state.regression(check).is_some());
        let checks: Vec<_> = broken.map(|check| check.id.clone()).filter(|id| !blamed.contains(id)).collect();
        (!checks.is_empty()).then(|| Undo::new(round.start.clone(), RollbackCause::Regression { checks }))
    }
}
