//! Names and counts of tests, in bounded memory.

use std::collections::BTreeMap;

use lh_core::check::{TestCounts, TestRun, TestStatus};

/// Room for about 200,000 names. Tests beyond that are counted only.
const NAME_BYTES: usize = 32 << 20;
const BYTES_PER_ENTRY: usize = 80;

/// The tests that one run has named so far.
#[derive(Debug, Default)]
pub(crate) struct Names {
    statuses: BTreeMap<String, TestStatus>,
    repeats: BTreeMap<String, u32>,
    bytes: usize,
}

impl Names {
    /// Records a result. Of two for one name the worse holds, so no later line can undo a failure.
    pub(crate) fn report(&mut self, name: impl Into<String>, status: TestStatus) {
        let name = name.into();
        match self.get(&name) {
            Some(TestStatus::Failed) => {}
            Some(TestStatus::Skipped) if status == TestStatus::Passed => {}
            _ => self.replace(name, status),
        }
    }

    /// Records a test that may have the name of an earlier one. The second is `name #2`.
    pub(crate) fn add(&mut self, name: impl Into<String>, status: TestStatus) {
        let mut name = name.into();
        if self.statuses.contains_key(&name) {
            let repeats = self.repeats.entry(name.clone()).or_insert(1);
            *repeats = repeats.saturating_add(1);
            name = format!("{name} #{repeats}");
        }
        self.report(name, status);
    }

    /// Records a result in place of any earlier one, as for a retry.
    pub(crate) fn replace(&mut self, name: String, status: TestStatus) {
        if let Some(known) = self.statuses.get_mut(&name) {
            *known = status;
        } else if self.bytes < NAME_BYTES {
            self.bytes += name.len() + BYTES_PER_ENTRY;
            self.statuses.insert(name, status);
        }
    }

    pub(crate) fn get(&self, name: &str) -> Option<TestStatus> {
        self.statuses.get(name).copied()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.statuses.is_empty()
    }

    pub(crate) fn counts(&self) -> TestCounts {
        let mut counts = TestCounts::default();
        self.statuses.values().for_each(|&status| count(&mut counts, status));
        counts
    }

    /// Empties the list, and gives its tests in the order of their names.
    pub(crate) fn take(&mut self) -> impl Iterator<Item = (String, TestStatus)> + use<> {
        std::mem::take(self).statuses.into_iter()
    }
}

/// Adds one test to `counts`.
pub(crate) fn count(counts: &mut TestCounts, status: TestStatus) {
    let figure = match status {
        TestStatus::Passed => &mut counts.passed,
        TestStatus::Failed => &mut counts.failed,
        TestStatus::Skipped => &mut counts.skipped,
    };
    *figure = figure.saturating_add(1);
}

/// All the runs of one command.
#[derive(Debug, Default)]
pub(crate) struct Tally {
    names: Names,
    counts: TestCounts,
    has_run: bool,
    ends_green: bool,
}

impl Tally {
    /// Adds a run, which may have had no tests.
    pub(crate) fn add_run(&mut self, tests: impl IntoIterator<Item = (String, TestStatus)>, counts: TestCounts) {
        self.has_run = true;
        self.ends_green = counts.failed == 0;
        self.counts.passed = self.counts.passed.saturating_add(counts.passed);
        self.counts.failed = self.counts.failed.saturating_add(counts.failed);
        self.counts.skipped = self.counts.skipped.saturating_add(counts.skipped);
        for (name, status) in tests {
            self.names.add(name, status);
        }
    }

    /// Adds a run, and the files that it could not load. Those alone do not make it a test run.
    pub(crate) fn add_files(&mut self, names: &mut Names, counts: TestCounts, broken: &mut Names) {
        if counts != TestCounts::default() || broken.is_empty() {
            self.add_run(names.take(), counts);
        }
        broken.take().for_each(|(file, status)| self.add_test(file, status));
    }

    /// Adds a run that ended before its summary, if it named any test.
    pub(crate) fn add_unfinished(&mut self, names: &mut Names) {
        if !names.is_empty() {
            let counts = names.counts();
            self.add_run(names.take(), counts);
        }
    }

    /// Adds one test. On its own, that does not show the output to be a test run.
    pub(crate) fn add_test(&mut self, name: String, status: TestStatus) {
        count(&mut self.counts, status);
        self.names.add(name, status);
    }

    /// Adds all that `other` holds.
    pub(crate) fn merge(&mut self, mut other: Self) {
        if other.has_run {
            self.add_run(other.names.take(), other.counts);
        }
    }

    pub(crate) fn has_run(&self) -> bool {
        self.has_run
    }

    pub(crate) fn has_failures(&self) -> bool {
        self.counts.failed > 0
    }

    /// Whether there was a run, and no test failed in the last.
    pub(crate) fn ends_green(&self) -> bool {
        self.ends_green
    }

    pub(crate) fn forget_failures(&mut self) {
        self.names.statuses.retain(|_, status| *status != TestStatus::Failed);
        self.counts.failed = 0;
    }

    /// Takes a failed test and its later namesakes for tries of one test, if the last of them passed.
    pub(crate) fn settle_retries(&mut self) {
        for (name, tries) in std::mem::take(&mut self.names.repeats) {
            let last = self.names.get(&format!("{name} #{tries}"));
            if self.names.get(&name) == Some(TestStatus::Failed) && last == Some(TestStatus::Passed) {
                (2..=tries).for_each(|number| _ = self.names.statuses.remove(&format!("{name} #{number}")));
                self.names.replace(name, TestStatus::Passed);
                self.counts = self.names.counts();
            }
        }
    }

    pub(crate) fn into_run(self) -> Option<TestRun> {
        let mut run = TestRun::default();
        run.named = self.names.statuses;
        run.counts = self.counts;
        self.has_run.then_some(run)
    }
}
