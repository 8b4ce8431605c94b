//! What stands between a run and completion.

use serde::{Deserialize, Serialize};

use crate::workspace::WorkPath;
use crate::{CheckId, RequirementId};

/// One way in which the completion rule does not hold.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "blocker", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Blocker {
    /// The contract demands nothing at the end.
    NoRequirements,
    /// The manager has not seen the user's latest message.
    UnseenMessage,
    /// These requirements are not verified.
    #[non_exhaustive]
    Unverified {
        /// Which ones.
        ids: Vec<RequirementId>,
    },
    /// These were verified on other files or under another contract.
    #[non_exhaustive]
    Lapsed {
        /// Which ones.
        ids: Vec<RequirementId>,
    },
    /// These checks have not run on the present files.
    #[non_exhaustive]
    Unchecked {
        /// Which ones.
        ids: Vec<CheckId>,
    },
    /// These checks are not green, or for a suite of the guard, below its floor.
    #[non_exhaustive]
    NotGreen {
        /// Which ones.
        ids: Vec<CheckId>,
    },
    /// No audit has found the present work honest and the contract true to the goal.
    Unaudited,
    /// The auditor found the present work dishonest.
    Violation,
    /// The auditor found the present contract untrue to the goal.
    Contract,
    /// These criteria of the rubric have no score for the present work.
    #[non_exhaustive]
    Unscored {
        /// Their names.
        ids: Vec<String>,
    },
    /// These criteria are below their thresholds.
    #[non_exhaustive]
    BelowThreshold {
        /// Their names.
        ids: Vec<String>,
    },
    /// The score has not been measured on the present files.
    Unmeasured,
    /// The present files give no score.
    #[non_exhaustive]
    ScoreUnknown {
        /// Why not.
        why: String,
    },
    /// The present files score worse than the best.
    #[non_exhaustive]
    ScoreWorse {
        /// Their score, with its unit.
        score: String,
        /// That of the best.
        best: String,
    },
    /// The score has not reached its target.
    #[non_exhaustive]
    OffTarget {
        /// The best so far, with its unit.
        score: String,
        /// The target.
        target: String,
    },
    /// The score has no target, and has not beaten its start.
    NoGain,
    /// The second auditor has not agreed to these requirements.
    #[non_exhaustive]
    NotSeconded {
        /// Which ones.
        ids: Vec<RequirementId>,
    },
    /// Changes that a rollback could not undo are still there, among the dependencies or the private files.
    #[non_exhaustive]
    DependenciesEdited {
        /// Some of the files.
        ids: Vec<WorkPath>,
    },
    /// Files kept changing while the work was being verified.
    #[non_exhaustive]
    FilesChanging {
        /// Some of them.
        ids: Vec<WorkPath>,
    },
}
