//! jest, plain and with `--verbose`.

use lh_core::check::{TestCounts, TestStatus};

use super::{Names, Outline, Runner, Tally, before_duration, counts, indented};

#[derive(Debug, Default)]
pub(super) struct Jest {
    names: Names,
    /// The file whose results are being printed.
    file: Option<String>,
    /// Present in the list of tests, which runs from a file's line to the first empty one.
    listing: Option<Outline>,
    /// Files that could not be loaded. Jest's counts leave them out.
    broken: Names,
    after_suites: bool,
}

impl Runner for Jest {
    fn read(&mut self, line: &str, tally: &mut Tally) {
        let after_suites = std::mem::replace(&mut self.after_suites, line.starts_with("Test Suites: "));
        if let Some(figures) = line.strip_prefix("Tests: ").filter(|_| after_suites) {
            let counts = counts(figures, &["passed"], &["failed"], &["skipped", "todo"]);
            tally.add_files(&mut self.names, counts, &mut self.broken);
            *self = Self::default();
        } else if let Some(file) = test_file(line) {
            self.file = Some(file.to_owned());
            self.listing = Some(Outline::default());
        } else if let Some(file) = &self.file {
            if line.is_empty() || line.starts_with("  ● ") {
                self.listing = None;
            }
            match (&mut self.listing, line.strip_prefix("  ● ")) {
                (Some(outline), _) => match (indented(line), listed(line.trim_start())) {
                    ((indent, _), Some((test, status))) => {
                        self.names.add(format!("{file} > {}", outline.name(indent, test)), status);
                    }
                    ((indent, group), None) => outline.enter(indent, group),
                },
                (None, Some("Test suite failed to run")) => self.broken.report(file, TestStatus::Failed),
                (None, None | Some("Console")) => {}
                (None, Some(test)) if test.starts_with(' ') || test.starts_with("Cannot log after") => {}
                (None, Some(test)) => {
                    self.names.report(format!("{file} > {}", test.replace(" › ", " > ")), TestStatus::Failed);
                }
            }
        } else if line.starts_with("No tests found, exiting with code ") {
            tally.add_run([], TestCounts::default());
        }
    }

    fn running(&mut self) -> Option<&mut Names> {
        self.file.is_some().then_some(&mut self.names)
    }
}

/// The path in `PASS src/a.test.js (5.1 s)`. With colours, the word is padded by one space.
fn test_file(line: &str) -> Option<&str> {
    let rest = ["PASS ", "FAIL ", " PASS  ", " FAIL  "].iter().find_map(|word| line.strip_prefix(word))?;
    let path = rest.strip_suffix(')').and_then(|rest| rest.rsplit_once(" (")).map_or(rest, |(path, _)| path);
    let (_, extension) = path.rsplit_once('.')?;
    matches!(extension, "js" | "jsx" | "cjs" | "mjs" | "ts" | "tsx" | "cts" | "mts")
        .then(|| path.trim_start_matches("./"))
}

fn listed(text: &str) -> Option<(&str, TestStatus)> {
    const MARKS: [(&str, TestStatus); 6] = [
        ("✓ ", TestStatus::Passed),
        ("√ ", TestStatus::Passed),
        ("✕ ", TestStatus::Failed),
        ("× ", TestStatus::Failed),
        ("○ skipped ", TestStatus::Skipped),
        ("✎ todo ", TestStatus::Skipped),
    ];
    let (test, status) = MARKS.iter().find_map(|&(mark, status)| Some((text.strip_prefix(mark)?, status)))?;
    Some((before_duration(test).unwrap_or(test), status))
}
