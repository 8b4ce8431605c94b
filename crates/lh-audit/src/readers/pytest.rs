//! pytest at any verbosity, with or without xdist.

use lh_core::check::{TestCounts, TestStatus};

use super::tally::count;
use super::{Names, Runner, Tally, counts, figures, is_duration, total};

#[derive(Debug, Default)]
pub(super) struct Pytest {
    run: Option<Run>,
}

#[derive(Debug, Default)]
struct Run {
    section: Section,
    names: Names,
    /// The latest short summary. A test may print one, but the last is the runner's own.
    recap: Names,
    /// A test whose line was interrupted by its own output.
    unsettled: Option<String>,
    /// What the dots add up to, since `-qq` prints no summary.
    dots: TestCounts,
    has_failures: bool,
    failed_to_collect: bool,
    /// The latest summary, for the same reason.
    summary: Option<TestCounts>,
}

#[derive(Debug, Default, PartialEq)]
enum Section {
    #[default]
    Progress,
    Details,
    Recap,
}

impl Runner for Pytest {
    fn read(&mut self, line: &str, tally: &mut Tally) {
        if self.running().is_none() {
            // With -q, the dots are the first sign of a run.
            if heading(line) == Some("test session starts") || dots(line).is_some() {
                self.finish(tally);
                self.run = Some(Run::default());
            } else if self.run.is_none() && summary(line).is_some() {
                self.run = Some(Run { section: Section::Details, ..Run::default() });
            }
        }
        if let Some(run) = &mut self.run {
            run.read(line);
        }
    }

    fn running(&mut self) -> Option<&mut Names> {
        self.run.as_mut().filter(|run| run.summary.is_none()).map(|run| &mut run.names)
    }

    fn finish(&mut self, tally: &mut Tally) {
        // Like a compile error, a failure to collect says nothing about any test.
        let Some(mut run) = self.run.take().filter(|run| !run.failed_to_collect) else { return };
        for (name, status) in run.recap.take() {
            run.names.report(name, status);
        }
        match run.summary.or(Some(run.dots).filter(|dots| *dots != TestCounts::default())) {
            Some(counts) => tally.add_run(run.names.take(), counts),
            None => {
                if let Some(crashed) = run.unsettled {
                    run.names.report(crashed, TestStatus::Failed);
                }
                tally.add_unfinished(&mut run.names);
            }
        }
    }
}

impl Run {
    fn read(&mut self, line: &str) {
        if let Some(counts) = summary(line) {
            if self.unsettled.is_none() && (counts.failed > 0 || !self.has_failures) {
                self.summary = Some(counts);
            }
        } else if let Some(title) = heading(line) {
            match title {
                "short test summary info" => {
                    self.section = Section::Recap;
                    self.recap = Names::default();
                }
                "FAILURES" | "ERRORS" | "PASSES" | "XFAILURES" | "XPASSES" | "warnings summary" => {
                    self.has_failures |= self.section == Section::Progress && matches!(title, "FAILURES" | "ERRORS");
                    self.section = Section::Details;
                }
                _ => return,
            }
            self.unsettled = None;
        } else if is_collection_error(line) {
            self.failed_to_collect = self.names.is_empty() && self.dots == TestCounts::default();
        } else if self.section == Section::Recap {
            if let Some((word, rest)) = line.split_once(' ')
                && let Some(status) = status(word).filter(|_| !rest.starts_with('['))
            {
                self.recap.report(split_id(rest, " - ").0, status);
            }
        } else if self.section == Section::Progress && self.summary.is_none() {
            self.read_progress(line);
        }
    }

    fn read_progress(&mut self, line: &str) {
        if let Some((_worker, rest)) = line.strip_prefix("[gw").and_then(|rest| rest.split_once("] ")) {
            let percentage = rest.strip_prefix('[').and_then(|rest| rest.split_once("] "));
            if let Some((word, id)) = percentage.map_or(rest, |(_, rest)| rest).split_once(' ')
                && let Some(status) = status(word)
            {
                self.names.report(id, status);
            }
            self.unsettled = None;
        } else if let Some(id) = self.unsettled.take().filter(|id| split_id(line, " ").0 != id) {
            // A test that is tried again, or has subtests, has several lines, and the last one counts.
            match closing_status(line) {
                Some(status) => self.names.report(id, status),
                None => self.unsettled = Some(id),
            }
        } else if line.split(' ').next().is_some_and(|word| word.contains("::")) {
            let (id, rest) = split_id(line, " ");
            // With -vv, an inherited test is followed by the file that defines it.
            let rest = rest.strip_prefix("<- ").and_then(|rest| rest.split_once(' ')).map_or(rest, |(_, rest)| rest);
            match closing_status(rest) {
                Some(status) => self.names.report(id, status),
                None => self.unsettled = Some(id.to_owned()),
            }
        } else {
            for dot in dots(line).unwrap_or_default().chars() {
                let status = match dot {
                    '.' | 'X' => TestStatus::Passed,
                    'F' | 'E' => TestStatus::Failed,
                    'R' => continue,
                    _ => TestStatus::Skipped,
                };
                count(&mut self.dots, status);
            }
        }
    }
}

const WORDS: [(&str, TestStatus); 6] = [
    ("PASSED", TestStatus::Passed),
    ("XPASS", TestStatus::Passed),
    ("FAILED", TestStatus::Failed),
    ("ERROR", TestStatus::Failed),
    ("SKIPPED", TestStatus::Skipped),
    ("XFAIL", TestStatus::Skipped),
];

fn status(word: &str) -> Option<TestStatus> {
    WORDS.iter().find(|(known, _)| *known == word).map(|&(_, status)| status)
}

/// The status that ends a test's line: alone but for a reason and a percentage, or stuck to output
/// that had no newline.
fn closing_status(text: &str) -> Option<TestStatus> {
    let (first, rest) = text.split_once(' ').unwrap_or((text, ""));
    let is_alone =
        rest.is_empty() || rest.starts_with('(') || rest.ends_with("%]") && rest.trim_start().starts_with('[');
    let is_stuck = |word| text.strip_suffix(word).is_some_and(|output: &str| !output.ends_with(' '));
    status(first)
        .filter(|_| is_alone)
        .or_else(|| WORDS.iter().find(|(word, _)| is_stuck(*word)).map(|&(_, status)| status))
}

/// Splits a test's id from what follows `separator`, which its parameters may contain too.
fn split_id<'a>(text: &'a str, separator: &str) -> (&'a str, &'a str) {
    let plain_end = text.find(separator).unwrap_or(text.len());
    let end = if text[..plain_end].contains('[') {
        text.find(&format!("]{separator}")).map_or(text.len(), |bracket| bracket + 1)
    } else {
        plain_end
    };
    (&text[..end], text.get(end + separator.len()..).unwrap_or_default())
}

fn heading(line: &str) -> Option<&str> {
    Some(line.strip_prefix('=')?.strip_suffix('=')?.trim_matches('=').trim())
}

/// The marks of a line such as `tests/a.py ..F. [ 50%]`.
fn dots(line: &str) -> Option<&str> {
    let (marks, _percentage) = line.strip_suffix("%]")?.rsplit_once('[')?;
    marks
        .trim_end()
        .rsplit(' ')
        .next()
        .filter(|marks| !marks.is_empty() && marks.chars().all(|c| ".FEsxXR".contains(c)))
}

fn is_collection_error(line: &str) -> bool {
    line.starts_with("!!!") && line.contains(" during collection ")
}

/// The counts of a line such as `1 failed, 2 passed in 0.12s`.
fn summary(line: &str) -> Option<TestCounts> {
    const OUTCOMES: [&str; 6] = ["passed", "failed", "skipped", "xfailed", "xpassed", "deselected"];
    let (items, time) = heading(line).unwrap_or(line).split_once(" in ")?;
    let is_list =
        items.starts_with(|c: char| c.is_ascii_digit()) && figures(items).count() == items.split(", ").count();
    // Errors and warnings alone could be a linter's, unless they have pytest's frame.
    let is_about_tests = total(items, &OUTCOMES) > 0 || heading(line).is_some();
    let is_summary = (items == "no tests ran" || (is_list && is_about_tests)) && is_duration(time.split(' ').next()?);
    is_summary.then(|| counts(items, &["passed", "xpassed"], &["failed", "error", "errors"], &["skipped", "xfailed"]))
}
