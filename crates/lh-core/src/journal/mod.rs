//! The record of a run. Every view of it, and its state, is derived from these entries.

mod awaiting;
mod blocker;
mod end;
mod event;
mod gate;
mod lane;
mod note;

use serde::{Deserialize, Serialize};

pub use awaiting::{Awaited, Awaiting};
pub use blocker::Blocker;
pub use end::{End, RunStatus};
pub use event::{Bookkeeping, Duty, Event, ToolUse, Wait};
pub use gate::{Approval, BudgetKind, Gate, Stall};
pub use lane::{Conflict, DropCause, LaneEvent};
pub use note::Note;

use crate::Timestamp;

/// One decision. Its events are stored together or not at all, so every prefix of a journal resumes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Entry {
    /// Its place in the journal, from 1.
    pub seq: u64,
    /// When it was decided.
    pub at: Timestamp,
    /// What was decided.
    pub events: Vec<Event>,
}
