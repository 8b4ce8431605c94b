//! The observer that publishes each checkpoint of a run as it is made.

use lh_core::journal::{Entry, Event};
use lh_core::ledger::Checkpoint;
use lh_core::machine::RunState;
use lh_core::narration::Message;
use lh_core::ports::Observer;
use lh_core::workspace::WorkPath;
use lh_core::{PortError, async_trait};
use parking_lot::Mutex;

use super::Branch;
use crate::error::Result;
use crate::{History, Run};

/// Keeps a [`Branch`] up to date with a run. Each commit's message says how it was verified.
///
/// A failure does not stop the run. It is tried again at the next checkpoint, resume and ending.
#[derive(Debug)]
pub struct Publisher {
    branch: Branch,
    history: History,
    outcome: Mutex<Result<Option<String>>>,
}

impl Publisher {
    /// Publishes the checkpoints of `run` on top of the commit that was checked out when it began.
    /// What the user had not committed by then gets a first commit of its own.
    pub fn new(branch: Branch, run: &Run) -> Result<Self> {
        Ok(Self { branch, history: run.history()?, outcome: Mutex::new(Ok(None)) })
    }

    /// The branch's tip, or why the last attempt failed. Tell the user when the run ends.
    pub fn outcome(&self) -> Result<Option<String>, PortError> {
        Ok(self.outcome.lock().clone()?)
    }

    /// The files that a key was kept out of. Tell the user that too.
    pub fn withheld(&self) -> Vec<WorkPath> {
        self.branch.withheld()
    }

    async fn publish(&self, state: &RunState) -> Result<Option<String>> {
        let mut checkpoints: Vec<_> = state.checkpoints().collect();
        // A closing audit verifies the same files again.
        checkpoints.dedup_by(|later, earlier| later.snapshot == earlier.snapshot);
        let mut after = 0;
        let commit = |checkpoint: &Checkpoint| {
            let message = Message::of_rounds(state, std::mem::replace(&mut after, checkpoint.round), checkpoint.round);
            (checkpoint.snapshot.clone(), message.for_commit())
        };
        let commits: Vec<_> = checkpoints.into_iter().map(commit).collect();
        let Some(start) = state.bases().first().filter(|_| !commits.is_empty()) else { return Ok(None) };
        let branch = self.branch.clone().starting_from(start.seen.snapshot.clone());
        branch.publish(&self.history, start.commit.as_deref(), &commits).await
    }
}

#[async_trait]
impl Observer for Publisher {
    async fn entry(&self, entry: &Entry, state: &RunState) {
        let is_due = |event: &Event| matches!(event, Event::Checkpointed(_) | Event::Resumed { .. } | Event::Ended(_));
        if entry.events.iter().any(is_due) {
            let outcome = self.publish(state).await;
            *self.outcome.lock() =
                outcome.inspect_err(|error| tracing::warn!(%error, "a checkpoint was not published"));
        }
    }
}
