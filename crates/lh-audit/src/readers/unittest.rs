//! Python's `unittest`, plain and with `-v`.

use lh_core::check::{TestCounts, TestStatus};

use super::{Names, Runner, Tally};

const RULE_WIDTH: usize = 70;

#[derive(Debug, Default)]
pub(super) struct Unittest {
    names: Names,
    /// A test whose result is on a later line.
    unsettled: Option<String>,
    /// Whether the tracebacks have begun, which may hold any text.
    in_details: bool,
    /// The character of the previous line, if that was a rule.
    after_rule: Option<char>,
    /// Classes and modules that could not be set up. They are not among the tests that ran.
    broken_fixtures: u32,
    ran: Option<u32>,
}

impl Runner for Unittest {
    fn read(&mut self, line: &str, tally: &mut Tally) {
        let rule = ['=', '-'].into_iter().find(|&c| line.len() == RULE_WIDTH && line.chars().all(|other| other == c));
        let after_rule = std::mem::replace(&mut self.after_rule, rule);
        if let Some(ran) = self.ran.take_if(|_| !line.is_empty()) {
            self.read_verdict(line, ran, tally);
        } else if after_rule == Some('-') && line.starts_with("Ran ") && line.contains(" test") {
            self.ran = line.split(' ').nth(1).and_then(|number| number.parse().ok());
        } else if after_rule == Some('=')
            && let Some(("FAIL" | "ERROR" | "UNEXPECTED SUCCESS", test)) = line.split_once(": ")
            && let Some((name, _)) = split_test(test)
        {
            self.in_details = true;
            let is_fixture = test.starts_with("setUp") || test.starts_with("tearDown");
            self.broken_fixtures = self.broken_fixtures.saturating_add(is_fixture.into());
            self.names.report(name, TestStatus::Failed);
        } else if !self.in_details {
            self.read_result(line);
        }
    }

    fn running(&mut self) -> Option<&mut Names> {
        (self.in_details || !self.names.is_empty()).then_some(&mut self.names)
    }
}

impl Unittest {
    fn read_result(&mut self, line: &str) {
        let mut rest = line;
        if let Some((name, after)) = split_test(line).filter(|_| line.starts_with("test")) {
            self.unsettled = Some(name);
            rest = after;
        }
        let status = match rest.rsplit_once(" ... ").map_or(rest, |(_, result)| result) {
            "ok" => TestStatus::Passed,
            "FAIL" | "ERROR" | "unexpected success" => TestStatus::Failed,
            "expected failure" => TestStatus::Skipped,
            result if result.starts_with("skipped ") => TestStatus::Skipped,
            _ => return,
        };
        if let Some(name) = self.unsettled.take() {
            self.names.report(name, status);
        }
    }

    /// Reads a line such as `FAILED (failures=1, skipped=2)`.
    fn read_verdict(&mut self, line: &str, ran: u32, tally: &mut Tally) {
        let (verdict, figures) = line.split_once(" (").unwrap_or((line, ""));
        if !(verdict == "FAILED" || (!self.in_details && matches!(verdict, "OK" | "NO TESTS RAN"))) {
            return;
        }
        let total = |labels: &[&str]| {
            let items = figures.trim_end_matches(')').split(", ").filter_map(|item| item.split_once('='));
            let wanted = items.filter(|(label, _)| labels.contains(label));
            wanted.filter_map(|(_, number)| number.parse().ok()).fold(0, u32::saturating_add)
        };
        let skipped = total(&["skipped", "expected failures"]);
        // The verdict counts each failing subtest, so names are the better count.
        let failed = match self.names.counts().failed {
            0 => total(&["failures", "errors", "unexpected successes"]),
            named => named,
        };
        let passed = ran.saturating_sub(skipped).saturating_sub(failed.saturating_sub(self.broken_fixtures));
        tally.add_run(self.names.take(), TestCounts { passed, failed, skipped });
        *self = Self::default();
    }
}

/// The full name in `test_a (module.Class.test_a)`, and the rest. Before Python 3.11 the brackets
/// hold only the class.
fn split_test(text: &str) -> Option<(String, &str)> {
    let (method, rest) = text.split_once(" (")?;
    let (place, rest) = rest.split_once(')')?;
    let is_name = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_.".contains(c));
    let class = place.strip_suffix(method).and_then(|class| class.strip_suffix('.')).unwrap_or(place);
    (is_name(method) && is_name(place)).then(|| (format!("{class}.{method}"), rest))
}
