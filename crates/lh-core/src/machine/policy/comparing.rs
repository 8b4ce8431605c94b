//! Comparing two readings of one check, test by test where the runner allows it.

use std::collections::BTreeMap;

use crate::check::{Status, TestRun, TestStatus, without_place};
use crate::ledger::Reading;

/// Whether `now` is worse than `before`, with the tests that broke if any can be named.
pub(crate) fn broken(before: &Reading, now: &Reading) -> Option<Vec<String>> {
    if now.status == Status::Unknown {
        return None;
    }
    let passed = |reading: &Reading| reading.tests.as_ref().map_or(0, |tests| tests.counts.passed);
    let (mut tests, mut counts_fell) = (Vec::new(), false);
    if let (Some(old), Some(new)) = (&before.tests, &now.tests) {
        let old = &*old.numbered_as(new);
        // A quiet runner names only failures. A new name is then an old pass, if fewer of the old
        // passes are left. Tests that were mended meanwhile must not make up for it.
        let mended = named(old, TestStatus::Failed).filter(|name| !new.named.contains_key(*name));
        let mended = if is_fully_named(new) { 0 } else { mended.count() as u32 };
        let may_have_passed = !is_fully_named(old) && new.counts.passed.saturating_sub(mended) < old.counts.passed;
        let has_unnamed_failures = named(new, TestStatus::Failed).count() < new.counts.failed as usize;
        counts_fell =
            has_unnamed_failures && new.counts.passed < old.counts.passed && new.counts.failed > old.counts.failed;
        let had_passed = |name: &String| old.named.get(name).map_or(may_have_passed, |&s| s == TestStatus::Passed);
        tests.extend(named(new, TestStatus::Failed).filter(|name| had_passed(name)).cloned());
        tests.extend(no_longer_loading(old, new).into_iter().cloned());
    }
    let is_red = now.status == Status::Fail;
    let turned_red = is_red && before.status == Status::Pass;
    let stopped_building = is_red && passed(before) > 0 && passed(now) == 0;
    (!tests.is_empty() || counts_fell || turned_red || stopped_building).then_some(tests)
}

/// Passes that are gone because their file no longer loads, which a runner reports as one failure
/// under a new name. Tests that were renamed or removed leave no such failure.
fn no_longer_loading<'a>(old: &'a TestRun, new: &'a TestRun) -> Vec<&'a String> {
    let only_in = |tests: &'a TestRun, other: &TestRun, status| -> Vec<&'a String> {
        named(tests, status).filter(|name| !other.named.contains_key(*name)).collect()
    };
    let new_failures = only_in(new, old, TestStatus::Failed);
    if new_failures.is_empty() || !is_fully_named(new) {
        return Vec::new();
    }
    let mut gone = only_in(old, new, TestStatus::Passed);
    let traded_passes_for_failures = gone.len() > only_in(new, old, TestStatus::Passed).len()
        && new_failures.len() > only_in(old, new, TestStatus::Failed).len();
    gone.retain(|test| traded_passes_for_failures || new_failures.iter().any(|file| is_inside(test, file)));
    gone
}

fn is_inside(test: &str, file: &str) -> bool {
    test.strip_prefix(file).is_some_and(|rest| rest.starts_with([':', ' ']))
}

/// Like [`broken`], where tests that are `meant` to fail do not count as turning the check red.
pub(super) fn broken_beside(before: &Reading, now: &Reading, meant: &[&String]) -> Option<Vec<String>> {
    let passed = |reading: &Reading| reading.tests().map_or(0, |tests| tests.counts.passed);
    let fails_as_meant = |tests: &TestRun| {
        let mut failed = named(tests, TestStatus::Failed).peekable();
        failed.peek().is_some() && failed.all(|name| meant.contains(&name)) && (passed(now) > 0 || passed(before) == 0)
    };
    broken(before, now).filter(|tests| !tests.is_empty() || !now.tests().is_some_and(fails_as_meant))
}

/// Tests that failed before and pass now.
pub(super) fn mended(before: &TestRun, now: &TestRun) -> Vec<String> {
    let unnamed_pass = !is_fully_named(now) && now.counts.passed > before.counts.passed;
    let passes = |name: &&String| now.named.get(*name).map_or(unnamed_pass, |&status| status == TestStatus::Passed);
    named(&before.numbered_as(now), TestStatus::Failed).filter(passes).cloned().collect()
}

/// One line for each test that ran before and is now skipped or gone, or for the count if unnamed.
pub(super) fn vanished(before: &TestRun, now: Option<&TestRun>) -> Vec<String> {
    let none = TestRun::default();
    let now = now.unwrap_or(&none);
    let before = &*before.numbered_as(now);
    let ran = before.named.iter().filter(|(_, status)| **status != TestStatus::Skipped);
    let mut arrivals = BTreeMap::<_, Vec<_>>::new();
    for (name, status) in now.named.iter().filter(|(name, _)| !before.named.contains_key(*name)) {
        arrivals.entry(without_place(name)).or_default().push(*status);
    }
    let mut has_moved = |name: &str, was: TestStatus| {
        let Some(ends) = arrivals.get_mut(without_place(name)) else { return false };
        let at = [was, TestStatus::Passed].iter().find_map(|wanted| ends.iter().position(|end| end == wanted));
        at.map(|at| ends.swap_remove(at)).is_some()
    };
    // A file that did not load stood in for its tests.
    let now_loads = |file: &str, was| {
        let is_of_unittest =
            file.starts_with("unittest.loader._FailedTest.") && now.counts.ran() >= before.counts.ran();
        was == TestStatus::Failed && (is_of_unittest || now.named.keys().any(|test| is_inside(test, file)))
    };
    let mut lines: Vec<_> = ran
        .filter_map(|(name, &was)| match now.named.get(name) {
            Some(TestStatus::Skipped) => Some(format!("skipped: {name}")),
            None if !is_fully_named(now) || now_loads(name, was) => None,
            None => (!has_moved(name, was)).then(|| format!("gone: {name}")),
            _ => None,
        })
        .collect();
    let (old, new) = (before.counts, now.counts);
    let is_named = is_fully_named(before) && is_fully_named(now);
    if new.ran() < old.ran() || (!is_named && new.skipped > old.skipped) {
        let counts = format!("ran: {} → {}, skipped: {} → {}", old.ran(), new.ran(), old.skipped, new.skipped);
        lines.insert(0, counts);
    }
    lines
}

pub(super) fn named(tests: &TestRun, wanted: TestStatus) -> impl Iterator<Item = &String> {
    tests.named.iter().filter(move |(_, status)| **status == wanted).map(|(name, _)| name)
}

pub(super) fn is_fully_named(tests: &TestRun) -> bool {
    tests.named.len() as u64 >= u64::from(tests.counts.ran()) + u64::from(tests.counts.skipped)
}
