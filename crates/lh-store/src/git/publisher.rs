//! The observer that publishes each checkpoint of a run as it is made.

use lh_core::journal::{Entry, Event};
use lh_core::ledger::{Checkpoint, Grounds};
use lh_core::machine::RunState;
use lh_core::narration::resting_on;
use lh_core::ports::Observer;
use lh_core::text::one_line;
use lh_core::workspace::{Snapshot, WorkPath};
use lh_core::{PortError, async_trait};
use parking_lot::Mutex;

use super::Branch;
use crate::error::Result;
use crate::parallel::blocking;
use crate::{History, Run};

/// Keeps a [`Branch`] up to date with a run. Each commit's message gives the evidence.
///
/// A failure does not stop the run. It is tried again at the next checkpoint, resume and ending.
#[derive(Debug)]
pub struct Publisher {
    branch: Branch,
    run: Run,
    history: History,
    outcome: Mutex<Result<Option<String>>>,
}

impl Publisher {
    /// Publishes the checkpoints of `run` on top of the commit that was checked out when it began.
    /// What the user had not committed by then gets a first commit of its own.
    pub fn new(branch: Branch, run: &Run) -> Result<Self> {
        Ok(Self { branch, run: run.clone(), history: run.history()?, outcome: Mutex::new(Ok(None)) })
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
        let commit = |checkpoint: &Checkpoint| (checkpoint.snapshot.clone(), message(checkpoint, state));
        let commits: Vec<_> = checkpoints.into_iter().map(commit).collect();
        if commits.is_empty() {
            return Ok(None);
        }
        let run = self.run.clone();
        let Some(start) = blocking(move || first_snapshot(&run)).await? else { return Ok(None) };
        let branch = self.branch.clone().starting_from(start.id);
        branch.publish(&self.history, start.head.as_deref(), &commits).await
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

fn first_snapshot(run: &Run) -> Result<Option<Snapshot>> {
    for entry in run.entries()? {
        for event in entry?.events {
            if let Event::Snapshotted { snapshot, .. } = event {
                return Ok(Some(snapshot));
            }
        }
    }
    Ok(None)
}

fn message(checkpoint: &Checkpoint, state: &RunState) -> String {
    let subject = state.round(checkpoint.round).map_or("Verify the present files", |round| &round.goal);
    let mut message = format!("{}\n\nVerified in round {}:\n", one_line(subject, 68), checkpoint.round);
    for (id, evidence) in &checkpoint.verified {
        let requirement = state.requirements().find(|requirement| requirement.id == *id);
        let text = requirement.map_or("", |requirement| &requirement.terms.text);
        let grounds = resting_on(requirement.and_then(|requirement| requirement.grounds()).unwrap_or(Grounds::NoCheck));
        let (id, text, summary) = (one_line(id.as_str(), 80), one_line(text, 300), one_line(&evidence.summary, 600));
        message += &format!("\n- {id}: {text}\n  Verified {}. {}: {summary}\n", grounds.en(), evidence.id);
    }
    message
}
