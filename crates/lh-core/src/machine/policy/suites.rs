//! The guard follows the project: suites come, go, move and change their commands. None runs twice.

use std::collections::BTreeSet;

use super::Decision;
use super::comparing::{broken, is_fully_named, vanished};
use crate::CheckId;
use crate::check::{Status, Suite};
use crate::journal::Event;
use crate::ledger::{
    CheckOwner, CheckState, FindingKind, GUARD, GuardedSuite, Reading, Requirement, Source, TestChanges,
};
use crate::machine::RunState;

/// What shows that a suite is one that was there before, surest first.
const LIKENESSES: [fn(&Suite, &Suite) -> bool; 3] = [
    |old, new| old.runner == new.runner && old.folder.rsplit('/').next() == new.folder.rsplit('/').next(),
    |old, new| old.runner == new.runner,
    |old, new| old.folder == new.folder,
];

impl RunState {
    /// The project's suites, as they were last found.
    pub fn suites(&self) -> &[GuardedSuite] {
        self.checks.guard.suites()
    }

    /// What the guard becomes with the suites `found`, if that is news.
    pub(crate) fn guard_with(&self, found: &[Suite]) -> Option<Vec<GuardedSuite>> {
        let users = self.checks.iter().filter(|check| check.owner == CheckOwner::User);
        let guarded = |(id, suite): (CheckId, &Suite)| {
            let run_by = users.clone().find(|user| user.check.runs(suite)).map(|user| user.id.clone());
            GuardedSuite { id, suite: suite.clone(), run_by }
        };
        let suites = Vec::from_iter(self.ids_for(found).into_iter().zip(found).map(guarded));
        (self.settings.find_suites && self.checks.guard.found.as_deref() != Some(&suites[..])).then_some(suites)
    }

    /// A suite that has moved or changed its runner keeps its id, and with that its floor.
    fn ids_for(&self, found: &[Suite]) -> Vec<CheckId> {
        let known = &self.checks.guard.known;
        let same = |new: &Suite| {
            let present = self.suites().iter().map(|old| (&old.id, &old.suite));
            let gone = known.iter().filter(|(id, _)| self.checks.guard.suite(id).is_none());
            present.chain(gone).find(|(_, old)| old.folder == new.folder && old.runner == new.runner)
        };
        let mut ids = Vec::from_iter(found.iter().map(|new| same(new).map(|(id, _)| id.clone())));
        for is_like in LIKENESSES {
            for (index, new) in found.iter().enumerate() {
                let is_free = |old: &&GuardedSuite| !ids.iter().flatten().any(|id| *id == old.id);
                let like = self.suites().iter().filter(is_free).find(|old| is_like(&old.suite, new));
                ids[index] = ids[index].clone().or_else(|| like.map(|old| old.id.clone()));
            }
        }
        let only = (found.len() == 1 && known.is_empty()).then(|| GUARD.to_owned());
        let names = only.into_iter().chain((known.len() + 1..).map(|n| format!("{GUARD}-{n}"))).map(CheckId::new);
        let mut free = names.filter(|id| {
            !known.contains_key(id) && self.checks.get(id).is_none() && self.contract.find(id.as_str()).is_none()
        });
        ids.into_iter().filter_map(|id| id.or_else(|| free.next())).collect()
    }

    /// Whether the present step brought this suite into the guard.
    pub(super) fn is_new_suite(&self, check: &CheckState) -> bool {
        let guard = &self.checks.guard;
        let is_it = |old: &GuardedSuite| old.id == check.id && old.run_by.is_none();
        let was_absent = guard.baseline.as_ref().is_some_and(|before| !before.iter().any(is_it));
        was_absent && check.known_tests.is_none() && check.baseline.is_none() && guard.suite(&check.id).is_some()
    }

    /// Whether it is a green suite, all of whose tests another check of every round names too. No command tells that of a script.
    pub(super) fn is_tested_elsewhere(&self, suite: &CheckState) -> bool {
        let is_green = suite.owner == CheckOwner::Guard && suite.status() == Status::Pass && !suite.is_rebound;
        let Some(own) = suite.latest_tests().filter(|own| is_green && is_fully_named(own)) else { return false };
        let is_lasting = |check: &&CheckState| {
            let is_verified = |req: &Requirement| req.is_verified() && req.is_required();
            let is_held =
                check.owner == CheckOwner::User || self.contract.get(&(&check.id).into()).is_some_and(is_verified);
            is_held && check.key != suite.key && check.check.covers.is_empty()
        };
        let mut others = self.checks.iter().filter(is_lasting).filter_map(CheckState::latest_tests);
        // Two suites may name their tests alike.
        self.suites().len() == 1
            && others.any(|other| own.named.iter().all(|(name, end)| other.named.get(name) == Some(end)))
    }

    /// The stale suites that one of the checks that `may_lend` runs too, each with that check.
    fn overlaps(&self, may_lend: impl Fn(&CheckState) -> bool) -> Vec<(&CheckState, &CheckState)> {
        // A check that may rest, or need not hold at the end, would leave the suite with no reading of its own.
        let is_lasting = |check: &&CheckState| {
            check.check.covers.is_empty() && self.contract.get(&(&check.id).into()).is_some_and(|it| it.is_required())
        };
        // Such as a `make test` that runs it and something else. Two that run each other would both wait.
        let is_wider_suite = |check: &CheckState, own: &CheckState| {
            self.checks.guard.suite(&check.id).is_some_and(|wider| !own.check.runs(wider))
        };
        let stale = self.suites().iter().filter(|_| self.is_guarding()).filter_map(|found| {
            self.checks.get(&found.id).filter(|own| !self.checks.is_fresh(own)).map(|own| (own, &found.suite))
        });
        let overlap = |(own, suite): (_, &Suite)| {
            let mut others = self.checks.iter().filter(|check| may_lend(check));
            let lends =
                |other: &&CheckState| (is_lasting(other) || is_wider_suite(other, own)) && other.check.runs(suite);
            Some((own, others.find(lends)?))
        };
        // Identical checks share one run anyway.
        stale.filter_map(overlap).filter(|(own, other): &(&CheckState, _)| own.key != other.key).collect()
    }

    /// Whether a red `reading` of `lender` is what the suite's own run would show, and no regression.
    fn stands_for(&self, lender: &CheckState, reading: &Reading, own: &CheckState) -> bool {
        let Some(suite) = self.checks.guard.suite(&own.id) else { return false };
        lender.owner == CheckOwner::Requirement
            && lender.check.with_flags_of(suite).is_some()
            && reading.tests().is_some_and(|tests| tests.counts.failed > 0 && is_fully_named(tests))
            // Started in another way, it may have failed for want of its environment.
            && (reading.has_passes() || lender.check.starts_like(suite))
            && [&own.baseline, &own.latest].into_iter().flatten().all(|before| broken(before, reading).is_none())
    }

    /// The suites that waited for a check that then could not speak for them.
    pub(super) fn suites_left_unread(&self) -> Vec<CheckId> {
        self.due(self.overlaps(|check| self.checks.is_fresh(check)).into_iter().map(|(suite, _)| suite))
    }
}

impl Decision {
    pub(super) fn follow_suites(&mut self, found: &[Suite]) {
        let Some(suites) = self.state.guard_with(found) else { return };
        let before = self.state.checks.clone();
        self.emit(Event::SuitesFound { suites });
        // Nothing else could close the issue of a check that is no more.
        for gone in before.iter().filter(|check| check.owner == CheckOwner::Guard) {
            if let (None, Some(reading)) = (self.state.checks.get(&gone.id), gone.latest()) {
                self.turn_regression_issue(&gone.id, false, &reading.evidence);
            }
        }
    }

    /// The guard has followed the step already, so that the right command judges it. A refusal undoes both.
    pub(super) fn raise_changed_suites(&mut self) {
        for old in self.state.checks.guard.baseline.clone().as_deref().unwrap_or_default() {
            let now = self.state.checks.guard.suite(&old.id).map(|suite| &suite.check);
            if now != Some(&old.suite.check) {
                let detail = format!("- {}{}", old.suite.check, now.map_or(String::new(), |now| format!("\n+ {now}")));
                self.raise(FindingKind::SuiteChanged, old.id.to_string(), detail);
            }
        }
    }

    /// Gives a suite the result of another check that has just run it, and misses none of its tests.
    pub(super) fn borrow_for_suites(&mut self) {
        let state = self.state.clone();
        // A green lender comes first, since it can speak for any suite.
        let with = |status| state.overlaps(|check| state.checks.is_fresh(check) && check.status() == status);
        for (suite, lender) in [Status::Pass, Status::Fail].into_iter().flat_map(with) {
            let Some(reading) = lender.latest() else { continue };
            let is_red = reading.status == Status::Fail;
            let is_read = self.state.checks.get(&suite.id).is_some_and(|now| self.state.checks.is_fresh(now));
            if is_read || (is_red && !state.stands_for(lender, reading, suite)) {
                continue;
            }
            // Only the suite's own run can say which tests are now skipped or gone.
            let mut known = suite.known_tests.iter().chain(&suite.green_tests);
            if known.any(|before| !vanished(before, reading.tests()).is_empty()) {
                continue;
            }
            let (source, seen) = (Source::Check(lender.id.clone()), &reading.evidence);
            self.emit(Event::Checked {
                check: suite.id.clone(),
                status: reading.status,
                evidence: self.state.evidence(source, &seen.summary, seen.blob.clone()),
                excerpt: reading.excerpt.clone(),
                duration: reading.duration,
                // A green check may name and count them differently. The lender's own readings compare them.
                tests: reading
                    .tests()
                    .filter(|_| is_red)
                    .map(|now| TestChanges::between(suite.latest_tests(), now.clone())),
                warm: reading.warm,
            });
        }
    }

    /// Leaves out the suites that another check has run, or is about to.
    pub(super) fn without_overlaps(&mut self, mut ids: Vec<CheckId>) -> Vec<CheckId> {
        self.borrow_for_suites();
        let (state, listed) = (&self.state, BTreeSet::from_iter(ids.iter().cloned()));
        let waiting = state.overlaps(|check| listed.contains(&check.id));
        let is_read = |check: &CheckState| check.lender().is_some() && state.checks.is_fresh(check);
        ids.retain(|id| waiting.iter().all(|(suite, _)| suite.id != *id) && !state.checks.get(id).is_some_and(is_read));
        ids
    }
}
