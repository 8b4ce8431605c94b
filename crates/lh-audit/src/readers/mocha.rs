//! mocha's console text. Only its default reporter names the tests that pass.

use lh_core::check::{TestCounts, TestStatus};

use super::{Names, Outline, Runner, Tally, before_duration, indented, numbered};

/// Other tools print ticks too, so nothing counts until the summary has come.
#[derive(Debug, Default)]
pub(super) struct Mocha {
    names: Names,
    outline: Outline,
    /// How many failures have been named, since they are numbered.
    failures: u32,
    /// Present from the summary until every failure has a name.
    counts: Option<TestCounts>,
    /// The groups so far of the failure whose heading is being read.
    heading: Option<String>,
    /// In the errors that follow a summary, which may hold any text. Two empty lines end them.
    in_details: bool,
    /// How many empty lines came last, if any text came before them.
    gap: Option<usize>,
}

impl Runner for Mocha {
    fn read(&mut self, line: &str, tally: &mut Tally) {
        let gap = self.gap.unwrap_or(2);
        self.gap = Some(if line.is_empty() { gap.saturating_add(1) } else { 0 });
        self.in_details &= gap < 2;
        let (indent, text) = indented(line);
        let figure = text.split_once(' ').filter(|_| indent == 2).and_then(|(n, label)| Some((n.parse().ok()?, label)));
        match (&mut self.counts, figure) {
            (Some(counts), Some((number, "pending"))) => counts.skipped = number,
            (Some(counts), Some((number, "failing"))) => counts.failed = number,
            (Some(counts), _) if counts.failed <= self.failures => self.finish(tally),
            (Some(_), _) => self.read_heading(indent, text),
            (None, _) if self.in_details || line.is_empty() => {}
            (None, Some((passed, label))) if gap > 0 && label.starts_with("passing (") => {
                self.counts = Some(TestCounts { passed, ..TestCounts::default() });
            }
            (None, _) => self.read_listing(indent, text, gap),
        }
    }

    fn running(&mut self) -> Option<&mut Names> {
        None
    }

    fn finish(&mut self, tally: &mut Tally) {
        if let Some(counts) = self.counts {
            tally.add_run(self.names.take(), counts);
            *self = Self { in_details: counts.failed > 0, gap: self.gap, ..Self::default() };
        }
    }
}

impl Mocha {
    fn read_listing(&mut self, indent: usize, text: &str, gap: usize) {
        // A run opens with two empty lines, so what came before them was some other tool's.
        if gap >= 2 && self.names.is_empty() {
            self.outline.leave(0);
        }
        let (test, status) = match (text.split_once(' '), numbered(text)) {
            _ if indent == 0 => return,
            (Some(("✔" | "✓" | "√", test)), _) => (before_duration(test).unwrap_or(test), TestStatus::Passed),
            (Some(("-", test)), _) => (test, TestStatus::Skipped),
            (_, Some((number, test))) if number == self.failures.saturating_add(1) => {
                self.failures = number;
                (test, TestStatus::Failed)
            }
            _ => {
                // What tests print is mixed in. A group lies one step inside another, or after an empty line.
                let fits = if indent == 2 { gap > 0 || self.outline.0.is_empty() } else { self.outline.holds(indent) };
                if fits && !text.starts_with("at ") && !text.ends_with([',', '{', '[']) {
                    self.outline.enter(indent, text);
                }
                return;
            }
        };
        self.names.add(self.outline.name(indent, test), status);
    }

    /// A heading has the number and the outermost group, then a line for each other, then the test and a colon.
    fn read_heading(&mut self, indent: usize, text: &str) {
        let next = numbered(text).filter(|(number, _)| indent == 2 && *number == self.failures.saturating_add(1));
        let name = match (self.heading.take(), next) {
            (Some(groups), _) if !text.is_empty() => format!("{groups} > {text}"),
            (_, Some((_, first))) => first.to_owned(),
            _ => return,
        };
        match name.strip_suffix(':') {
            Some(name) => {
                self.names.add(name, TestStatus::Failed);
                self.failures += 1;
            }
            None => self.heading = Some(name).filter(|name| name.len() < super::LONGEST_LINE),
        }
    }
}
