//! `go test`, plain and with `-v`.

use lh_core::check::{TestCounts, TestStatus};

use super::{Names, Runner, Tally, before_duration, indented, is_duration};

/// The tests of one package, whose name comes after them.
#[derive(Debug, Default)]
pub(super) struct Go {
    /// The tests that `-v` has announced.
    started: Names,
    results: Names,
}

impl Runner for Go {
    fn read(&mut self, line: &str, tally: &mut Tally) {
        if let Some(name) = line.strip_prefix("=== RUN   ") {
            self.started.report(name, TestStatus::Failed);
        } else if let Some((name, status)) = result(line) {
            if self.started.is_empty() || self.started.get(name).is_some() {
                self.results.report(name, status);
            }
        } else if let Some((verdict @ ("ok  " | "FAIL" | "?   "), rest)) = line.split_once('\t') {
            let (package, note) = rest.split_once(['\t', ' ']).unwrap_or((rest, ""));
            let first = note.split(['\t', ' ']).next().unwrap_or_default();
            if is_duration(first) || first == "(cached)" || note.starts_with('[') {
                self.end_package(package, verdict == "FAIL", note, tally);
            }
        }
    }

    fn running(&mut self) -> Option<&mut Names> {
        (!self.started.is_empty() || !self.results.is_empty()).then_some(&mut self.results)
    }

    fn finish(&mut self, tally: &mut Tally) {
        self.fail_unfinished();
        tally.add_unfinished(&mut self.results);
    }
}

impl Go {
    fn end_package(&mut self, package: &str, has_failed: bool, note: &str, tally: &mut Tally) {
        let is_verbose = !self.started.is_empty();
        if has_failed {
            self.fail_unfinished();
        }
        let counts = self.results.counts();
        let tests = self.results.take().map(|(name, status)| (format!("{package}::{name}"), status));
        *self = Self::default();
        if note.ends_with(" failed]") {
            return tally.add_test(package.to_owned(), TestStatus::Failed);
        }
        tally.add_run(tests, counts);
        // Without -v no passing test is named or counted, so the package stands for its tests.
        let has_tests = !note.contains("[no test");
        if has_failed && !is_verbose && counts.failed > 0 {
            tally.add_run([(package.to_owned(), TestStatus::Failed)], TestCounts::default());
        } else if has_failed && counts.failed == 0 {
            tally.add_test(package.to_owned(), TestStatus::Failed);
        } else if has_tests && !is_verbose {
            tally.add_test(package.to_owned(), TestStatus::Passed);
        }
    }

    /// A test that started and has no result was cut short by a panic or a timeout.
    fn fail_unfinished(&mut self) {
        for (name, status) in self.started.take() {
            if self.results.get(&name).is_none() {
                self.results.report(name, status);
            }
        }
    }
}

/// Reads `--- PASS: TestA/case (0.00s)`. Only subtests are indented, and logs are indented further.
fn result(line: &str) -> Option<(&str, TestStatus)> {
    let (indent, text) = indented(line);
    let (word, rest) = text.strip_prefix("--- ")?.split_once(": ")?;
    let name = before_duration(rest)?;
    let status = match word {
        "PASS" => TestStatus::Passed,
        "FAIL" => TestStatus::Failed,
        "SKIP" => TestStatus::Skipped,
        _ => return None,
    };
    (indent <= 4 * name.matches('/').count()).then_some((name, status))
}
