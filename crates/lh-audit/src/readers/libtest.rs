//! `cargo test`: one run for each test binary and for each crate's doctests.

use lh_core::check::{TestCounts, TestStatus};

use super::{Names, Runner, Tally, counts};

#[derive(Debug, Default)]
pub(super) struct Libtest {
    /// The binary that cargo announced last. With `-q` it announces none.
    binary: Option<String>,
    /// Cargo does not say which package a binary is from, so namesakes are told apart by order.
    binaries: Names,
    run: Option<Run>,
}

#[derive(Debug, Default)]
struct Run {
    expected: u32,
    names: Names,
    /// A test whose line was interrupted by its own output, or by a crash.
    unsettled: Option<String>,
    section: Section,
    /// The latest list under `failures:`. The last one is the runner's own.
    failures: Names,
}

#[derive(Debug, Default, PartialEq)]
enum Section {
    #[default]
    Results,
    CapturedOutput,
    FailureList,
}

impl Runner for Libtest {
    fn read(&mut self, line: &str, tally: &mut Tally) {
        if let Some(run) = &mut self.run {
            if let Some(counts) = run.summary(line) {
                return self.end_run(Some(counts), tally);
            }
            let has_crashed = run.section == Section::Results
                && (binary(line).is_some() || line.starts_with("  process didn't exit successfully"));
            if !has_crashed {
                return run.read(line);
            }
            self.end_run(None, tally);
        }
        if let Some(name) = binary(line) {
            let numbered = (2..100).map(|n| format!("{name} #{n}"));
            let mut labels = std::iter::once(name.clone()).chain(numbered);
            let label = labels.find(|label| self.binaries.get(label).is_none()).unwrap_or(name);
            self.binaries.report(label.clone(), TestStatus::Passed);
            self.binary = Some(label);
        } else if let Some(expected) = announced(line) {
            self.run = Some(Run { expected, ..Run::default() });
        }
    }

    fn running(&mut self) -> Option<&mut Names> {
        Some(&mut self.run.as_mut()?.names)
    }

    fn finish(&mut self, tally: &mut Tally) {
        self.end_run(None, tally);
    }
}

impl Libtest {
    fn end_run(&mut self, summary: Option<TestCounts>, tally: &mut Tally) {
        let Some(mut run) = self.run.take() else { return };
        if let Some(name) = run.unsettled {
            run.names.report(name, if summary.is_some() { TestStatus::Passed } else { TestStatus::Failed });
        }
        for (name, status) in run.failures.take() {
            run.names.report(name, status);
        }
        if summary.is_none() && run.names.is_empty() {
            return;
        }
        let counts = summary.unwrap_or_else(|| run.names.counts());
        // Doctests of one item are numbered in the order of their lines.
        let mut tests: Vec<_> = run.names.take().map(|(name, status)| (without_line(name), status)).collect();
        tests.sort_by(|a, b| a.0.cmp(&b.0));
        let prefix = self.binary.as_ref().map(|binary| format!("{binary}: ")).unwrap_or_default();
        tally.add_run(tests.into_iter().map(|((name, _), status)| (format!("{prefix}{name}"), status)), counts);
    }
}

impl Run {
    /// The counts, if this is the run's own summary: one that agrees with what came before.
    fn summary(&self, line: &str) -> Option<TestCounts> {
        let (_, figures) = line.strip_prefix("test result: ")?.split_once(". ")?;
        let counts = counts(figures, &["passed", "measured"], &["failed"], &["ignored"]);
        let is_whole = counts.ran().saturating_add(counts.skipped) == self.expected;
        let has_its_failures = match counts.failed {
            0 => self.names.counts().failed == 0,
            _ => self.section == Section::FailureList,
        };
        (is_whole && has_its_failures).then_some(counts)
    }

    fn read(&mut self, line: &str) {
        match (line, &self.section) {
            ("failures:", _) => {
                self.section = Section::FailureList;
                self.failures = Names::default();
            }
            ("successes:", _) => self.section = Section::CapturedOutput,
            (_, Section::Results) => self.read_result(line),
            ("", _) | (_, Section::CapturedOutput) => {}
            (_, Section::FailureList) => match line.strip_prefix("    ") {
                Some(name) => self.failures.report(name, TestStatus::Failed),
                None => {
                    self.section = Section::CapturedOutput;
                    self.failures = Names::default();
                }
            },
        }
    }

    fn read_result(&mut self, line: &str) {
        if let Some(name) = line.strip_suffix(" --- FAILED") {
            return self.names.report(without_mode(name), TestStatus::Failed);
        }
        if let Some(name) = self.unsettled.take_if(|_| line == "FAILED") {
            return self.names.report(name, TestStatus::Failed);
        }
        let Some((name, result)) = line.strip_prefix("test ").and_then(|rest| rest.split_once(" ...")) else {
            return;
        };
        // If the earlier test failed after all, the list of failures will say so.
        if let Some(earlier) = self.unsettled.take() {
            self.names.report(earlier, TestStatus::Passed);
        }
        let name = without_mode(name.trim_end());
        match result.split([' ', ',']).nth(1) {
            Some("ok") => self.names.report(name, TestStatus::Passed),
            Some("FAILED") => self.names.report(name, TestStatus::Failed),
            Some("ignored") => self.names.report(name, TestStatus::Skipped),
            _ => self.unsettled = Some(name.to_owned()),
        }
    }
}

/// The number in `running 3 tests`.
fn announced(line: &str) -> Option<u32> {
    let (number, noun) = line.strip_prefix("running ")?.split_once(' ')?;
    number.parse().ok().filter(|_| matches!(noun, "test" | "tests"))
}

/// The binary that a status line of cargo announces, without its folder and build hash.
fn binary(line: &str) -> Option<String> {
    if let Some(name) = line.strip_prefix("   Doc-tests ") {
        return Some(format!("{name} (doc)"));
    }
    let target = line.strip_prefix("     Running ")?.trim_matches('`');
    let (source, file) = target.strip_suffix(')').and_then(|rest| rest.split_once(" (")).unwrap_or(("", target));
    let (name, hash) = file.rsplit(['/', '\\']).next()?.rsplit_once('-')?;
    hash.get(..16).filter(|hash| hash.chars().all(|c| c.is_ascii_hexdigit()))?;
    let source = source.trim_start_matches("unittests ").replace('\\', "/");
    Some(if source.is_empty() { name.to_owned() } else { format!("{name} ({source})") })
}

fn without_mode(name: &str) -> &str {
    let modes = [" - should panic", " - compile fail", " - compile"];
    modes.iter().find_map(|mode| name.strip_suffix(mode)).unwrap_or(name)
}

/// Splits the line number off the name of a doctest.
fn without_line(name: String) -> (String, u32) {
    let split = name.strip_suffix(')').and_then(|rest| rest.rsplit_once(" (line "));
    match split.and_then(|(item, line)| Some((item, line.parse().ok()?))) {
        Some((item, line)) => (item.trim_end_matches(" -").to_owned(), line),
        None => (name, 0),
    }
}
