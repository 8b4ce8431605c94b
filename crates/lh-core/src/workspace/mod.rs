//! Checkpoints of the files that agents work on.

mod class;
mod globs;
mod path;
mod review;
mod side_effect;

use std::fmt::Debug;
use std::ops::RangeInclusive;

use async_trait::async_trait;
use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

pub use crate::tamper::settings_file::steers_tests;
pub use class::Class;
pub use globs::{Globs, InvalidGlob};
pub use path::WorkPath;
pub use review::{ChangedFile, Lines, Unshown};
pub use side_effect::{SideEffect, SideEffectKind};

use crate::ledger::UndoneFile;
use crate::{PortError, Secrets, SnapshotId, Timestamp};

/// Takes, compares and restores snapshots.
///
/// Paths are relative to the root of what is snapshotted, which may be above the agents' working
/// folder. Protected files are in every snapshot, even if they are ignored.
#[async_trait]
pub trait Workspace: Send + Sync {
    /// Stores the present content durably.
    async fn snapshot(&self) -> Result<Snapshot, PortError>;

    /// The files and links that differ between two snapshots, sorted by path.
    async fn changes(&self, from: &SnapshotId, to: &SnapshotId) -> Result<Vec<Change>, PortError>;

    /// The files of `to` that hold one of `secrets` which the work of `from` did not have. The default finds none.
    async fn new_keys(
        &self,
        _from: &SnapshotId,
        _to: &SnapshotId,
        _secrets: &Secrets,
    ) -> Result<Vec<WorkPath>, PortError> {
        Ok(Vec::new())
    }

    /// Copies out the binary files of `from` that `to` has changed or removed, for an auditor to read.
    /// None is private or holds one of `secrets`. The default copies nothing.
    async fn originals(
        &self,
        _from: &SnapshotId,
        _to: &SnapshotId,
        _secrets: &Secrets,
    ) -> Result<Option<Originals>, PortError> {
        Ok(None)
    }

    /// Makes the paths in `scope` what they were in `to`, after taking a snapshot of what is there.
    ///
    /// It never removes or overwrites what no snapshot holds, and is safe to repeat after a crash.
    /// Given a [whole](Snapshot::whole) id, it also covers private files and lost history, and saves them.
    async fn restore(&self, to: &SnapshotId, scope: &Scope) -> Result<Restored, PortError>;

    /// Follows a restore to `onto`: makes each file of `edits` what it was there, with those edits alone applied
    /// in order. It is safe to repeat. The default leaves each file whole, to whoever changed it last.
    async fn merge(&self, _onto: &SnapshotId, _edits: &[Edit], restored: Restored) -> Result<Restored, PortError> {
        Ok(restored)
    }

    /// Those of `paths` at or under which the snapshot holds a file. It is asked of what a frozen
    /// episode or check wrote to its overlay. The default, all of them, takes a cache for part of the work.
    async fn held(&self, _snapshot: &SnapshotId, paths: &[WorkPath]) -> Result<Vec<WorkPath>, PortError> {
        Ok(paths.to_vec())
    }

    /// Whether the snapshot holds a file that `wanted` accepts. The default takes that on trust.
    async fn holds_any(&self, _snapshot: &SnapshotId, _wanted: PathFilter) -> Result<bool, PortError> {
        Ok(true)
    }

    /// The files that a snapshot would hold, and that changed after `moment` by a clock that cannot be set back.
    async fn modified_after(&self, _moment: Timestamp) -> Result<Vec<WorkPath>, PortError> {
        Ok(Vec::new())
    }

    /// What differs between two [whole](Snapshot::whole) snapshots, outside the work. With the time at which
    /// an executor started from the first, that includes what has been done to the dependencies since.
    async fn side_effects(
        &self,
        _from: &SnapshotId,
        _to: &SnapshotId,
        _executor_started: Option<Timestamp>,
    ) -> Result<Vec<SideEffect>, PortError> {
        Ok(Vec::new())
    }

    /// Each file that got one of `secrets` in a commit of the run's executors, as `COMMIT:PATH`, and each
    /// such message, as `COMMIT:(message)`. It is asked just after [`Self::side_effects`], and covers the whole run,
    /// since no restore takes a commit back. An unignored copy of a private file with one counts too.
    async fn keys_outside_work(&self, _secrets: &Secrets) -> Result<Vec<WorkPath>, PortError> {
        Ok(Vec::new())
    }

    /// Follows a restore: takes away the output that was written within `times`, and notes that in `restored`.
    async fn discard_output(
        &self,
        _times: &[RangeInclusive<Timestamp>],
        restored: Restored,
    ) -> Result<Restored, PortError> {
        Ok(restored)
    }

    /// For each path, a number that changes when the file does, or `None` if it is gone. An
    /// [added package](SideEffectKind::PackageAdded) also counts as gone while a manifest names it.
    async fn statuses(&self, paths: &[WorkPath]) -> Result<Vec<Option<u64>>, PortError> {
        Ok(vec![None; paths.len()])
    }

    /// Lets go of the private files of whole snapshots other than these, the first, the latest, and those
    /// that a restore saved.
    async fn keep_only(&self, _needed: &[SnapshotId]) -> Result<(), PortError> {
        Ok(())
    }

    /// A value that changes whenever a file changes that is neither in snapshots nor told as a side effect.
    ///
    /// It is asked for just after a snapshot, whose list of such files it may use.
    async fn ignored_fingerprint(&self) -> Result<u64, PortError> {
        Ok(0)
    }
}

/// Tells the paths that are wanted from the others.
pub type PathFilter = Box<dyn Fn(&WorkPath) -> bool + Send + Sync>;

/// The workspace at one moment.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Snapshot {
    /// Names the content of the work.
    pub id: SnapshotId,
    /// Names that together with the other [classes](Class), where the workspace keeps them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub whole: Option<SnapshotId>,
    /// The commit that the user's repository had checked out, if it is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub head: Option<String>,
    /// There was a repository, and no git could read it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_unread_repository: bool,
    /// The branch that was checked out, or `HEAD` if none was.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
}

impl Snapshot {
    /// A snapshot of this content, taken while the repository was at `head`.
    pub fn new(id: SnapshotId, head: Option<String>) -> Self {
        Self { id, head, ..Self::default() }
    }

    /// The id that names the most. It stands for `id` wherever only the work is read.
    pub fn whole(&self) -> &SnapshotId {
        self.whole.as_ref().unwrap_or(&self.id)
    }

    /// Whether the repository of `earlier` is gone or ruined.
    pub fn has_lost_repository_of(&self, earlier: &Self) -> bool {
        let is_gone = earlier.has_unread_repository && !self.has_unread_repository;
        self.head.is_none() && (earlier.head.is_some() || is_gone)
    }
}

/// One file that differs between two snapshots.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// The file.
    pub path: WorkPath,
    /// What happened to it.
    pub kind: ChangeKind,
    /// Unified-diff hunks, from the first `@@` line on. Absent for a binary or very large file, a
    /// change of mode alone, and once a comparison has produced several megabytes, the larger files first.
    pub hunks: Option<String>,
    /// The text that the hunks apply to, if the file was modified and it is at hand. With it, findings
    /// know which test or table a line lies in.
    pub before: Option<String>,
    /// Whether it got a key that the work did not have.
    pub(crate) adds_key: bool,
    /// For an addition, the removed file that had the same content. That removal is a change of its own.
    pub moved_from: Option<WorkPath>,
}

impl Change {
    /// A change to one file.
    pub fn new(path: impl Into<WorkPath>, kind: ChangeKind, hunks: Option<String>) -> Self {
        Self { path: path.into(), kind, hunks, before: None, adds_key: false, moved_from: None }
    }

    /// The changes as a reader wants them: a move is one change, with no lines.
    pub fn with_moves_joined(changes: &[Self]) -> Vec<Self> {
        let moved: std::collections::BTreeSet<_> = changes.iter().filter_map(|it| it.moved_from.as_ref()).collect();
        let join = |change: &Self| match change.moved_from {
            Some(_) => Self { hunks: Some(String::new()), ..change.clone() },
            None => change.clone(),
        };
        changes.iter().filter(|change| !moved.contains(&change.path)).map(join).collect()
    }
}

/// What happened to a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    /// It is new.
    Added,
    /// Its content, type or mode differs.
    Modified,
    /// It is gone.
    Removed,
}

/// Earlier versions of files, each under its own path in a folder that lasts as long as this.
#[derive(Debug)]
#[non_exhaustive]
pub struct Originals {
    /// The folder.
    pub folder: Utf8PathBuf,
    /// The files.
    pub paths: Vec<WorkPath>,
    _owner: Box<dyn Debug + Send + Sync>,
}

impl Originals {
    /// The files in `folder`, which `owner` removes when it is dropped.
    pub fn new(folder: Utf8PathBuf, paths: Vec<WorkPath>, owner: impl Debug + Send + Sync + 'static) -> Self {
        Self { folder, paths, _owner: Box::new(owner) }
    }
}

/// What the user changed between two snapshots.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Edit {
    /// The workspace before.
    pub before: SnapshotId,
    /// The workspace afterwards.
    pub after: SnapshotId,
    /// The files. Any other difference is not theirs.
    pub paths: Vec<WorkPath>,
}

impl Edit {
    /// A change to these files.
    pub fn new(before: SnapshotId, after: SnapshotId, paths: Vec<WorkPath>) -> Self {
        Self { before, after, paths }
    }
}

/// The paths that a restore covers. It will not grow, since a workspace must obey every variant.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Scope {
    /// Everything but these files, which stay as they are now.
    Except(Vec<WorkPath>),
    /// These files alone.
    Only(Vec<WorkPath>),
}

impl Scope {
    /// Every path.
    pub const ALL: Self = Self::Except(Vec::new());
}

/// What a restore did.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Restored {
    /// The snapshot that keeps what was there before.
    pub saved: SnapshotId,
    /// The workspace afterwards.
    pub now: Snapshot,
    /// The files that were put back or removed.
    pub reverted: Vec<WorkPath>,
    /// Files that differ but were left, because no snapshot holds their content.
    pub left: Vec<WorkPath>,
    /// Files that are gone and could not be put back, for the same reason.
    pub lost: Vec<WorkPath>,
    /// Files in which the user's edit could not be parted from undone work. They are as the user left them.
    pub conflicts: Vec<WorkPath>,
    /// Those of `reverted` that were missing, so that nothing was taken away. The driver finds those of the work.
    pub recreated: Vec<WorkPath>,
    /// What earlier rollbacks took away, and this one brought back. The driver finds that too.
    pub(crate) returned: Vec<UndoneFile>,
    /// What is still as the undone work left it, each with its [status](Workspace::statuses).
    pub(crate) remains: Vec<(WorkPath, u64)>,
    /// Whether output of the undone work was taken away.
    pub has_discarded: bool,
    /// The folder in which that output now lies.
    pub output_kept_in: Option<String>,
}

impl Restored {
    /// A restore that left nothing out.
    pub fn new(saved: SnapshotId, now: Snapshot, reverted: Vec<WorkPath>) -> Self {
        Self { saved, now, reverted, ..Self::default() }
    }
}
