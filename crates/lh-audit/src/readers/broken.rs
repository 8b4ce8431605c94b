//! A runner that ended before any test, since the code did not compile or load.

use lh_core::check::TestRun;

use super::is_duration;

const STARTS: [&str; 12] = [
    "error: could not compile ",
    "ImportError while loading conftest",
    "ERROR: file or directory not found",
    "● Test suite failed to run",
    "Exception during run:",
    "Uncaught exception in ",
    "[INFO] BUILD FAILURE",
    "[ERROR] Failed to execute goal ",
    "BUILD FAILED",
    "Build FAILED",
    "PHP Fatal error:",
    "PHP Parse error:",
];

/// One failure with no name, if a runner's `output` says that it broke off. A pipe may have cut most of that.
pub(crate) fn failure(output: &str) -> Option<TestRun> {
    let mut run = TestRun::default();
    run.counts.failed = 1;
    output.lines().map(str::trim).any(says_so).then_some(run)
}

fn says_so(line: &str) -> bool {
    let time = [" error in ", " errors in "].iter().find_map(|words| line.split_once(words));
    STARTS.iter().any(|start| line.starts_with(start))
        || time.is_some_and(|(_, time)| is_duration(time))
        || (line.starts_with("!!!") && line.contains(" during collection "))
        || (line.starts_with("E   ") && line.contains("Error: "))
        || (line.starts_with("FAIL\t") && line.ends_with(" failed]"))
        || (["Test Suites: ", "Test Files  "].iter().any(|start| line.starts_with(start)) && line.contains(" failed"))
        || line.ends_with(" occurred outside of examples")
        || line.contains("): error CS")
}
