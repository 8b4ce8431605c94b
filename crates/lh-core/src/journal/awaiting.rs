//! A wait for something outside the run, such as CI or a training job.

use serde::{Deserialize, Serialize};

use crate::Timestamp;
use crate::check::Check;

/// A check that the harness polls, with no model call. Polls are not in the journal.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Awaiting {
    /// What must turn green.
    pub until: Check,
    /// When the wait began.
    pub since: Timestamp,
    /// When it ends at the latest, by the wall clock.
    pub deadline: Timestamp,
    /// Whether processes that a step started were running then. The wait ends with the last of them.
    #[serde(default)]
    pub has_job: bool,
}

/// Why such a wait ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Awaited {
    /// Its check is green.
    Met,
    /// Its time, or the run's, was up.
    TimedOut,
    /// The background job ended, or died with the harness, and the check is still red.
    JobEnded,
    /// Its check cannot run.
    Broken,
    /// The user wrote.
    Message,
}
