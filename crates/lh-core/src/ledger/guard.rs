//! The guard: the suites that the project has now, and the floor that each is held to.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{CheckState, Reading};
use crate::CheckId;
use crate::check::Suite;

/// The id of a project's only suite. In a reply it means every suite.
pub(crate) const GUARD: &str = "guard";

/// One of the project's suites, under the name that the run knows it by.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct GuardedSuite {
    /// `guard`, or with several, `guard-1`, `guard-2` and so on. It stays when the suite moves or changes its command.
    pub id: CheckId,
    /// Where it is, and what runs it.
    #[serde(flatten)]
    pub suite: Suite,
    /// The user's check that runs it. The suite is then no check of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run_by: Option<CheckId>,
}

/// The suites that have been found.
#[derive(Debug, Clone, Default)]
pub(crate) struct Guard {
    /// Those of the latest look, once there has been one.
    pub(crate) found: Option<Arc<[GuardedSuite]>>,
    /// Those from before the present step's executor started.
    pub(crate) baseline: Option<Arc<[GuardedSuite]>>,
    /// The last form of every suite that the run has known.
    pub(crate) known: Arc<BTreeMap<CheckId, Suite>>,
    /// The readings of those that are no check now. A repair or a rollback may bring one back.
    pub(super) shelved: BTreeMap<CheckId, Arc<CheckState>>,
}

impl Guard {
    pub(crate) fn suites(&self) -> &[GuardedSuite] {
        self.found.as_deref().unwrap_or_default()
    }

    pub(crate) fn suite(&self, id: &CheckId) -> Option<&Suite> {
        self.suites().iter().find(|found| found.id == *id).map(|found| &found.suite)
    }
}

/// What a suite must show at the end, beyond its first reading. Each part goes with the round that it came from.
#[derive(Debug, Clone, Default)]
pub(crate) struct Floor {
    /// Readings that it must be no worse than. One is dropped once a later one is as good.
    pub(crate) readings: Vec<(u32, Arc<Reading>)>,
    /// Tests that a step added and left failing. With no names, the whole suite is meant.
    pub(crate) added: Vec<(u32, Arc<[String]>)>,
    /// Tests that a step added because the user asked for ones that fail.
    pub(crate) wanted: Vec<(u32, Arc<[String]>)>,
}

impl Floor {
    pub(super) fn keep_rounds(&mut self, rounds: &BTreeSet<u32>) {
        self.readings.retain(|(round, _)| rounds.contains(round));
        self.wanted.retain(|(round, _)| rounds.contains(round));
        self.added.retain(|(round, _)| rounds.contains(round));
    }
}
