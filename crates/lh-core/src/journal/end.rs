//! How a run ends, and its state in one word.

use serde::{Deserialize, Serialize};

use super::Gate;

/// How a run ended. Each of these can be resumed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "end", rename_all = "snake_case")]
#[non_exhaustive]
pub enum End {
    /// The completion rule holds.
    Complete,
    /// It reached a gate, and nobody was there.
    Unattended(Gate),
    /// A harness or provider fault that waiting will not mend.
    #[non_exhaustive]
    Failed {
        /// The cause, in the provider's own words where it gave any.
        message: String,
        /// What the user can do about it.
        hint: Option<String>,
    },
    /// The user or a signal stopped it.
    Cancelled,
    /// The user restored an earlier state, which has not been verified again.
    #[non_exhaustive]
    RolledBack {
        /// The round whose result is in the workspace.
        round: u32,
    },
}

impl End {
    /// A stable name for scripts of why the run is not complete.
    pub fn code(&self) -> Option<&'static str> {
        match self {
            Self::Complete => None,
            Self::Unattended(gate) => Some(gate.code()),
            Self::RolledBack { .. } => Some("rolled_back"),
            Self::Failed { .. } | Self::Cancelled => Some(self.status().as_str()),
        }
    }

    /// The status in the report.
    pub fn status(&self) -> RunStatus {
        match self {
            Self::Complete => RunStatus::Complete,
            Self::Unattended(Gate::Stall(_) | Gate::Budget { .. }) | Self::RolledBack { .. } => RunStatus::Incomplete,
            Self::Unattended(_) => RunStatus::Blocked,
            Self::Failed { .. } => RunStatus::Failed,
            Self::Cancelled => RunStatus::Cancelled,
        }
    }
}

/// A run's state in one word.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunStatus {
    /// It is working, if its process is alive.
    Running,
    /// It waits for a provider, a person or a check, if its process is alive.
    Waiting,
    /// The work is verified.
    Complete,
    /// It is out of rounds or budget, or stalled.
    Incomplete,
    /// It needs a person.
    Blocked,
    /// A fault that waiting will not mend.
    Failed,
    /// The user or a signal stopped it.
    Cancelled,
}

impl RunStatus {
    /// The word used in reports.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Waiting => "waiting",
            Self::Complete => "complete",
            Self::Incomplete => "incomplete",
            Self::Blocked => "blocked",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
        }
    }
}
