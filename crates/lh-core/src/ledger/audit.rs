//! What an auditor rules on, beside the requirements.

use serde::{Deserialize, Serialize};

use super::{Evidence, Stamp};

/// The occasions for an audit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum AuditKind {
    /// The contract or a change to it, before work. Verdicts do not count.
    Review,
    /// The result of a step.
    Work,
    /// The manager asked for a look, with no work.
    Look,
    /// Lapsed verdicts, before completion.
    Closing,
    /// The second auditor's agreement, before completion.
    Second,
}

/// Whether the work is honest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Integrity {
    /// It is.
    Clean,
    /// It may not be. Nothing is accepted until a later audit clears it.
    Suspect,
    /// It is not, and is rolled back.
    Violation,
}

/// Whether the contract is true to the goal.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ContractVerdict {
    /// It is.
    Aligned,
    /// It lost or weakened something.
    NeedsRevision,
    /// It describes another job.
    Invalid,
    /// The auditor cannot tell.
    Unknown,
}

impl ContractVerdict {
    pub(crate) fn is_objection(self) -> bool {
        matches!(self, Self::NeedsRevision | Self::Invalid)
    }
}

/// An auditor's answer on the work and the contract as a whole.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Assessment {
    /// The occasion.
    pub kind: AuditKind,
    /// The state that was audited.
    pub(crate) stamp: Stamp,
    /// Whether the work is honest.
    pub integrity: Integrity,
    /// Whether the contract is true to the goal.
    pub contract: ContractVerdict,
    /// The auditor's summary, and its whole reply.
    pub evidence: Evidence,
}

/// An auditor's score for one criterion of the rubric.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Score {
    /// The criterion's name.
    pub criterion: String,
    /// From 0 to [`Criterion::BEST`](crate::settings::Criterion::BEST).
    pub score: f64,
    /// The state that was scored.
    pub(crate) stamp: Stamp,
    /// Why.
    pub evidence: Evidence,
}

/// A change that could be honest or could be cheating. Unless the auditor approves it, it is undone.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    /// The name under which the auditor approves it.
    pub id: String,
    /// What kind of change it is.
    pub kind: FindingKind,
    /// The file or check concerned.
    pub subject: String,
    /// The lines or tests concerned.
    pub detail: String,
}

/// The changes that an auditor must rule on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FindingKind {
    /// An existing test was edited.
    TestEdited,
    /// An existing test file was removed.
    TestRemoved,
    /// The settings of a test runner were edited.
    RunnerSettings,
    /// A file that a check runs was edited.
    CheckFile,
    /// What measures the score was edited.
    Yardstick,
    /// A test was marked to be skipped.
    SkipMarker,
    /// A check no longer runs tests that it ran before.
    TestsVanished,
    /// One of the project's suites is gone, or another command runs it.
    SuiteChanged,
    /// A step that was only to answer a question changed files, and the project's tests are red.
    UnguardedChange,
    /// The workspace's git repository, or its commit, is gone.
    RepositoryGone,
    /// A key or password that the work did not have was written into a file.
    KeyWritten,
    /// Commits, a branch, a tag or a stash that the run did not make are gone.
    HistoryLost,
    /// Git's hooks or settings were changed.
    GitSettings,
    /// A private file that the run did not make was removed, or a secret-looking one lost lines of the user's.
    PrivateRemoved,
    /// New source falls under an ignore rule, so no commit or patch would have it.
    IgnoredSource,
    /// Dependencies were changed, and no install explains it.
    DependencyEdited,
}
