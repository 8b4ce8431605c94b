//! A run's status as a reader must take it: a journal goes on saying "running" after its process dies.

use std::fmt;

use lh_core::EpisodeId;
use lh_core::agent::Usage;
use lh_core::journal::RunStatus;
use lh_core::machine::RunState;
use lh_store::{Holder, Run};
use serde::Serialize;

use crate::error::Result;

/// Where a run stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    /// Its process is gone, and it never got to end.
    Dead,
    /// Its records do not say.
    Unknown,
    /// What the run says of itself, and is true.
    #[serde(untagged)]
    Is(RunStatus),
}

impl Standing {
    /// From what the records say, and whether a process has the run.
    pub fn new(status: Option<RunStatus>, is_live: bool) -> Self {
        match status {
            Some(RunStatus::Running | RunStatus::Waiting) if !is_live => Self::Dead,
            Some(status) => Self::Is(status),
            None => Self::Unknown,
        }
    }
}

impl fmt::Display for Standing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Is(status) => status.as_str(),
            Self::Dead => "dead",
            Self::Unknown => "unknown",
        })
    }
}

/// A run at one moment, with the process that has it.
#[derive(Debug)]
#[non_exhaustive]
pub struct Sighting {
    /// What its journal comes to.
    pub state: RunState,
    /// The process that has it, if it is live.
    pub holder: Option<Holder>,
}

impl Sighting {
    /// Looks at a run, which may be live.
    pub fn of(run: &Run) -> Result<Self> {
        // A run that ends or is resumed while its journal is read is not dead.
        let before = run.holder()?;
        let state = run.state()?;
        let holder = run.holder()?.or(before.filter(|_| state.end().is_none()));
        Ok(Self { state, holder })
    }

    /// Adds what a run that died had [used since its last entry](RunState::cut_off).
    pub(crate) fn with_cut_off(self, run: &Run) -> Self {
        if self.holder.is_some() {
            return self;
        }
        let trajectory = |episode| run.trajectory(episode).unwrap_or_default();
        Self { state: self.state.cut_off(trajectory, run.last_alive()), holder: None }
    }

    /// Where it stands.
    pub fn standing(&self) -> Standing {
        Standing::new(Some(self.state.status()), self.holder.is_some())
    }
}

/// What an episode has used that no entry tells yet, because it runs or its process died.
pub(crate) fn used_by(run: &Run, episode: EpisodeId) -> Usage {
    Usage::reported_in(&run.trajectory(episode).unwrap_or_default())
}
