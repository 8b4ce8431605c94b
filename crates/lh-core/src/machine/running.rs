//! The episode in flight.

use crate::agent::Role;
use crate::journal::Duty;
use crate::ledger::Stamp;
use crate::settings::Backend;
use crate::{EpisodeId, Timestamp};

/// An episode that has started and not yet ended.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Running {
    /// Its number.
    pub episode: EpisodeId,
    /// The round that is under way or being planned.
    pub round: u32,
    /// Its part.
    pub role: Role,
    /// What it was launched for.
    pub duty: Duty,
    /// Who plays it.
    pub backend: Backend,
    /// The lane in which it works, if it does.
    pub lane: Option<u32>,
    /// When it was launched.
    pub since: Timestamp,
    /// What it was shown. A message that arrives meanwhile lapses its verdicts.
    pub(crate) stamp: Stamp,
}
