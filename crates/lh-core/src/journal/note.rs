//! What the harness tells the manager.

use serde::{Deserialize, Serialize};

use super::{Awaited, Blocker};
use crate::{CheckId, RequirementId};

/// Something that happened since the manager's last step. `Display` gives the English sentence.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "note", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Note {
    /// The manager's reply could not be followed.
    #[non_exhaustive]
    Refused {
        /// Why not.
        fault: String,
    },
    /// The manager's `done` was refused.
    #[non_exhaustive]
    NotDone {
        /// What stands in the way.
        blockers: Vec<Blocker>,
    },
    /// The auditor found the contract untrue to the goal.
    #[non_exhaustive]
    ContractObjection {
        /// The auditor's words.
        quote: String,
    },
    /// The auditor did not approve changes to the contract.
    #[non_exhaustive]
    ChangesRefused {
        /// The requirements, which stay as they were.
        ids: Vec<RequirementId>,
        /// The auditor's words.
        quote: String,
    },
    /// The manager edited requirements that the user wrote, and they stay as they were.
    #[non_exhaustive]
    UsersTerms {
        /// Which ones.
        ids: Vec<RequirementId>,
    },
    /// The auditor found that the queued steps no longer fit.
    #[non_exhaustive]
    Replan {
        /// The auditor's words.
        quote: String,
    },
    /// An audit gave no usable answer. That is not the executor's fault.
    #[non_exhaustive]
    NoVerdict {
        /// What was wrong with it.
        fault: String,
    },
    /// The auditor doubts that the work is honest, or is sure that it is not.
    #[non_exhaustive]
    Integrity {
        /// The auditor's words.
        quote: String,
    },
    /// A check is still red after its repairs.
    #[non_exhaustive]
    CheckRuling {
        /// Which one.
        check: CheckId,
        /// Whether the auditor blamed the check rather than the work.
        faulty: bool,
    },
    /// A check could not start, or timed out.
    #[non_exhaustive]
    CheckUnknown {
        /// Which one.
        check: CheckId,
    },
    /// Globs in a check's `covers` match no file that checkpoints hold, so the check cannot rest.
    #[non_exhaustive]
    CoversNothing {
        /// Which one.
        check: CheckId,
        /// Those globs.
        globs: Vec<String>,
    },
    /// A requirement was passed before those that it depends on.
    #[non_exhaustive]
    Prerequisites {
        /// The requirement, which stays open.
        id: RequirementId,
        /// What it waits for.
        ids: Vec<RequirementId>,
    },
    /// The executor did not get to finish.
    #[non_exhaustive]
    CutShort {
        /// How it ended, and the tool calls that were in flight.
        quote: String,
    },
    /// The command of the score gave no number.
    #[non_exhaustive]
    NoScore {
        /// What it printed.
        quote: String,
    },
    /// The manager's `done` came straight after a gain, in a run with no target.
    StillGaining,
    /// The manager's `wait` is over.
    #[non_exhaustive]
    Awaited {
        /// Why.
        end: Awaited,
        /// What the last poll showed.
        quote: String,
    },
    /// The step did not fit the executor's context.
    ContextFull,
    /// Rounds have passed without verified progress.
    #[non_exhaustive]
    ChangeApproach {
        /// How many.
        rounds: u32,
    },
    /// The virtual screen was made anew, so what earlier steps had open on it is gone.
    DesktopLost,
    /// Work on the screen was undone, so the programs that GUI steps had left open were ended.
    WindowsClosed,
    /// What executors had left running was ended, so that the last checks run without it.
    LeftoversEnded,
    /// The answer to a `recall`.
    #[non_exhaustive]
    Recalled {
        /// What was found.
        quote: String,
    },
}

impl Note {
    /// Words of another role or from the workspace that go with the note. They are data.
    pub fn quote(&self) -> Option<&str> {
        match self {
            Self::ContractObjection { quote }
            | Self::ChangesRefused { quote, .. }
            | Self::Replan { quote }
            | Self::Integrity { quote }
            | Self::CutShort { quote }
            | Self::NoScore { quote }
            | Self::Awaited { quote, .. }
            | Self::Recalled { quote } => Some(quote),
            _ => None,
        }
    }
}
