//! What happens to a step that starts before its turn.

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use crate::agent::Usage;
use crate::ledger::Step;
use crate::workspace::WorkPath;
use crate::{EpisodeId, RequirementId, SnapshotId};

/// An event of a [lane](crate::machine::Lane). Its executor starts and ends like any other episode.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "lane_event", rename_all = "snake_case")]
#[non_exhaustive]
pub enum LaneEvent {
    /// A queued step starts in a checkout.
    #[non_exhaustive]
    Opened {
        /// Which checkout, from 1.
        lane: u32,
        /// Its executor.
        episode: EpisodeId,
        /// The step.
        step: Step,
        /// The checkout's files before the work.
        base: SnapshotId,
    },
    /// The work waits for its turn.
    #[non_exhaustive]
    Finished {
        /// Its executor.
        episode: EpisodeId,
        /// The checkout's files afterwards.
        result: SnapshotId,
        /// The executor's claim.
        account: String,
        /// A provider fault cut it short, so an executor goes on with it once it is merged.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        goes_on: bool,
    },
    /// The plan no longer has the step, so its executor is being ended.
    #[non_exhaustive]
    CalledOff {
        /// That executor.
        episode: EpisodeId,
    },
    /// There is no work to merge, or the plan has no use for it.
    #[non_exhaustive]
    Dropped {
        /// Its executor.
        episode: EpisodeId,
        /// Those of its step.
        requirements: Vec<RequirementId>,
        /// What it cost.
        usage: Usage,
        /// Why.
        cause: DropCause,
    },
    /// The next round is that of these lanes, and so of as many steps.
    #[non_exhaustive]
    Taken {
        /// Their executors, in the order of the queue.
        episodes: Vec<EpisodeId>,
        /// Their steps as one.
        step: Step,
    },
    /// Their work is in the workspace, and has yet to be checked.
    Merged,
    /// It could not be merged, so an executor does the step in the workspace.
    Conflicted(Conflict),
    /// A round of several lanes was undone. Their steps are queued again, each for a round of its own.
    Parted,
    /// No checkout could be made, so steps run one at a time until the run is resumed.
    #[non_exhaustive]
    Closed {
        /// Why not.
        reason: String,
    },
}

/// Why a lane's work is not merged.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DropCause {
    /// A new plan left its step out.
    Replanned,
    /// A stop or a provider cut it short before it changed anything. The step can have another lane.
    CutShort,
    /// Its executor could not work there, or its files could not be read. The step waits for its turn.
    Failed,
}

/// Work that does not fit the present files.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Conflict {
    /// Some of the files in the way.
    pub paths: Vec<WorkPath>,
    /// As much of the lane's diff as a prompt can hold.
    pub diff: String,
    /// A file with all of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub patch: Option<Utf8PathBuf>,
}
