//! A run in formats that other tools read.

pub(crate) mod atif;
pub(crate) mod junit;

use lh_core::machine::RunState;
use lh_core::workspace::{ChangedFile, Lines, WorkPath};
use lh_core::{Secrets, SnapshotId};
use lh_store::{Patch, Run, Runs};

use crate::config::Config;
use crate::error::{Error, Result};
use crate::host::Host;
use crate::site::checkpoint_options;
use lh_core::narration::count;

/// What a run can be exported as.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Every episode with its usage, as an ATIF trajectory.
    Atif,
    /// The requirements and checks, as JUnit XML.
    Junit,
    /// The workbench's page of the run, as one read-only file.
    #[cfg(feature = "web")]
    Html,
    /// All that the run changed, binary files included, for `git apply`. It carries no key that the run wrote.
    Patch,
}

/// The changes of one round, or else of the whole run, for reading. They lead to `now`, if that is given.
pub(crate) fn diff(run: &Run, state: &RunState, round: Option<u32>, now: Option<SnapshotId>) -> Result<Vec<u8>> {
    let mut patch = Vec::new();
    if let Some((from, to)) = ends(run, state, round, now)? {
        run.history()?.write_patch(&from, &to, Patch::Readable, &mut patch)?;
    }
    Ok(patch)
}

/// The same, file by file.
pub(crate) fn changes(
    run: &Run,
    state: &RunState,
    round: Option<u32>,
    now: Option<SnapshotId>,
) -> Result<Vec<(ChangedFile, Lines)>> {
    const ROOM: u64 = 256 << 20;
    let Some((from, to)) = ends(run, state, round, now)? else { return Ok(Vec::new()) };
    let history = run.history()?;
    let files = history.changed_files(&from, &to)?;
    let lines = history.lines(&from, &to, &files, ROOM)?;
    Ok(files.into_iter().zip(lines).collect())
}

/// The changes of the whole run, and the files that a key was kept out of.
pub(crate) fn patch(run: &Run, state: &RunState, secrets: &Secrets) -> Result<(Vec<u8>, Vec<WorkPath>)> {
    let Some((from, to)) = ends(run, state, None, None)? else { return Ok(Default::default()) };
    Ok(run.history()?.patch_without_keys(&from, &to, secrets)?)
}

/// The snapshots around one round, or else the run's first and its latest.
fn ends(
    run: &Run,
    state: &RunState,
    round: Option<u32>,
    now: Option<SnapshotId>,
) -> Result<Option<(SnapshotId, SnapshotId)>> {
    if !state.environment().checkpoints {
        let why = run.root().limitation();
        return Err(Error::refused(format!("run {} keeps no checkpoints", run.id())).with_hint_if(why));
    }
    match round {
        Some(round) => ends_of_round(state, round, now).map(Some),
        None => Ok(state.first_snapshot().cloned().zip(now.or(state.latest_snapshot().cloned()))),
    }
}

/// A snapshot of the workspace as it is now, of a run that is not live. Its journal stays as it is.
pub(crate) fn present_files(host: &Host, run: &Run, state: &RunState) -> Result<SnapshotId> {
    crate::trust::require_own(host, run)?;
    let runs = Runs::new(run.workspace(), &host.state_dir, run.dir().parent())?;
    let glance = run.glance(&checkpoint_options(host, &runs, &Config::saved(state.settings())?))?;
    Ok(glance.checkpoints().snapshot_blocking()?.id)
}

fn ends_of_round(state: &RunState, index: u32, now: Option<SnapshotId>) -> Result<(SnapshotId, SnapshotId)> {
    let round = state.round(index).ok_or_else(|| {
        let rounds = count(state.rounds_run(), "round");
        Error::refused(format!("run {} has no round {index}", state.id()))
            .with_hint(format!("it has had {rounds}, counted from 1"))
    })?;
    round.start.clone().zip(now.or(round.candidate.clone())).ok_or_else(|| {
        Error::refused(format!("no snapshot holds the work of round {index}"))
            .with_hint("it is taken when the round's executor ends")
    })
}
