//! What an auditor's verdicts and scores do to the ledger.

use super::Decision;
use super::comparing::mended;
use super::judging::AuditSource;
use crate::RequirementId;
use crate::check::Status;
use crate::journal::{Event, Note};
use crate::ledger::{
    AuditKind, CheckState, Checkpoint, Evidence, Grounds, Requirement, RequirementStatus, RoundOutcome, Score,
};
use crate::machine::task::Audit;
use crate::machine::{Memo, RunState};
use crate::reply::AuditorReply;

impl RunState {
    /// What a pass of this requirement would now rest on.
    pub(crate) fn grounds_for(&self, id: &RequirementId) -> Grounds {
        let stands = |&index: &u32| self.round(index).is_some_and(|it| it.outcome != Some(RoundOutcome::RolledBack));
        match self.checks.get(&id.into()) {
            None => Grounds::NoCheck,
            Some(check) if check.flaky => Grounds::CheckFlaky,
            Some(check) if !check.was_red() => Grounds::CheckHeld,
            Some(check) if check.rewritten_in.iter().any(stands) => Grounds::CheckWritten,
            Some(_) => Grounds::CheckTurned,
        }
    }

    /// Whether no verdict can pass it, because its step had to change files and changed none.
    ///
    /// A check that turned green is proof all the same. And an earlier step may have done the work,
    /// so a later audit can pass it, unless the files are still those that the run began with.
    pub(crate) fn lacks_work(&self, requirement: &Requirement) -> bool {
        let Some(files) = requirement.unchanged.as_ref().filter(|_| !requirement.is_verified()) else { return false };
        let is_its_round = self.round.as_ref().is_some_and(|round| round.step.requirements.contains(&requirement.id));
        let is_untouched = self.latest_snapshot() == Some(files)
            && self.history.left_by(0).is_some_and(|first| first.snapshot.id == *files);
        let was_red = self.checks.get(&(&requirement.id).into()).is_some_and(|check| check.was_red());
        (is_its_round || is_untouched) && !was_red
    }
}

impl Decision {
    /// A fail counts for any requirement. Unknown counts only for those that were asked about.
    pub(super) fn take_failures(&mut self, audit: &Audit, reply: &AuditorReply, source: &AuditSource) {
        let named = reply.failed().filter_map(|id| self.state.contract.find(id)).map(|known| known.id.clone());
        let concerned: indexmap::IndexSet<_> = audit.asked.iter().cloned().chain(named).collect();
        let objects = audit.asked.iter().any(|id| reply.verdict(id).0 == Status::Fail) || reply.contract.is_objection();
        if audit.kind == AuditKind::Second && objects {
            self.emit(Memo::Dissented { stamp: source.stamp });
        }
        let mut refuted = false;
        for id in concerned {
            let Some(known) = self.state.contract.get(&id).filter(|known| !known.terms.retired) else {
                continue;
            };
            let is_asked = audit.asked.contains(&id);
            let (said, what) = reply.verdict(&id);
            let check = self.state.checks.get(&(&id).into()).and_then(|check| check.latest.as_deref());
            let was_met = known.is_verified() || known.status() == RequirementStatus::Regressed;
            let failed = if was_met { RequirementStatus::Regressed } else { RequirementStatus::Failed };
            // The auditor's fail counts first, then a red check. With neither, a doubt only reopens it.
            let (status, evidence) = match (said, check.filter(|reading| is_asked && reading.status == Status::Fail)) {
                (Status::Fail, _) if is_asked || known.status() != failed => {
                    (failed, source.evidence(&self.state, what))
                }
                (_, Some(red)) => (failed, red.evidence.clone()),
                (Status::Unknown, None) if is_asked && !(known.keeps_its_pass() && known.is_verified()) => {
                    let what = if what.is_empty() { "the auditor gave no verdict on it" } else { what };
                    (RequirementStatus::Open, source.evidence(&self.state, what))
                }
                _ => continue,
            };
            refuted |= is_asked && said == Status::Fail && check.is_none_or(|reading| reading.status != Status::Fail);
            self.emit(Event::StatusChanged { requirement: id, status, evidence: Some(evidence) });
        }
        if refuted {
            self.refute_claim();
        }
    }

    pub(super) fn accept(&mut self, audit: &Audit, reply: &AuditorReply, source: &AuditSource) {
        let passed = self.passes(audit, reply);
        // The second auditor only confirms: it verifies nothing by itself.
        if audit.kind == AuditKind::Second {
            let stamp = source.stamp;
            return passed.into_iter().for_each(|requirement| self.emit(Memo::Seconded { requirement, stamp }));
        }
        let mut verified = Vec::new();
        for id in passed {
            let Some(known) = self.state.contract.get(&id) else { continue };
            let (is_first, is_new, is_required) = (!known.ever_verified, !known.is_verified(), known.is_required());
            let basis = self.state.grounds_for(&id).basis();
            let evidence = source.evidence(&self.state, reply.verdict(&id).1);
            if is_new || audit.kind == AuditKind::Work {
                verified.push((id.clone(), evidence.clone()));
            }
            self.emit(Event::Verified { requirement: id, basis, stamp: source.stamp, evidence });
            // Only a first pass is progress, or a run could break and mend one thing for ever.
            match (is_first, is_required) {
                (true, true) => self.progress(),
                (true, false) => self.lesser_progress(),
                (false, _) => {}
            }
        }
        if !verified.is_empty() {
            self.checkpoint(verified);
        }
        self.take_scores(reply, source);
        if audit.kind == AuditKind::Work {
            self.count_mended_tests();
        }
    }

    /// The passes that count: asked for, with a green check, and with their prerequisites met.
    fn passes(&mut self, audit: &Audit, reply: &AuditorReply) -> Vec<RequirementId> {
        let state = &self.state;
        let passed = state.contract.each(&audit.asked).filter(|known| {
            let check = state.checks.get(&(&known.id).into());
            reply.verdict(&known.id).0 == Status::Pass
                && check.is_none_or(|check| check.status() == Status::Pass)
                && !state.lacks_work(known)
                && (!known.terms.answer || known.draft_answer.is_some())
        });
        let mut passed: Vec<_> = passed.map(|known| known.id.clone()).collect();
        loop {
            let waiting = self.state.contract.each(&passed).filter(|known| !known.is_verified()).find_map(|known| {
                let mut ids = self.state.unmet_prerequisites(known);
                ids.retain(|id| !passed.contains(id));
                (!ids.is_empty()).then(|| (known.id.clone(), ids))
            });
            let Some((id, ids)) = waiting else { return passed };
            passed.retain(|other| *other != id);
            self.note(Note::Prerequisites { id, ids });
        }
    }

    pub(super) fn checkpoint(&mut self, verified: Vec<(RequirementId, Evidence)>) {
        let snapshot = self.state.history.present.snapshot.id.clone();
        self.raise_floors();
        self.emit(Event::Checkpointed(Checkpoint { round: self.state.rounds_run(), snapshot, verified }));
    }

    fn take_scores(&mut self, reply: &AuditorReply, source: &AuditSource) {
        for line in &self.state.settings.clone().rubric {
            let Some((score, why)) = reply.score(&line.name) else { continue };
            // Asking again about the same work must not be a way to a better score.
            if self.state.score(&line.name).is_some_and(|old| old.stamp == source.stamp && old.score < score) {
                continue;
            }
            let evidence = source.evidence(&self.state, why);
            let criterion = line.name.clone();
            self.emit(Event::Scored(Score { criterion, score, stamp: source.stamp, evidence: evidence.clone() }));
            let (id, is_low) = (format!("rubric-{}", line.name), score < line.threshold);
            if self.is_open(&id) != is_low {
                self.turn_issue(
                    id,
                    format!("{} is below its threshold of {}", line.name, line.threshold),
                    is_low,
                    evidence,
                );
            }
        }
    }

    fn count_mended_tests(&mut self) {
        let fresh = self.state.round_checks().filter_map(|check| {
            let tests = newly_mended(check);
            (!tests.is_empty()).then(|| Memo::Mended { check: check.id.clone(), tests })
        });
        for memo in fresh.collect::<Vec<_>>() {
            self.emit(memo);
            self.progress();
        }
    }
}

/// The tests that the step has turned green, and that have not yet counted as progress.
pub(super) fn newly_mended(check: &CheckState) -> Vec<String> {
    let tests = check.known_tests.as_deref().zip(check.latest_tests()).map(|(before, now)| mended(before, now));
    tests.into_iter().flatten().filter(|name| !check.mended.contains(name)).collect()
}
