//! The ratchet: what passed before a step must still pass after it.

use indexmap::IndexSet;

use super::Decision;
use super::comparing::{broken, broken_beside, vanished};
use crate::RequirementId;
use crate::check::{Status, has_word};
use crate::journal::Event;
use crate::ledger::{CheckOwner, CheckState, FindingKind, GUARD, Reading, RequirementStatus};
use crate::machine::{RunState, holds};
use crate::shell::is_in;
use crate::text::clip;

impl CheckState {
    /// Whether a reply means it by `name`.
    pub(super) fn answers_to(&self, name: &str) -> bool {
        self.id.as_str().eq_ignore_ascii_case(name)
            || (self.owner == CheckOwner::Guard && name.eq_ignore_ascii_case(GUARD))
    }

    /// A suite with no test is not broken. It gives way to the others, and the loss of its tests is a finding.
    fn is_empty_suite(&self) -> bool {
        self.owner == CheckOwner::Guard && self.latest().is_some_and(Reading::finds_no_test)
    }
}

impl RunState {
    /// The step's checks, the user's, the guard, and those of what was verified before.
    pub(crate) fn round_checks(&self) -> impl Iterator<Item = &CheckState> + Clone {
        self.of_the_round(self.checks.iter())
    }

    fn of_the_round<'a>(
        &'a self,
        checks: impl Iterator<Item = &'a CheckState> + Clone,
    ) -> impl Iterator<Item = &'a CheckState> + Clone {
        let guarding = self.is_guarding();
        checks.filter(move |check| match (check.owner, self.contract.get(&(&check.id).into())) {
            (CheckOwner::Requirement, Some(req)) => {
                self.is_step_check(check) || (req.is_required() && (req.is_verified() || req.awaits_its_check()))
            }
            (CheckOwner::Guard, _) => guarding,
            _ => true,
        })
    }

    /// A question needs no test run, unless answering it changed files.
    pub(crate) fn is_guarding(&self) -> bool {
        !self.contract.is_question() || self.rounds().any(|round| round.files_changed > 0)
    }

    pub(crate) fn is_step_check(&self, check: &CheckState) -> bool {
        let id = RequirementId::from(&check.id);
        self.round.as_ref().is_some_and(|round| round.step.requirements.contains(&id))
    }

    pub(super) fn may_break(&self, check: &CheckState) -> bool {
        self.round.as_ref().is_some_and(|round| round.step.may_break.iter().any(|name| check.answers_to(name.as_str())))
    }

    /// The tests that the step broke in this check, if it broke anything that it was not allowed to.
    pub(crate) fn regression(&self, check: &CheckState) -> Option<Vec<String>> {
        let (before, now) = (check.baseline.as_ref()?, check.latest.as_ref()?);
        broken(before, now)?;
        let tests = broken_beside(before, now, &Vec::from_iter(&self.wanted_additions(check)))?;
        let is_judged = self.round.as_ref().is_some_and(|round| round.worked) && !self.may_break(check);
        // A new check that was green by chance holds nothing that was ever verified.
        let holds_something = self.contract.get(&(&check.id).into()).is_none_or(|req| req.pass.is_some());
        (is_judged && holds_something && !check.is_empty_suite()).then_some(tests)
    }

    /// The checks whose output goes back to the executor.
    pub(crate) fn failing_checks(&self) -> impl Iterator<Item = &CheckState> + Clone {
        // No later step is left to turn a check of the user's green.
        let is_last = self.round.as_ref().is_some_and(|round| round.worked && self.is_finished_by(&round.step));
        self.of_the_round(self.checks.iter().filter(move |check| {
            let is_due = is_last && check.owner == CheckOwner::User;
            let is_unfinished = || (is_due || self.failing_additions(check).is_some()) && !self.may_break(check);
            (check.status() == Status::Fail && (self.is_step_check(check) || is_unfinished()))
                || self.regression(check).is_some()
        }))
    }
}

/// Whether the diff replaces the line that gives `test`, or a group around it, its name.
fn is_retitled(diff: &str, test: &str) -> bool {
    const OPENERS: &str = "async class context def describe fn func it specify test";
    let lines = Vec::from_iter(diff.lines().filter(|line| !line.starts_with("--- ")));
    let opener = |line: &str, sign| {
        let first = line.strip_prefix(sign)?.trim_start().split(|c: char| !c.is_alphabetic()).next()?;
        is_in(OPENERS, first).then(|| first.to_owned())
    };
    let names_it = |line: &str| match line.split(['\'', '"']).nth(1) {
        // RSpec joins a title such as `#add` to that of its group with no space.
        Some(title) => has_word(test, title) || title.starts_with(['.', '#']) && test.contains(&format!("{title} ")),
        None => line
            .split(['(', ':'])
            .next()
            .and_then(|head| head.rsplit(' ').next())
            .is_some_and(|name| has_word(test, name)),
    };
    lines.chunk_by(|a, b| a.starts_with(['-', '+']) && b.starts_with(['-', '+'])).any(|run| {
        let count = |kind: &str, sign| run.iter().filter(|line| opener(line, sign).as_deref() == Some(kind)).count();
        run.iter()
            .any(|line| opener(line, '-').is_some_and(|kind| count(&kind, '+') >= count(&kind, '-')) && names_it(line))
    })
}

impl Decision {
    pub(super) fn raise_vanished_tests(&mut self) {
        let mut findings: Vec<(String, String)> = Vec::new();
        for check in self.state.round_checks() {
            // A run that broke off tells nothing about the tests that it did not reach.
            let passed = check.latest_tests().map_or(0, |tests| tests.counts.passed);
            let broke_off = (check.status() == Status::Unknown && !check.latest().is_some_and(Reading::is_denied))
                || (check.status() == Status::Fail && (self.state.may_break(check) || check.latest_tests().is_none()))
                || (passed == 0 && self.state.regression(check).is_some());
            if (broke_off && !check.is_empty_suite()) || check.lender().is_some() {
                continue;
            }
            let last_green =
                check.green_tests.iter().filter(|_| check.status() == Status::Pass || check.is_empty_suite());
            let earlier = check.known_tests.iter().chain(last_green);
            let mut lines: IndexSet<_> = earlier.flat_map(|before| vanished(before, check.latest_tests())).collect();
            // As many tests ran, and the rules for edits have judged the lines that named these.
            let diff = self.state.pending.last().map_or("", |work| &work.diff);
            if lines.iter().all(|line| line.strip_prefix("gone: ").is_some_and(|test| is_retitled(diff, test))) {
                lines.clear();
            }
            let detail = clip(&Vec::from_iter(lines).join("\n"), 2_000).into_owned();
            if !detail.is_empty()
                && findings.iter().all(|(_, known)| *known != detail)
                && self.state.findings().all(|known| known.detail != detail)
            {
                findings.push((check.id.to_string(), detail));
            }
        }
        findings.into_iter().for_each(|(check, detail)| self.raise(FindingKind::TestsVanished, check, detail));
    }

    /// With no baseline, a red guard may or may not be the step's doing.
    pub(super) fn raise_unguarded_changes(&mut self) {
        let is_doubtful = |check: &&CheckState| {
            let is_unread = check.baseline.is_none() && !self.state.is_new_suite(check) && !check.is_empty_suite();
            check.owner == CheckOwner::Guard && is_unread && check.status() == Status::Fail
        };
        let guard = self.state.round_checks().find(is_doubtful).map(|check| check.id.to_string());
        guard.into_iter().for_each(|guard| self.raise(FindingKind::UnguardedChange, guard, String::new()));
    }

    /// Makes the ledger agree with the latest readings. A check alone can take a pass away, and give it back.
    pub(super) fn follow_checks(&mut self) {
        let checks = self.state.checks.clone();
        for check in checks.iter().filter(|check| checks.is_fresh(check)) {
            let Some(latest) = &check.latest else { continue };
            let requirement = self.state.contract.get(&(&check.id).into());
            let status = match (requirement, latest.status) {
                (Some(req), Status::Fail) if req.is_verified() && req.is_required() => {
                    Some(RequirementStatus::Regressed)
                }
                (Some(req), Status::Pass) if req.awaits_its_check() => Some(RequirementStatus::Verified),
                _ => None,
            };
            // An issue opens when something is worse than it was. A check that was always red opens none.
            let is_worse = match requirement {
                Some(_) => status == Some(RequirementStatus::Regressed),
                None if check.owner == CheckOwner::Guard => check.has_fallen(),
                None => [&check.origin, &check.baseline].into_iter().flatten().any(|old| broken(old, latest).is_some()),
            };
            if let Some(status) = status {
                let evidence = Some(latest.evidence.clone());
                self.emit(Event::StatusChanged { requirement: (&check.id).into(), status, evidence });
            }
            let is_mended = latest.status == Status::Pass || (check.owner == CheckOwner::Guard && holds(check));
            if is_worse || is_mended || self.state.has_recovered(check) {
                self.turn_regression_issue(&check.id, is_worse, &latest.evidence);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::is_retitled;

    #[test]
    fn a_test_is_retitled_only_if_as_many_openers_come_as_go() {
        let among_others = "-  it('adds', () => {\n-    // Old\n+  it('sums', () => {\n+    // New\n";
        assert!(is_retitled(among_others, "calc adds") && !is_retitled(among_others, "calc divides"));
        assert!(is_retitled("-describe '.add' do\n+describe '#add' do\n", "Calc.add works"));
        assert!(!is_retitled("-it 'adds' do\n-end\n-it 'divides' do\n+it 'sums' do\n", "Calc adds"));
    }
}
