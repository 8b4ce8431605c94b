//! A run in formats that other tools read.

pub(crate) mod atif;
pub(crate) mod junit;

use lh_core::SnapshotId;
use lh_core::machine::RunState;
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
    /// All that the run changed, binary and secret files included, for `git apply`.
    Patch,
}

/// The changes of one round, or else from the start of the run to its latest snapshot.
pub(crate) fn patch(run: &Run, state: &RunState, round: Option<u32>, kind: Patch) -> Result<Vec<u8>> {
    if !state.environment().checkpoints {
        let why = run.root().limitation();
        return Err(Error::refused(format!("run {} keeps no checkpoints", run.id())).with_hint_if(why));
    }
    let ends = match round {
        Some(round) => Some(ends_of_round(state, round)?),
        None => state.first_snapshot().zip(state.latest_snapshot()),
    };
    let mut patch = Vec::new();
    if let Some((from, to)) = ends {
        run.history()?.write_patch(from, to, kind, &mut patch)?;
    }
    Ok(patch)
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
