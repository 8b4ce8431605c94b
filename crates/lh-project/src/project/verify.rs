//! Testing a run's records, and running its checks again on the workspace as it is now.

use std::collections::BTreeSet;

use lh_core::journal::{Event, RunStatus};
use lh_core::ledger::Rollback;
use lh_core::machine::{Recheck, RunState};
use lh_core::workspace::{WorkPath, Workspace};
use lh_core::{Cancel, SnapshotId};
use lh_store::{Checkpoints, Run};

use super::ProjectRun;
use crate::desktop::Screen;
use crate::error::{Error, Result};
use crate::site::Site;

/// One step of a verification.
#[derive(Debug)]
#[non_exhaustive]
pub enum Verifying {
    /// The records match their hashes.
    #[non_exhaustive]
    Records {
        /// How many entries the journal has.
        entries: u64,
        /// How many blobs they name.
        blobs: usize,
    },
    /// So do the checkpoints, and each can be restored.
    #[non_exhaustive]
    Checkpoints {
        /// How many snapshots the journal names.
        snapshots: usize,
        /// How many objects those need.
        objects: usize,
    },
    /// The workspace differs from the last verified snapshot, so no audit speaks for it.
    #[non_exhaustive]
    Changed {
        /// The round that verified it.
        round: u32,
        /// The files that differ.
        paths: Vec<WorkPath>,
    },
    /// A check has run again.
    Checked(Box<Recheck>),
}

/// What came of running a run's checks again.
#[derive(Debug)]
#[non_exhaustive]
#[must_use = "checks that do not hold are no error"]
pub struct Verification {
    /// What the run says of itself.
    pub status: RunStatus,
    /// How many checks it has, its score among them.
    pub checks: usize,
    /// How many of those that bear on completion did not hold.
    pub failed: usize,
}

impl ProjectRun {
    /// Tests the records and runs the checks again, telling of each step. It calls no agent, and the checks'
    /// writes do not last. An unfinished run with no check that could show its work to be done is an error.
    pub async fn verify(&self, cancel: &Cancel, mut tell: impl FnMut(Verifying) + Send) -> Result<Verification> {
        let (host, live) = (&self.project.host, self.take()?);
        let (state, blobs, snapshots) = read_records(live.run())?;
        tell(Verifying::Records { entries: state.seq(), blobs });
        // Before any new snapshot, which could store what is missing again and so hide the loss.
        let objects = live.run().history().and_then(|history| {
            let objects = history.verify(state.id(), &snapshots)?;
            history.verify_private(state.id()).map(|()| objects)
        });
        let objects = objects.map_err(|error| Error::from(error).at("the checkpoints cannot all be restored"))?;
        tell(Verifying::Checkpoints { snapshots: snapshots.len(), objects });

        let config = self.saved(&state)?;
        let screen = Screen::open(config.setup.display, host, live.run().root()).await?;
        let site = Site::open(&screen.surround(host), &self.runs, &live, &config).await?;
        later_changes(&state, &site.checkpoints).await?.map(&mut tell);
        let (harness, mut deciding, mut failed) = (site.builder().build(), 0, 0);
        let checks = harness.recheck(&state, cancel, |recheck| {
            deciding += usize::from(recheck.decides);
            failed += usize::from(!recheck.holds && recheck.decides);
            tell(Verifying::Checked(recheck.into()));
        });
        checks.await?;
        screen.close().await;

        let status = state.status();
        if cancel.is_requested() {
            return Err(Error::cancelled("it was stopped before every check had run"));
        }
        if deciding == 0 && status != RunStatus::Complete {
            let message =
                format!("the run is {}, and has no check that could show its work to be done", status.as_str());
            return Err(Error::failed(message).with_hint("`lh-harness status` shows what is still open"));
        }
        let checks = state.checks().count() + usize::from(state.settings().objective.is_some());
        Ok(Verification { status, checks, failed })
    }
}

/// Checks can be run again, but an auditor's verdict speaks only of the files that it saw.
async fn later_changes(state: &RunState, checkpoints: &Checkpoints) -> Result<Option<Verifying>> {
    let Some(verified) = state.checkpoints().next_back() else { return Ok(None) };
    let now = checkpoints.snapshot().await?;
    let changes = checkpoints.changes(&verified.snapshot, &now.id).await?;
    let paths = Vec::from_iter(changes.into_iter().map(|change| change.path));
    Ok((!paths.is_empty()).then_some(Verifying::Changed { round: verified.round, paths }))
}

/// Replays the journal, and reads every blob that it names. The store tests each against its hash.
/// It also gives the snapshots that the journal names.
fn read_records(run: &Run) -> Result<(RunState, usize, BTreeSet<SnapshotId>)> {
    let (mut state, mut blobs, mut snapshots) = (RunState::default(), BTreeSet::new(), BTreeSet::new());
    for entry in run.entries()? {
        let entry = entry?;
        state.apply(&entry);
        snapshots.extend(state.latest_snapshot().cloned());
        snapshots.extend(entry.events.iter().filter_map(|event| match event {
            Event::RolledBack(Rollback { saved, .. }) | Event::FilesRestored { saved, .. } => Some(saved.clone()),
            _ => None,
        }));
        blobs.extend(entry.events.into_iter().filter_map(|event| match event {
            Event::EpisodeStarted { prompt, .. } => Some(prompt),
            Event::EpisodeEnded { reply, .. } => reply,
            Event::Measured(measurement) => Some(measurement.evidence.blob),
            Event::Pictured(shot) => Some(shot.blob),
            Event::Checked { evidence, .. } | Event::Verified { evidence, .. } => Some(evidence.blob),
            _ => None,
        }));
    }
    blobs.iter().try_for_each(|blob| run.blob(blob).map(drop))?;
    Ok((state, blobs.len(), snapshots))
}
