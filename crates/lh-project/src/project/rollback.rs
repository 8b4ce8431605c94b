//! Putting the workspace back as a round left it.

use std::sync::{Arc, OnceLock};

use lh_core::journal::{End, Entry, Event};
use lh_core::ledger::{Rollback, RollbackCause};
use lh_core::machine::{RollbackTarget, RunState};
use lh_core::ports::Observer;
use lh_core::workspace::Scope;
use lh_core::{SnapshotId, async_trait};
use lh_store::RestorePreview;

use super::ProjectRun;
use crate::error::{Error, Result};
use crate::site::{Site, checkpoint_options};

impl ProjectRun {
    /// Puts the workspace back, after saving what is there.
    pub async fn roll_back(&self, target: RollbackTarget) -> Result<Rollback> {
        let live = self.take()?;
        let config = self.saved(&live.run().state()?)?;
        let site = Site::open(&self.project.host, &self.runs, &live, &config).await?;

        let witness = Arc::new(Witness::default());
        let state = site.builder().observer(witness.clone()).build().roll_back(target).await?;
        match (witness.0.get(), state.end()) {
            (Some(rollback), _) => Ok(rollback.clone()),
            (None, Some(End::Failed { message, hint, .. })) => {
                Err(Error::failed(message).with_hint_if(hint.as_deref()))
            }
            (None, _) => Err(Error::failed("the rollback was stopped before it changed anything")),
        }
    }

    /// What a rollback to this snapshot would do. It changes nothing.
    pub async fn preview_rollback(&self, to: &SnapshotId) -> Result<RestorePreview> {
        let live = self.take()?;
        let config = self.saved(&live.run().state()?)?;
        let checkpoints = live.checkpoints(&checkpoint_options(&self.project.host, &self.runs, &config))?;
        Ok(checkpoints.preview(to, &Scope::ALL).await?)
    }
}

/// Keeps what the restore did.
#[derive(Default)]
struct Witness(OnceLock<Rollback>);

#[async_trait]
impl Observer for Witness {
    async fn entry(&self, entry: &Entry, _: &RunState) {
        for event in &entry.events {
            if let Event::RolledBack(rollback @ Rollback { cause: RollbackCause::User, .. }) = event {
                self.0.get_or_init(|| rollback.clone());
            }
        }
    }
}
