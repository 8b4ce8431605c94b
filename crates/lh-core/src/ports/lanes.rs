//! Checkouts in which executors work side by side.

use std::sync::Arc;

use async_trait::async_trait;
use camino::Utf8PathBuf;

use crate::agent::Agent;
use crate::workspace::WorkPath;
use crate::{Cancel, PortError, SnapshotId};

/// Private copies of the workspace, numbered from 1. Their snapshots are ones that the
/// [`Workspace`](crate::workspace::Workspace) can compare.
#[async_trait]
pub trait Lanes: Send + Sync {
    /// Makes the lane a copy of the workspace, and drops what was done in it. No executor writes the workspace meanwhile.
    async fn copy(&self, lane: u32, cancel: &Cancel) -> Result<(), PortError>;

    /// Readies the copy for work, and stores its files durably.
    async fn prepare(&self, lane: u32, cancel: &Cancel) -> Result<SnapshotId, PortError>;

    /// The agent of this name, working in the lane.
    fn agent(&self, lane: u32, name: &str) -> Result<Arc<dyn Agent>, PortError>;

    /// Stores the files of the lane that was prepared as `base`, which may have been before a crash.
    async fn collect(&self, lane: u32, base: &SnapshotId) -> Result<SnapshotId, PortError>;

    /// How many of `works`, from the first on, merge into `onto` without a conflict. It changes no file.
    async fn fitting(&self, onto: &SnapshotId, works: &[LaneWork]) -> Result<usize, PortError>;

    /// Merges all of `works` three ways into the workspace, which was `onto`, or none of them. It overwrites
    /// no file that has changed since, and is safe to repeat after a crash.
    async fn merge(&self, onto: &SnapshotId, works: &[LaneWork]) -> Result<Merge, PortError>;
}

/// What was done in a lane.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LaneWork {
    /// Its files before.
    pub base: SnapshotId,
    /// Its files afterwards.
    pub result: SnapshotId,
}

/// How a merge went.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Merge {
    /// The work is in the workspace.
    Done {
        /// The files that someone else has changed since `onto`.
        edited: Vec<WorkPath>,
    },
    /// Nothing was changed.
    Conflict {
        /// The files in the way.
        paths: Vec<WorkPath>,
        /// A file that an executor can read, with the work as a patch.
        patch: Option<Utf8PathBuf>,
    },
}
