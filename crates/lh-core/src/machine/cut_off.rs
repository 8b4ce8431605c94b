//! What a run did after its last entry, which only a resume would record.

use std::time::Duration;

use super::RunState;
use super::task::{Moment, Task};
use crate::agent::{Activity, Usage};
use crate::{EpisodeId, Timestamp};

/// How long after its last sign of life a harness, and the executor that dies with it, may have written.
pub const DEATH_MARGIN: Duration = Duration::from_secs(1);

impl RunState {
    /// Whether an executor has been at work since the latest snapshot.
    pub fn has_unsaved_work(&self) -> bool {
        self.running.as_ref().is_some_and(|running| running.role.is_executor())
            || matches!(
                self.task,
                Task::Snapshot(Moment::Freeze { .. }) | Task::Sweep { then: Moment::Freeze { .. }, .. }
            )
    }

    /// For showing a run that no process has: its spending gains the time until it was `last_alive`, and what the
    /// `trajectory` of each episode in flight reports. Those may have used more, so the cost is then a floor.
    ///
    /// No entry must be decided from or applied to the result.
    #[must_use]
    pub fn cut_off(mut self, trajectory: impl Fn(EpisodeId) -> Vec<Activity>, last_alive: Option<Timestamp>) -> Self {
        if self.running.is_some() || (self.end.is_none() && self.gate.is_none()) {
            self.spending.elapsed += last_alive.unwrap_or_default().since(self.now);
        }
        for running in Vec::from_iter(self.in_flight().cloned()) {
            let usage = self.priced(Usage::reported_in(&trajectory(running.episode)), &running.backend);
            self.spending.add(running.role, &usage, true);
        }
        self
    }
}
