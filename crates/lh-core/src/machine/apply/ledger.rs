//! Applying changes to requirements and issues.

use std::sync::Arc;

use crate::RequirementId;
use crate::ledger::{
    Basis, CheckOwner, Evidence, Grounds, Issue, IssueTurn, Pass, RequirementStatus, Source, Stamp, Terms,
};
use crate::machine::RunState;

impl RunState {
    pub(super) fn set_terms(&mut self, id: &RequirementId, terms: &Terms) {
        self.contract.set(id, terms);
        self.stamp.revision += 1;
        match &terms.check {
            Some(check) if !terms.retired && self.checks.get(&id.into()).is_some() => {
                self.checks.bind(id.into(), check, CheckOwner::Requirement);
            }
            _ => self.checks.unbind(&id.into()),
        }
    }

    pub(super) fn take_answers(&mut self, questions: &[String]) {
        Arc::make_mut(&mut self.assumptions).retain(|known| !questions.contains(&known.question));
        // Of several messages, only the manager knows which is the answer.
        if let Some([only]) = Arc::make_mut(&mut self.amendments).get_mut(self.messages_weighed..)
            && !questions.is_empty()
        {
            only.answers.get_or_insert_with(|| questions.join(" / "));
        }
        self.messages_weighed = self.amendments.len();
    }

    pub(super) fn take_pass(&mut self, requirement: &RequirementId, basis: Basis, stamp: Stamp, evidence: &Evidence) {
        self.evidence_count = evidence.id.0;
        let this_round = self.round.as_ref().map_or(self.history.present.round, |round| round.index);
        // The stored basis stands, whatever the rule for it has become.
        let grounds = match (basis, self.grounds_for(requirement)) {
            (Basis::Check, _) => Grounds::CheckTurned,
            (Basis::Judgement, Grounds::CheckTurned) => Grounds::CheckHeld,
            (Basis::Judgement, grounds) => grounds,
        };
        if let Some(known) = self.contract.get_mut(requirement) {
            let round = known.pass.filter(|_| known.is_verified()).map_or(this_round, |pass| pass.round);
            known.pass = Some(Pass { stamp, grounds, round });
            known.standing = RequirementStatus::Verified;
            known.ever_verified = true;
            known.evidence = Some(evidence.clone());
            known.answer.clone_from(&known.draft_answer);
        }
    }

    pub(super) fn set_status(
        &mut self,
        requirement: &RequirementId,
        status: RequirementStatus,
        evidence: Option<&Evidence>,
    ) {
        let Some(known) = self.contract.get_mut(requirement) else { return };
        known.standing = status;
        match evidence {
            Some(evidence) => {
                if matches!(evidence.source, Source::Audit(_)) {
                    known.pass = None;
                    self.spending.counters.regressions += u32::from(status == RequirementStatus::Regressed);
                }
                known.evidence = Some(evidence.clone());
                self.evidence_count = self.evidence_count.max(evidence.id.0);
            }
            None => known.evidence = known.undone_evidence.take().or(known.evidence.take()),
        }
    }

    pub(super) fn add_issue_turn(&mut self, id: &str, title: &str, turn: &IssueTurn) {
        self.evidence_count = self.evidence_count.max(turn.evidence.id.0);
        let seen_in = self.round_in_place();
        let fresh =
            || Arc::new(Issue { id: id.into(), title: String::new(), history: Vec::new(), seen_in, fixed_in: None });
        let issue = Arc::make_mut(self.issues.entry(id.into()).or_insert_with(fresh));
        issue.title = title.into();
        issue.history.push(turn.clone());
        match turn {
            IssueTurn { by_rollback: true, .. } => {}
            IssueTurn { open: true, .. } => (issue.seen_in, issue.fixed_in) = (seen_in, None),
            IssueTurn { open: false, .. } => issue.fixed_in = Some(seen_in),
        }
    }
}
