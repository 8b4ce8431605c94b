//! Checks that the harness runs itself, and the port that runs them.

mod intent;
mod naming;
mod overlap;
mod renumbering;
mod spec;
mod suite;
mod test_run;

use std::time::Duration;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

pub use crate::denied_write::{denied_write, is_refused_rename};
pub(crate) use naming::{has_word, own_name, without_place};
pub use spec::{Check, Probe, Service};
pub use suite::Suite;
pub use test_run::{TestCounts, TestRun, TestStatus};

use crate::Cancel;
use crate::agent::Access;
use crate::workspace::WorkPath;

/// The summary of a test run that succeeded without running a test.
pub(crate) const NO_TEST_RAN: &str = "no test ran";
/// The words in the summary of a check that the sandbox has stopped.
pub(crate) const DENIED: &str = "the sandbox refused";

/// Runs checks against the workspace.
#[async_trait]
pub trait Prober: Send + Sync {
    /// Runs one check. One that cannot start, times out or is cancelled is [`Status::Unknown`].
    async fn probe(&self, request: &ProbeRequest, cancel: &Cancel) -> ProbeResult;

    /// Why the shell that runs checks cannot parse `command`, if it cannot. Nothing of it may run.
    async fn syntax_fault(&self, _command: &str) -> Option<String> {
        None
    }

    /// Whether checks write to a throw-away overlay or copy, and fill [`ProbeResult::touched`].
    /// Otherwise the driver compares the workspace afterwards and restores it.
    fn overlay(&self) -> bool {
        false
    }

    /// How many checks may run at once. With more than one, each must have an overlay of its own.
    fn at_once(&self) -> usize {
        1
    }
}

/// One run of one check.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct ProbeRequest {
    /// What to run.
    pub check: Check,
    /// How long it may take, the start of its service included.
    pub time_limit: Duration,
    /// Where it may write.
    pub access: Access,
    /// Whether it must start from nothing that an earlier run of it built.
    pub cold: bool,
    /// Whether [`ProbeResult::streams`] is wanted, at the cost of the order between the two.
    pub streams_apart: bool,
    /// Whether the driver must see that each glob of `covers` matches a file.
    pub(crate) match_covers: bool,
    /// Whether it may run beside other checks.
    pub(crate) together: bool,
}

impl ProbeRequest {
    /// A request with frozen access.
    pub fn new(check: Check, time_limit: Duration) -> Self {
        Self {
            check,
            time_limit,
            access: Access::frozen(),
            cold: false,
            streams_apart: false,
            match_covers: false,
            together: false,
        }
    }
}

/// What a check, or an auditor, found.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// It holds.
    Pass,
    /// It does not hold.
    Fail,
    /// There is no evidence either way. This never counts as a pass.
    Unknown,
}

impl Status {
    /// The word used in replies and reports.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Fail => "fail",
            Self::Unknown => "unknown",
        }
    }
}

/// What one run of a check showed.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct ProbeResult {
    /// The probe's own finding. The loop also fails a test run in which no test ran, or one failed.
    pub status: Status,
    /// One line that says why, such as `exit 101` or `timed out after 600 s`.
    pub summary: String,
    /// The head and tail of what it printed.
    pub output: String,
    /// Its standard output and its standard error, if they were asked for apart. They are never stored.
    pub streams: Option<[String; 2]>,
    /// The tests that it ran, if its output or report is that of a known test runner.
    pub tests: Option<TestRun>,
    /// Existing workspace paths that it changed or removed in its overlay.
    pub touched: Vec<WorkPath>,
    /// A path outside the workspace that the sandbox kept it from writing.
    pub denied_write: Option<String>,
    /// The tests that failed only because the sandbox refused them something.
    pub denied_tests: Vec<String>,
    /// The workspace files that alone decided the result, if they are known and no link led to them.
    /// A green check then rests until one of them changes.
    pub depends_on: Vec<WorkPath>,
    /// Whether it started from what an earlier run of it built. That may be stale, so the loop runs it
    /// again, cold, before it believes a new failure and before it completes.
    pub warm: bool,
}

impl ProbeResult {
    /// A result with no output.
    pub fn new(status: Status, summary: impl Into<String>) -> Self {
        let summary = summary.into();
        Self {
            status,
            summary,
            output: String::new(),
            streams: None,
            tests: None,
            touched: Vec::new(),
            denied_write: None,
            denied_tests: Vec::new(),
            depends_on: Vec::new(),
            warm: false,
        }
    }

    /// Adds what the check printed.
    #[must_use]
    pub fn with_output(self, output: impl Into<String>) -> Self {
        Self { output: output.into(), ..self }
    }

    /// Adds the tests that the check ran.
    #[must_use]
    pub fn with_tests(self, tests: TestRun) -> Self {
        Self { tests: Some(tests), ..self }
    }

    /// The status and summary that count. A test run in which no test ran is no pass, nor is one in which a test failed.
    pub(crate) fn finding(&self, check: &Check) -> (Status, String) {
        let allows_failures = || check.shell_command().is_some_and(intent::allows_failed_tests);
        match &self.tests {
            Some(tests) if self.status == Status::Pass && tests.counts.ran() == 0 => (Status::Fail, NO_TEST_RAN.into()),
            Some(tests) if self.status == Status::Pass && tests.counts.failed > 0 && !allows_failures() => {
                (Status::Fail, format!("{} of {} tests failed", tests.counts.failed, tests.counts.ran()))
            }
            _ => (self.status, crate::text::one_line(&self.summary, 300)),
        }
    }
}
