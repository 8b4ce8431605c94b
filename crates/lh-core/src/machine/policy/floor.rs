//! A suite's floor only rises: what has passed must pass at the end, and so must a test that the run added.

use super::Decision;
use super::comparing::{broken_beside, is_fully_named, named};
use crate::check::{Status, TestRun, TestStatus, has_word, own_name};
use crate::ledger::{CheckOwner, CheckState, Reading};
use crate::machine::{Memo, RunState};
use crate::settings::{PlanItem, asks_for_more, asks_only_for_a_failing_test};

impl CheckState {
    /// Whether the suite's reading `now` lets the run complete. The loss of all its tests is a finding instead.
    pub(crate) fn meets_floor(&self, now: &Reading) -> bool {
        now.finds_no_test()
            || (self.floor_readings().all(|old| self.is_as_good(now, old)) && self.unmet_additions(now).is_none())
    }

    /// Whether something that has passed now fails.
    pub(super) fn has_fallen(&self) -> bool {
        let now = self.latest().filter(|now| !now.finds_no_test());
        now.is_some_and(|now| self.floor_readings().any(|old| broken_beside(old, now, &self.wanted_tests()).is_some()))
    }

    fn is_as_good(&self, now: &Reading, old: &Reading) -> bool {
        // A test that the sandbox stops has not passed, but one that it always stopped is no loss.
        let now = if now.is_denied() { &Reading { status: Status::Fail, ..now.clone() } } else { now };
        !old.has_passes() || (now.status != Status::Unknown && broken_beside(old, now, &self.wanted_tests()).is_none())
    }

    fn wanted_tests(&self) -> Vec<&String> {
        self.floor.wanted.iter().flat_map(|(_, names)| names.iter()).collect()
    }

    /// The tests that fail now, and that the user asked for as such.
    pub(crate) fn wanted_failures(&self) -> Vec<&String> {
        let fails =
            |name: &&String| self.latest_tests().and_then(|it| it.named.get(*name)) == Some(&TestStatus::Failed);
        let is_due = |name: &&String| self.added_tests().any(|added| added == *name);
        self.wanted_tests().into_iter().filter(|name| fails(name) && !is_due(name)).collect()
    }

    fn floor_readings(&self) -> impl Iterator<Item = &Reading> {
        self.origin.as_deref().into_iter().chain(self.floor.readings.iter().map(|(_, reading)| &**reading))
    }

    /// The tests that earlier steps added and that do not pass in `now`. With no names, the whole suite is meant.
    fn unmet_additions(&self, now: &Reading) -> Option<Vec<String>> {
        if now.status == Status::Pass || now.finds_no_test() || self.floor.added.is_empty() {
            return None;
        }
        let fails =
            |name: &&String| now.tests().is_none_or(|tests| tests.named.get(*name) == Some(&TestStatus::Failed));
        let names = Vec::from_iter(self.added_tests().filter(fails).cloned());
        (!names.is_empty() || self.floor.added.iter().any(|(_, names)| names.is_empty())).then_some(names)
    }

    fn added_tests(&self) -> impl Iterator<Item = &String> {
        self.floor.added.iter().flat_map(|(_, names)| names.iter())
    }
}

impl RunState {
    /// The tests of this suite that the run added and that do not pass. With no names, the whole suite is meant.
    pub(crate) fn unmet_additions(&self, check: &CheckState) -> Option<Vec<String>> {
        self.failing_additions(check).or_else(|| check.unmet_additions(check.latest()?))
    }

    /// The same, of those that the present step added.
    pub(super) fn failing_additions(&self, check: &CheckState) -> Option<Vec<String>> {
        self.new_failures(check).filter(|names| names.is_empty() || !self.wants_failing_tests())
    }

    /// The failing tests that the present step added because the user asked for just that.
    pub(super) fn wanted_additions(&self, check: &CheckState) -> Vec<String> {
        self.wants_failing_tests().then(|| self.new_failures(check)).flatten().unwrap_or_default()
    }

    /// Whether the user's last word on the present step is to write a test that fails, and to leave it so.
    fn wants_failing_tests(&self) -> bool {
        let Some(round) = &self.round else { return false };
        let plan = &self.settings.plan;
        let at_first = match plan.last() {
            Some(last) => {
                round.step.requirements.contains(&PlanItem::id(plan.len() - 1))
                    && asks_only_for_a_failing_test(&last.text)
            }
            None => asks_only_for_a_failing_test(&self.goal),
        };
        self.messages()
            .fold(at_first, |wants, text| asks_only_for_a_failing_test(text) || (wants && !asks_for_more(text)))
    }

    fn messages(&self) -> impl Iterator<Item = &str> {
        self.amendments.iter().map(|amendment| &*amendment.text)
    }

    fn new_failures(&self, check: &CheckState) -> Option<Vec<String>> {
        let is_judged = check.owner == CheckOwner::Guard && self.round.as_ref().is_some_and(|round| round.worked);
        let now = check.latest().filter(|now| is_judged && now.status != Status::Pass && !now.finds_no_test())?;
        let tests = now.tests();
        let mut names = Vec::from_iter(tests.into_iter().flat_map(|tests| named(tests, TestStatus::Failed)));
        if self.is_new_suite(check) {
            if names.is_empty() {
                // A project's scaffold may name a runner before it has a test, and some runners then fail.
                let is_empty = tests.is_some_and(|tests| tests.counts.ran() == 0) && now.evidence.summary == "exit 1";
                return (!is_empty && self.checks.guard.suite(&check.id)?.missing_tool.is_none()).then(Vec::new);
            }
            // Tests that have moved here from another suite may go on failing.
            let others = self.checks.iter().filter(|other| other.owner == CheckOwner::Guard);
            for other in others.filter(|other| other.floor.added.is_empty()) {
                let before = other.known_tests.as_deref();
                names.retain(|name| before.and_then(|tests| tests.named.get(*name)) != Some(&TestStatus::Failed));
            }
        } else {
            check.baseline.as_ref()?;
            self.keep_additions(check, tests?, &mut names);
        }
        (!names.is_empty()).then(|| names.into_iter().cloned().collect())
    }

    /// A failure under a new name is not always a new test. It may be renamed, or an earlier failure may have
    /// kept it from running. Where that can be, the step's diff must show it.
    fn keep_additions(&self, check: &CheckState, now: &TestRun, names: &mut Vec<&String>) {
        let diff = self.pending.last().map_or("", |work| &work.diff);
        let Some(before) = check.known_tests.as_deref() else { return names.retain(|name| writes(diff, name)) };
        let before = &*before.numbered_as(now);
        names.retain(|name| !before.named.contains_key(*name));
        let is_over = |name: &&String| now.named.get(*name) != Some(&TestStatus::Failed);
        let over = Vec::from_iter(named(before, TestStatus::Failed).filter(is_over));
        if over.iter().all(|name| check.added_tests().any(|added| added == *name)) {
            return;
        }
        // A row of a table has no name that a diff could show. If others of its test passed, nothing hid it.
        let is_new_row = |name: &&String| {
            let is_kin = |other: &&String| without_row(other) == without_row(name);
            let gone = named(before, TestStatus::Failed).filter(is_kin).filter(|old| !now.named.contains_key(*old));
            named(before, TestStatus::Passed).any(|old| is_kin(&old))
                && names.iter().copied().filter(is_kin).count() > gone.count()
        };
        let rows = Vec::from_iter(names.iter().copied().filter(is_new_row));
        let renamed = over.iter().filter(|name| is_fully_named(now) && !now.named.contains_key(**name));
        let renamed = renamed.filter(|name| lines(diff, '-').any(|line| has_word(line, own_name(name)))).count();
        names.retain(|name| writes(diff, name) && !rows.contains(name));
        names.drain(..renamed.min(names.len()));
        names.extend(rows);
    }
}

/// A test's full name, without what tells the rows of its table apart: `[1-2]`, `(a: 1)`, `#2` or Go's `/case`.
fn without_row(test: &str) -> &str {
    let name = test.split('[').next().unwrap_or(test);
    let own = name.rfind("::").or_else(|| name.rfind(" > ")).unwrap_or(0);
    let marks: &[char] = if name[own..].starts_with("::") { &['/', '(', '#'] } else { &['#'] };
    let end = name[own..].find(marks).map_or(name.len(), |at| own + at);
    name[..end].trim_end()
}

/// Whether the diff adds the test, or the file that failed to load under this name.
fn writes(diff: &str, test: &str) -> bool {
    let is_in = |sign| lines(diff, sign).any(|line| has_word(line, own_name(test)));
    // Where the diff of the test's file is cut, the test may be in the gap.
    let cut = diff.split("\n--- ").skip(1).filter(|part| part.contains("\n[… "));
    let mut stems = cut.filter_map(|part| part.lines().next()?.rsplit('/').next()?.split('.').next());
    let is_added = is_in('+') || stems.any(|stem| has_word(test, stem));
    (is_added && !is_in('-')) || lines(diff, 'A').any(|path| path.ends_with(test))
}

fn lines(diff: &str, sign: char) -> impl Iterator<Item = &str> {
    diff.lines().filter(|line| !line.starts_with("--- ")).filter_map(move |line| line.strip_prefix(sign))
}

impl Decision {
    /// Makes the present readings part of the floor.
    pub(super) fn raise_floors(&mut self) {
        // What passes only beside a stray process has not passed. The next baseline reads it without.
        if self.state.strays().next().is_some() {
            return;
        }
        let checks = self.state.checks.clone();
        for check in checks.iter().filter(|check| check.owner == CheckOwner::Guard && checks.is_fresh(check)) {
            let Some(now) = check.latest().filter(|now| now.has_passes()) else { continue };
            let floor = check.floor.readings.iter().map(|(_, reading)| reading);
            if check.floor_readings().all(|old| old.status != now.status || old.tests != now.tests) {
                let kept = floor.filter(|old| !check.is_as_good(now, old)).map(|old| old.evidence.id).collect();
                self.emit(Memo::FloorRaised { check: check.id.clone(), kept });
            }
        }
    }

    pub(super) fn note_failing_additions(&mut self) {
        let state = &self.state;
        let is_now_due = state.messages().any(asks_for_more) && !state.wants_failing_tests();
        let mut memos = Vec::new();
        for check in state.round_checks() {
            let some = |tests: Vec<String>| Some(tests).filter(|tests| !tests.is_empty());
            let due = some(check.wanted_failures().into_iter().filter(|_| is_now_due).cloned().collect());
            let added = state.failing_additions(check).into_iter().chain(due);
            memos.extend(added.map(|tests| Memo::TestsAdded { check: check.id.clone(), tests }));
            memos.extend(
                some(state.wanted_additions(check)).map(|tests| Memo::TestsWanted { check: check.id.clone(), tests }),
            );
        }
        memos.into_iter().for_each(|memo| self.emit(memo));
    }
}
