//! A run whose files are restored without taking it up, which works even if its journal is damaged.

use std::time::SystemTime;

use lh_core::machine::{Input, RunState};
use lh_core::workspace::Restored;
use lh_core::{Secrets, SnapshotId};

use super::journal::Appender;
use super::{Run, live, names};
use crate::error::{Error, ErrorKind, IoContext, Result};
use crate::lock::Lock;
use crate::{CheckpointOptions, Checkpoints};

/// A run and its workspace, locked until this is dropped.
#[derive(Debug)]
pub struct LockedRun {
    run: Run,
    _locks: [Lock; 2],
}

/// A run's checkpoints, for looking at its workspace, in which no run can start until this is dropped.
#[derive(Debug)]
pub struct Glance {
    checkpoints: Checkpoints,
    _lock: Lock,
}

impl Glance {
    /// They are for snapshots and previews. A restore needs [`Run::lock_files`].
    pub fn checkpoints(&self) -> &Checkpoints {
        &self.checkpoints
    }
}

impl Run {
    /// Locks its workspace alone, so that the run neither looks live nor gets a later sign of life.
    pub fn glance(&self, options: &CheckpointOptions) -> Result<Glance> {
        live::require_workspace(self)?;
        let lock = live::lock_workspace(self.location(), self.id(), self.root(), self.fence())?;
        Ok(Glance { checkpoints: live::checkpoints(self, options)?, _lock: lock })
    }

    /// Locks a root other than its own, as a run that worked there would.
    pub(crate) fn lock_other_root(&self, root: &crate::Root) -> Result<Lock> {
        live::lock_workspace(self.location(), self.id(), root, None)
    }

    /// Locks it and its workspace, and reads nothing.
    pub fn lock_files(&self) -> Result<LockedRun> {
        Ok(LockedRun { run: self.clone(), _locks: live::lock_both(self)? })
    }

    /// Replays the journal up to any damage, and gives that too.
    pub fn state_before_damage(&self) -> Result<(RunState, Option<Error>)> {
        let mut state = RunState::default();
        let file = self.path(names::JOURNAL);
        if file.try_exists().is_ok_and(|exists| !exists) {
            return Ok((state, Some(Error::damaged(file, "it is gone"))));
        }
        match self.replay_into(&mut state) {
            Err(error) if error.kind() != ErrorKind::Damaged => Err(error),
            replayed => Ok((state, replayed.err())),
        }
    }

    /// Adds an entry, and leaves the time at which the run was last alive as it is. The caller has its lock.
    pub(super) fn append_aside(&self, entry: &lh_core::journal::Entry, secrets: &Secrets) -> Result<()> {
        let json = serde_json::to_vec(entry).map_err(Into::into).at("write", self.dir())?;
        Appender::open(&self.path(names::JOURNAL))?.append(entry.seq, &json)?;
        // The rounds' pages stay as they are, since only the run's own process knew which keys to mask in them.
        crate::views::rebuild(self, u32::MAX, secrets)
    }
}

impl LockedRun {
    /// Opens its checkpoints.
    pub fn checkpoints(&self, options: &CheckpointOptions) -> Result<Checkpoints> {
        live::checkpoints(&self.run, options)
    }

    /// Tells the journal, which comes to `state`, that files were restored `from` a snapshot.
    pub fn record(&self, state: &RunState, from: SnapshotId, restored: Restored, secrets: &Secrets) -> Result<()> {
        let entry = state.decide(Input::FilesRestored(from, restored), SystemTime::now().into());
        self.run.append_aside(&entry.map_err(|why| Error::refused(why, "start a new run"))?, secrets)
    }
}
