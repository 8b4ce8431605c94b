//! A test suite whose results are written in a file, such as `add=pass sub=fail mul=skip`.

use lh_core::check::{Check, ProbeResult, Status, Suite, TestRun, TestStatus};
use lh_core::testing::{Act, MemoryWorkspace};

/// The file that holds the results. Without it, nothing builds.
pub(crate) const CODE: &str = "code";

/// An executor that leaves the suite with these results.
pub(crate) fn code(results: &str) -> Act {
    Act::say("Done.").write(CODE, results)
}

/// The file that names the runner of its folder's suite.
pub(crate) const MANIFEST: &str = "composer.lock";
/// The folders in which suites are looked for, each with its `/`.
pub(crate) const FOLDERS: [&str; 4] = ["", "api/", "web/", "app/"];

/// The suites of a project, each of which `make FOLDER/test` runs too.
pub(crate) fn suites(files: &MemoryWorkspace) -> Vec<Suite> {
    let found = |folder: &str| {
        let command = format!("{folder}{}", files.read(&format!("{folder}{MANIFEST}"))?);
        let mut suite = Suite::new(folder.trim_end_matches('/'), "any", Check::command(command));
        suite.wrappers.push(format!("make {folder}test"));
        suite.uses.extend(files.read(&format!("{folder}uses")));
        Some(suite)
    };
    FOLDERS.into_iter().filter_map(found).collect()
}

/// A runner that names every test.
pub(crate) fn suite(files: &MemoryWorkspace) -> ProbeResult {
    suite_in("", files)
}

pub(crate) fn suite_in(folder: &str, files: &MemoryWorkspace) -> ProbeResult {
    let Some(results) = files.read(&format!("{folder}{CODE}")) else {
        return ProbeResult::new(Status::Fail, "exit 101").with_output("could not compile");
    };
    let tests: TestRun = results
        .split_whitespace()
        .map(|test| match test.split_once('=') {
            Some((name, "pass")) => (name, TestStatus::Passed),
            Some((name, "fail")) => (name, TestStatus::Failed),
            Some((name, "skip")) => (name, TestStatus::Skipped),
            _ => panic!("{test:?} is not a result"),
        })
        .collect();
    let status = if tests.counts.failed == 0 { Status::Pass } else { Status::Fail };
    ProbeResult::new(status, "ran").with_output(results).with_tests(tests)
}

/// A runner that names only the tests that fail.
pub(crate) fn quiet_suite(files: &MemoryWorkspace) -> ProbeResult {
    let mut result = suite(files);
    if let Some(tests) = &mut result.tests {
        tests.named.retain(|_, status| *status == TestStatus::Failed);
    }
    result
}
