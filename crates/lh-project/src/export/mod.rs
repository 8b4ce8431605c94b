//! A run in formats that other tools read.

pub(crate) mod atif;
pub(crate) mod junit;

use lh_core::machine::RunState;
use lh_core::workspace::WorkPath;
use lh_core::{Secrets, SnapshotId};
use lh_store::{Patch, Run};

use crate::error::{Error, Result};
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

/// The changes of one round, or else of the whole run, for reading.
pub(crate) fn diff(run: &Run, state: &RunState, round: Option<u32>) -> Result<Vec<u8>> {
    let mut patch = Vec::new();
    if let Some((from, to)) = ends(run, state, round)? {
        run.history()?.write_patch(from, to, Patch::Readable, &mut patch)?;
    }
    Ok(patch)
}

/// The changes of the whole run, and the files that a key was kept out of.
pub(crate) fn patch(run: &Run, state: &RunState, secrets: &Secrets) -> Result<(Vec<u8>, Vec<WorkPath>)> {
    let Some((from, to)) = ends(run, state, None)? else { return Ok(Default::default()) };
    Ok(run.history()?.patch_without_keys(from, to, secrets)?)
}

/// The snapshots around one round, or else the run's first and its latest.
fn ends<'a>(run: &Run, state: &'a RunState, round: Option<u32>) -> Result<Option<(&'a SnapshotId, &'a SnapshotId)>> {
    if !state.environment().checkpoints {
        let why = run.root().limitation();
        return Err(Error::refused(format!("run {} keeps no checkpoints", run.id())).with_hint_if(why));
    }
    match round {
        Some(round) => ends_of_round(state, round).map(Some),
        None => Ok(state.first_snapshot().zip(state.latest_snapshot())),
    }
}

fn ends_of_round(state: &RunState, index: u32) -> Result<(&SnapshotId, &SnapshotId)> {
    let round = state.round(index).ok_or_else(|| {
        let rounds = count(state.rounds_run(), "round");
        Error::refused(format!("run {} has no round {index}", state.id()))
            .with_hint(format!("it has had {rounds}, counted from 1"))
    })?;
    round.start.as_ref().zip(round.candidate.as_ref()).ok_or_else(|| {
        Error::refused(format!("no snapshot holds the work of round {index}"))
            .with_hint("it is taken when the round's executor ends")
    })
}
