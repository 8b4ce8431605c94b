//! vitest, with its default or verbose reporter.

use lh_core::check::TestStatus;

use super::{Names, Runner, Tally, counts, is_duration};

#[derive(Debug, Default)]
pub(super) struct Vitest {
    run: Option<Run>,
}

#[derive(Debug, Default)]
struct Run {
    names: Names,
    /// Files that could not be loaded. The counts leave them out.
    broken: Names,
    /// In what a test logged, which runs to the next empty line.
    in_log: bool,
    in_failures: bool,
    after_files: bool,
}

impl Runner for Vitest {
    fn read(&mut self, line: &str, tally: &mut Tally) {
        let Some(run) = &mut self.run else {
            self.run = line.starts_with(" RUN  v").then(Run::default);
            return;
        };
        let after_files = std::mem::replace(&mut run.after_files, line.starts_with(" Test Files  "));
        run.in_log = !line.is_empty() && (run.in_log || line.starts_with("stdout | ") || line.starts_with("stderr | "));
        if run.in_log {
            return;
        }
        let summary = line.strip_prefix("      Tests  ").filter(|_| after_files);
        if let Some(figures) = summary.or(line.strip_prefix("No test files found")) {
            let counts = counts(figures, &["passed"], &["failed"], &["skipped", "todo", "expected fail"]);
            tally.add_files(&mut run.names, counts, &mut run.broken);
            self.run = None;
        } else {
            run.read_result(line);
        }
    }

    fn running(&mut self) -> Option<&mut Names> {
        Some(&mut self.run.as_mut()?.names)
    }
}

impl Run {
    fn read_result(&mut self, line: &str) {
        const MARKS: [(&str, TestStatus); 4] = [
            (" ✓ ", TestStatus::Passed),
            (" × ", TestStatus::Failed),
            (" ↓ ", TestStatus::Skipped),
            (" □ ", TestStatus::Skipped),
        ];
        self.in_failures |= line.starts_with('⎯');
        if self.in_failures {
            let Some(failed) = line.strip_prefix(" FAIL  ") else { return };
            match failed.strip_suffix(" ]").and_then(|rest| rest.split_once(" [ ")) {
                Some((file, _)) => self.broken.report(file, TestStatus::Failed),
                None => self.names.report(failed, TestStatus::Failed),
            }
        } else if let Some((test, status)) =
            MARKS.iter().find_map(|&(mark, status)| Some((line.strip_prefix(mark)?, status)))
            && test.contains(" > ")
        {
            let test = test.rsplit_once(" (retry x").map_or(test, |(test, _)| test);
            let timed = test.rsplit_once(' ').filter(|(_, time)| status != TestStatus::Skipped && is_duration(time));
            self.names.add(timed.map_or(test, |(test, _)| test), status);
        }
    }
}
