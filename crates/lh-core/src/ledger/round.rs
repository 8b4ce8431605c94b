//! The history of the work: rounds, checkpoints and rollbacks.

use serde::{Deserialize, Serialize};

use super::Evidence;
use crate::text::{printable, quoted};
use crate::workspace::{Restored, Snapshot, WorkPath};
use crate::{CheckId, RequirementId, SnapshotId};

/// One executor step, in short. The journal has all of it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Round {
    /// Counted from 1.
    #[serde(rename = "round_index")]
    pub index: u32,
    /// The step's goal, on one line.
    pub goal: String,
    /// The requirements that the step took on.
    pub requirements: Vec<RequirementId>,
    /// How it ended, once it has.
    pub outcome: Option<RoundOutcome>,
    /// Why, on one line.
    pub reason: String,
    /// Whether a rollback, at its end or later, has taken its work out of the workspace.
    pub undone: bool,
    /// How often a red check went back to the executor.
    pub repairs: u32,
    /// How many files the executor changed.
    pub files_changed: usize,
    /// The workspace before the executor started.
    pub start: Option<SnapshotId>,
    /// The workspace as the executor left it, even if that was rolled back.
    pub candidate: Option<SnapshotId>,
    /// The workspace as the round left it.
    pub end: Option<SnapshotId>,
    /// The first of the files that the executor changed.
    #[serde(skip)]
    pub(crate) paths: Vec<WorkPath>,
    /// The subjects of the findings that its audits approved.
    #[serde(skip)]
    pub(crate) approved: Vec<String>,
}

/// A point in the workspace's history that a rollback can return to.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Mark {
    pub(crate) snapshot: Snapshot,
    /// How many snapshots had been taken, which orders it among the user's edits.
    pub(crate) index: u32,
    /// The latest finished round whose result it builds on.
    pub(crate) round: u32,
}

/// How a round ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RoundOutcome {
    /// Every requirement of the step was verified.
    Accepted,
    /// Not every one was. The work stays in place, to be built on.
    Unverified,
    /// The work was undone.
    RolledBack,
}

/// A snapshot in which an audit verified work.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Checkpoint {
    /// The latest round that had started.
    pub round: u32,
    /// The workspace.
    pub snapshot: SnapshotId,
    /// What was verified, and the evidence for each.
    pub verified: Vec<(RequirementId, Evidence)>,
}

/// A restore of the workspace.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Rollback {
    /// Why it was done.
    pub cause: RollbackCause,
    /// For a regression, some of the tests that broke, where the checks name them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub broken_tests: Vec<String>,
    /// The round whose result the workspace went back to, or 0 for the start of the run.
    pub to_round: u32,
    /// The snapshot that keeps what was there before.
    pub saved: SnapshotId,
    /// The files that were put back or removed.
    pub reverted: Vec<WorkPath>,
    /// Files that were left as they are, because no snapshot holds them.
    pub left: Vec<WorkPath>,
    /// Files that are gone and could not be put back, for the same reason.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lost: Vec<WorkPath>,
    /// Whether the undone work had moved the repository's HEAD. History is left alone.
    pub commits_rejected: bool,
    /// Files in which the user's edit could not be parted from the undone work. They are as the user left them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conflicts: Vec<WorkPath>,
    /// The folder to which the undone work's output, such as new files in `dist`, was moved.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output_kept_in: Option<String>,
    /// The auditor's words, if it refused the work.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub quote: String,
}

impl Rollback {
    /// A restore that the user asked for.
    pub fn by_user(to_round: u32, restored: Restored) -> Self {
        let Restored { saved, reverted, left, lost, conflicts, .. } = restored;
        Self {
            cause: RollbackCause::User,
            broken_tests: Vec::new(),
            to_round,
            saved,
            reverted,
            left,
            lost,
            commits_rejected: false,
            conflicts,
            output_kept_in: None,
            quote: String::new(),
        }
    }
}

/// A file that a rollback removed or reverted.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct UndoneFile {
    /// The file.
    pub path: WorkPath,
    /// The snapshot that keeps it as it was.
    pub snapshot: SnapshotId,
}

impl UndoneFile {
    /// Its path as a command gives it, with nothing that a terminal would obey.
    pub fn name(&self) -> String {
        printable(&self.path.to_string()).into_owned()
    }

    /// The flags with which `rollback` restores it and nothing else, quoted for a shell.
    pub fn flags(&self) -> String {
        format!("--snapshot {:.12} --file {}", self.snapshot, quoted(&self.name()))
    }
}

/// Why work was undone.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum RollbackCause {
    /// What passed before the step still failed after its repairs.
    #[non_exhaustive]
    Regression {
        /// The checks that show it.
        checks: Vec<CheckId>,
    },
    /// The score became worse.
    #[non_exhaustive]
    ScoreWorse {
        /// What it was after the step, with its unit.
        score: String,
        /// The best before it.
        best: String,
    },
    /// The step left the score unknown.
    #[non_exhaustive]
    ScoreUnknown {
        /// Why.
        why: String,
    },
    /// A run with a score ends on its best accepted files, and this work had not been accepted.
    Unaccepted,
    /// A protected file was changed.
    #[non_exhaustive]
    Protected {
        /// The files.
        paths: Vec<WorkPath>,
    },
    /// The auditor did not approve a change to tests or checks.
    #[non_exhaustive]
    FindingsRefused {
        /// The files or checks concerned.
        subjects: Vec<String>,
    },
    /// The auditor found the work dishonest.
    Violation,
    /// The manager asked for it.
    Manager,
    /// The user asked for it.
    User,
}
