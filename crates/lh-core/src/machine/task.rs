//! Where a run is in its loop. Each decision stores the next task, and effects are derived from it.
//!
//! ```text
//! Snapshot(Start) → Check(Origin) → Plan ─┬ step → [Review] → Sweep → Snapshot(BeforeRound) → Check(Baseline)
//!                                    ▲    │      → Execute, or Merge → Snapshot(Freeze) → Check(Work) ─ red → Execute(Repair)
//!                                    │    │      → Audit(Work) → Restore, or accept → the next queued step, or done
//!                                    │    ├ audit → Snapshot(BeforeLook) → Check(Look) → Audit(Look)
//!                                    │    ├ wait → Poll
//!                                    │    ├ rollback → Sweep → Snapshot(BeforeRestore) → Restore
//!                                    └────┴ done → Snapshot(Closing) → Check(Closing) → Audit(Closing) → Reply
//! ```
//!
//! In a run with a score, `Measure` follows the checks wherever the files have no score yet.

use serde::{Deserialize, Serialize};

use super::Sampling;
use crate::journal::Awaiting;
use crate::ledger::{AuditKind, Mark, RollbackCause};
use crate::workspace::WorkPath;
use crate::{CheckId, EpisodeId, RequirementId, SnapshotId};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Task {
    /// Nothing to do until a gate closes or the run is resumed.
    #[default]
    Idle,
    /// End the leftovers of these episodes, then take a snapshot.
    Sweep {
        episodes: Vec<EpisodeId>,
        then: Moment,
    },
    Snapshot(Moment),
    Check {
        purpose: Purpose,
        checks: Vec<CheckId>,
        rerun: bool,
    },
    /// Run the command of the score once more, then go on as after checks.
    Measure {
        purpose: Purpose,
        sampling: Sampling,
    },
    Poll(Awaiting),
    Episode(Assignment),
    /// Bring in what the round's lanes did, in place of its first executor.
    Merge,
    Restore(Undo),
    Recall {
        query: String,
    },
}

impl Task {
    /// Whether stopping now would leave the workspace in a state that the journal does not know.
    pub(crate) fn must_finish(&self) -> bool {
        match self {
            Self::Snapshot(moment) | Self::Sweep { then: moment, .. } => {
                matches!(moment, Moment::Freeze { .. } | Moment::BeforeRestore(_))
            }
            Self::Restore(_) | Self::Merge => true,
            _ => false,
        }
    }
}

/// Why a snapshot is taken.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Moment {
    Start,
    BeforeRound,
    BeforeExecutor(Attempt),
    /// The executor ended. With `retry`, a provider fault cut it short and it goes on afterwards.
    Freeze {
        retry: Option<Attempt>,
    },
    BeforeLook,
    BeforeRestore(Undo),
    Closing,
    /// A check or an audit was due when the run paused. With `recheck`, the readings have lapsed.
    AfterPause {
        task: Box<Task>,
        recheck: bool,
    },
}

/// Why checks run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Purpose {
    /// To show the first manager what the user's checks say.
    Origin,
    Baseline,
    Work,
    Look,
    Closing,
    /// To replace the readings of work that was undone.
    Restored,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Assignment {
    Specify,
    Plan,
    Execute(Attempt),
    Audit(Audit),
    Reply,
}

/// Why an executor is launched.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Attempt {
    First,
    Repair,
    NothingChanged,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Audit {
    pub(crate) kind: AuditKind,
    /// The only requirements that it can pass.
    pub(crate) asked: Vec<RequirementId>,
    /// Those that did not fit this prompt.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) later: Vec<RequirementId>,
    /// What was wrong with the first try, if this is the second.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) fault: Option<String>,
}

/// A rollback that has been decided.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Undo {
    pub(crate) to: Mark,
    pub(crate) cause: RollbackCause,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) begun: Option<Begun>,
}

impl Undo {
    pub(crate) fn new(to: Mark, cause: RollbackCause) -> Self {
        Self { to, cause, begun: None }
    }
}

/// What a restore that is repeated after a crash could no longer tell.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Begun {
    /// The workspace before the first try.
    pub(crate) saved: SnapshotId,
    /// What earlier tries put back.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) reverted: Vec<WorkPath>,
}
