//! The completion rule, in one place.

use super::RunState;
use crate::check::Status;
use crate::journal::Blocker;
use crate::ledger::{CheckOwner, CheckState, ContractVerdict, Integrity, Requirement};

impl RunState {
    /// Everything that stands between the run and completion. A run completes only if this is empty.
    pub fn blockers(&self) -> Vec<Blocker> {
        let stamp = self.stamp;
        let mut blockers = Vec::new();
        if self.contract.required().next().is_none() {
            blockers.push(Blocker::NoRequirements);
        }
        if self.has_unseen_message() {
            blockers.push(Blocker::UnseenMessage);
        }

        let edited = self.history.rejected_edits.iter().take(20).map(|edit| edit.path.clone());
        blockers.extend(some(edited).map(|ids| Blocker::DependenciesEdited { ids }));

        let requirements = |wanted: &dyn Fn(&Requirement) -> bool| {
            some(self.contract.required().filter(|req| wanted(req)).map(|req| req.id.clone()))
        };
        blockers.extend(requirements(&|req| !req.is_verified()).map(|ids| Blocker::Unverified { ids }));
        let lapsed = requirements(&|req| req.is_verified() && !req.is_verified_at(stamp));
        blockers.extend(lapsed.map(|ids| Blocker::Lapsed { ids }));

        let checks = |wanted: &dyn Fn(&CheckState) -> bool| {
            self.deciding_checks().filter(|check| wanted(check)).map(|check| check.id.clone()).collect::<Vec<_>>()
        };
        let drafts = self.contract.required().filter(|req| req.terms.check.is_some()).map(|req| (&req.id).into());
        let drafts = drafts.filter(|id| self.checks.get(id).is_none());
        let unchecked = checks(&|check| !self.checks.is_final(check)).into_iter().chain(drafts);
        blockers.extend(some(unchecked).map(|ids| Blocker::Unchecked { ids }));
        let not_green = checks(&|check| self.checks.is_fresh(check) && !holds(check));
        blockers.extend(some(not_green).map(|ids| Blocker::NotGreen { ids }));

        blockers.extend(self.score_blocker());

        blockers.extend(match self.assessment.as_ref().filter(|assessment| assessment.stamp == stamp) {
            Some(audit) if audit.integrity == Integrity::Violation => Some(Blocker::Violation),
            Some(audit) if audit.contract.is_objection() => Some(Blocker::Contract),
            Some(audit)
                if audit.integrity == Integrity::Clean
                    && audit.contract == ContractVerdict::Aligned
                    && self.pending.is_empty() =>
            {
                None
            }
            _ => Some(Blocker::Unaudited),
        });

        let criteria = |wanted: &dyn Fn(Option<f64>, f64) -> bool| {
            let score = |name: &str| self.score(name).filter(|score| score.stamp == stamp).map(|score| score.score);
            let rubric = self.settings.rubric.iter();
            some(rubric.filter(|line| wanted(score(&line.name), line.threshold)).map(|line| line.name.clone()))
        };
        blockers.extend(criteria(&|score, _| score.is_none()).map(|ids| Blocker::Unscored { ids }));
        let low = criteria(&|score, threshold| score.is_some_and(|score| score < threshold));
        blockers.extend(low.map(|ids| Blocker::BelowThreshold { ids }));

        if self.settings.second_auditor.is_some() {
            blockers.extend(requirements(&|req| req.seconded != Some(stamp)).map(|ids| Blocker::NotSeconded { ids }));
        }
        blockers
    }

    /// Whether it is one of the project's suites, and red only for what failed before the run.
    pub fn fails_as_before(&self, check: &CheckState) -> bool {
        check.owner == CheckOwner::Guard
            && check.status() == Status::Fail
            && holds(check)
            && self.regression(check).is_none()
            && self.unmet_additions(check).is_none()
    }

    /// The checks that bear on completion.
    pub fn deciding_checks(&self) -> impl Iterator<Item = &CheckState> + Clone {
        let guarding = self.is_guarding();
        self.checks.iter().filter(move |check| match check.owner {
            CheckOwner::User => true,
            CheckOwner::Guard => guarding,
            CheckOwner::Requirement => self.contract.get(&(&check.id).into()).is_some_and(Requirement::is_required),
        })
    }
}

/// Whether a check's latest reading lets the run complete.
pub(crate) fn holds(check: &CheckState) -> bool {
    check.latest().is_some_and(|latest| match check.owner {
        CheckOwner::Guard => check.meets_floor(latest),
        CheckOwner::User | CheckOwner::Requirement => latest.status == Status::Pass,
    })
}

fn some<T>(items: impl IntoIterator<Item = T>) -> Option<Vec<T>> {
    Some(Vec::from_iter(items)).filter(|items| !items.is_empty())
}
