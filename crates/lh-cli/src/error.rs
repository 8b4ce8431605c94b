//! How a command ends: its exit code, or an error with a hint.

use lh_core::journal::RunStatus;
use lh_project::ErrorKind;
pub(crate) use lh_project::{Error, Result};

use crate::output;

/// The exit codes, which scripts rely on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Exit {
    /// The command worked. For a run, the work is verified.
    Success = 0,
    /// A fault that waiting will not mend, or a check that does not hold.
    Failed = 1,
    /// Bad arguments, config or task, or a busy workspace. Nothing was started.
    Refused = 2,
    /// Out of rounds or budget, or stalled.
    Incomplete = 3,
    /// The run needs a person.
    Blocked = 4,
    /// `wait` ran out of time, and the run goes on. `timeout` has the same code.
    TimedOut = 124,
    /// Stopped by the user or a signal.
    Cancelled = 130,
}

impl From<RunStatus> for Exit {
    fn from(status: RunStatus) -> Self {
        match status {
            RunStatus::Complete => Self::Success,
            RunStatus::Incomplete => Self::Incomplete,
            RunStatus::Blocked => Self::Blocked,
            RunStatus::Cancelled => Self::Cancelled,
            _ => Self::Failed,
        }
    }
}

impl From<&Error> for Exit {
    fn from(error: &Error) -> Self {
        match error.kind() {
            ErrorKind::Refused => Self::Refused,
            ErrorKind::Cancelled => Self::Cancelled,
            // A reader that has seen enough, such as `head`, ends the command quietly.
            ErrorKind::Closed => Self::Success,
            _ => Self::Failed,
        }
    }
}

/// Prints an error on stderr, after the faults that it sums up.
pub(crate) fn report(error: &Error) {
    if error.kind() != ErrorKind::Closed {
        error.faults().iter().for_each(report);
        output::error(error, error.hint());
    }
}
