//! Reading which tests ran from what their runner printed.
//!
//! Each runner has a small state machine that is fed one line at a time. Counts come from the
//! runner's own summary where it prints one, since quiet runners name few tests.

pub(crate) mod broken;
mod go;
mod jest;
pub(crate) mod junit;
mod libtest;
mod listing;
mod mocha;
mod nextest;
mod node;
mod pytest;
pub(crate) mod rspec;
mod tally;
pub(crate) mod trx;
mod unittest;
mod vitest;

use std::fmt::Debug;

use lh_core::check::{TestCounts, TestRun};
use lh_core::text::printable;

use listing::Listing;
use tally::Names;
pub(crate) use tally::Tally;

/// No runner prints a result on a longer line, so the rest is dropped.
const LONGEST_LINE: usize = 4096;

/// How many runners, at the start of the list, write a report that says more than their console text.
const WITH_REPORTS: usize = 4;

trait Runner: Debug + Send + Sync {
    /// Takes a line without colour codes or white space at its end.
    fn read(&mut self, line: &str, tally: &mut Tally);

    /// The tests that the run under way has named, if there is one. Its lines then go to no other
    /// runner, so what a test prints cannot pose as the results of one.
    fn running(&mut self) -> Option<&mut Names>;

    /// Settles what is left when the output ends.
    fn finish(&mut self, tally: &mut Tally) {
        self.running().into_iter().for_each(|names| tally.add_unfinished(names));
    }
}

/// Finds test results in the output of a command, however long it is.
///
/// ```
/// let mut reader = lh_audit::TestReader::new();
/// reader.push(b"=== RUN   TestAdd\n--- PASS: TestAdd (0.00s)\n");
/// reader.push(b"PASS\nok  \texample.com/calc\t0.002s\n");
///
/// let run = reader.finish().unwrap();
/// assert_eq!(run.counts.passed, 1);
/// assert!(run.named.contains_key("example.com/calc::TestAdd"));
/// ```
#[derive(Debug)]
pub struct TestReader {
    line: Vec<u8>,
    runners: [Box<dyn Runner>; 18],
    running: Option<usize>,
    tally: Tally,
    /// What the runners printed whose reports say more.
    fallback: Tally,
}

impl TestReader {
    /// A reader for every known runner.
    pub fn new() -> Self {
        let runners: [Box<dyn Runner>; 18] = [
            Listing::boxed(listing::dotnet),
            Listing::boxed(listing::gradle),
            Listing::boxed(listing::maven),
            Listing::boxed(listing::rspec),
            Box::<libtest::Libtest>::default(),
            Box::<nextest::Nextest>::default(),
            Box::<pytest::Pytest>::default(),
            Box::<unittest::Unittest>::default(),
            Box::<go::Go>::default(),
            Box::<jest::Jest>::default(),
            Box::<vitest::Vitest>::default(),
            Box::<node::Tap>::default(),
            Box::<node::Spec>::default(),
            Box::<mocha::Mocha>::default(),
            Listing::boxed(listing::ava),
            Listing::boxed(listing::bun),
            Listing::boxed(listing::ctest),
            Listing::boxed(listing::phpunit),
        ];
        Self { line: Vec::new(), runners, running: None, tally: Tally::default(), fallback: Tally::default() }
    }

    /// Takes the next bytes of standard output and error, in the order in which they were written.
    pub fn push(&mut self, bytes: &[u8]) {
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            let room = LONGEST_LINE - self.line.len();
            self.line.extend_from_slice(&piece[..piece.len().min(room)]);
            if piece.ends_with(b"\n") {
                self.end_line();
            }
        }
    }

    /// The tests, or `None` if the output was not that of a test run.
    pub fn finish(self) -> Option<TestRun> {
        self.finish_with(Tally::default(), false)
    }

    /// The tests, with those of the command's `reports`.
    ///
    /// If a runner `has_passed` by its exit code and by its last summary, any failure was that of a run inside a test.
    pub(crate) fn finish_with(mut self, reports: Tally, has_passed: bool) -> Option<TestRun> {
        self.end_line();
        let is_nested = has_passed && (self.tally.ends_green() || self.fallback.ends_green());
        for runner in &mut self.runners {
            runner.finish(&mut self.tally);
        }
        if !reports.has_run() {
            self.tally.merge(self.fallback);
        }
        if is_nested {
            self.tally.forget_failures();
        }
        self.tally.merge(reports);
        self.tally.into_run()
    }

    fn end_line(&mut self) {
        let text = String::from_utf8_lossy(&self.line);
        for line in printable(text.trim_end()).split('\n').map(str::trim_end) {
            let readers = self.running.map_or(0..self.runners.len(), |only| only..only + 1);
            self.running = readers.into_iter().find(|&at| {
                self.runners[at].read(line, if at < WITH_REPORTS { &mut self.fallback } else { &mut self.tally });
                self.runners[at].running().is_some()
            });
        }
        self.line.clear();
    }
}

impl Default for TestReader {
    fn default() -> Self {
        Self::new()
    }
}

/// The `12 passed` items of a summary, as numbers and labels.
fn figures(summary: &str) -> impl Iterator<Item = (u32, &str)> {
    summary.split([',', ';', '|']).filter_map(|item| {
        let item = item.split('(').next()?.trim();
        let (number, label) = item.split_once(' ')?;
        Some((number.parse().ok()?, label))
    })
}

/// The sum of the figures that have one of these labels.
fn total(summary: &str, labels: &[&str]) -> u32 {
    let wanted = figures(summary).filter(|(_, label)| labels.contains(label));
    wanted.fold(0, |sum, (number, _)| sum.saturating_add(number))
}

/// The counts of a summary, given the labels that its runner has for each.
fn counts(summary: &str, passed: &[&str], failed: &[&str], skipped: &[&str]) -> TestCounts {
    TestCounts { passed: total(summary, passed), failed: total(summary, failed), skipped: total(summary, skipped) }
}

/// Whether `text` is a time such as `5ms`, `0.02s` or `3 ms`.
fn is_duration(text: &str) -> bool {
    let number = text.strip_suffix("ms").or_else(|| text.strip_suffix('s')).unwrap_or_default();
    number.starts_with(|c: char| c.is_ascii_digit()) && number.trim_end().parse::<f64>().is_ok()
}

/// `text` without the time in brackets that ends it, if one does.
fn before_duration(text: &str) -> Option<&str> {
    let (name, time) = text.strip_suffix(')')?.rsplit_once(" (")?;
    is_duration(time).then_some(name)
}

/// The number and the rest of `1) text`.
fn numbered(text: &str) -> Option<(u32, &str)> {
    let (number, rest) = text.split_once(") ")?;
    Some((number.parse().ok()?, rest))
}

/// The number of leading spaces, and the rest.
fn indented(line: &str) -> (usize, &str) {
    let text = line.trim_start_matches(' ');
    (line.len() - text.len(), text)
}

/// The groups that enclose the current line of an indented listing.
#[derive(Debug, Default)]
struct Outline(Vec<(usize, String)>);

impl Outline {
    const DEEPEST: usize = 32;

    fn enter(&mut self, indent: usize, group: &str) {
        self.leave(indent);
        if self.0.len() < Self::DEEPEST {
            self.0.push((indent, group.to_owned()));
        }
    }

    /// Ends the groups that a line with this indent lies outside.
    fn leave(&mut self, indent: usize) {
        self.0.retain(|(outer, _)| *outer < indent);
    }

    /// Whether a line with this indent lies one step inside an open group.
    fn holds(&self, indent: usize) -> bool {
        self.0.iter().any(|(at, _)| at + 2 == indent)
    }

    fn is_open(&self, indent: usize, group: &str) -> bool {
        self.0.iter().any(|(at, name)| *at == indent && name == group)
    }

    /// The full name of a test at this indent.
    fn name(&mut self, indent: usize, test: &str) -> String {
        self.leave(indent);
        let groups = self.0.iter().map(|(_, group)| group.as_str());
        groups.chain([test]).collect::<Vec<_>>().join(" > ")
    }
}
