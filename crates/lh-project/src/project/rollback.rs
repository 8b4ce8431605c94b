//! Putting the workspace back as a round left it.

use lh_core::SnapshotId;
use lh_core::journal::{End, Event};
use lh_core::ledger::{Rollback, RollbackCause};
use lh_core::machine::RollbackTarget;
use lh_core::workspace::Scope;
use lh_store::RestorePreview;

use super::ProjectRun;
use crate::error::{Error, Result};
use crate::site::{Site, checkpoint_options};

impl ProjectRun {
    /// Puts the workspace back, after saving what is there.
    pub async fn roll_back(&self, target: RollbackTarget) -> Result<Rollback> {
        let live = self.take()?;
        let (config, seq) = live.run().state().map(|state| (self.saved(&state), state.seq()))?;
        let site = Site::open(&self.project.host, &self.runs, &live, &config?).await?;
        let state = site.builder().build().roll_back(target).await?;
        for entry in live.run().entries_after(seq)? {
            for event in entry?.events {
                if let Event::RolledBack(rollback @ Rollback { cause: RollbackCause::User, .. }) = event {
                    return Ok(rollback);
                }
            }
        }
        Err(match state.end() {
            Some(End::Failed { message, hint, .. }) => Error::failed(message).with_hint_if(hint.as_deref()),
            _ => Error::failed("the rollback was stopped before it changed anything"),
        })
    }

    /// What a rollback to this snapshot would do. It changes nothing.
    pub async fn preview_rollback(&self, to: &SnapshotId) -> Result<RestorePreview> {
        let live = self.take()?;
        let config = self.saved(&live.run().state()?)?;
        let checkpoints = live.checkpoints(&checkpoint_options(&self.project.host, &self.runs, &config))?;
        Ok(checkpoints.preview(to, &Scope::ALL).await?)
    }
}
