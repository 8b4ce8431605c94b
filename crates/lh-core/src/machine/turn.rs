//! The plan in hand, and how long the manager's turns have moved nothing.

use std::sync::Arc;

use camino::Utf8PathBuf;

use crate::ledger::{Route, Stamp};

/// The manager's latest plan, and the reviews and approvals that plans have passed.
#[derive(Debug, Clone, Default)]
pub(crate) struct Turn {
    pub(crate) route: Option<Arc<Route>>,
    pub(crate) summary: Arc<str>,
    pub(crate) amendments_seen: usize,
    /// Whether the user has said something since the latest round began.
    pub(crate) is_amended: bool,
    pub(crate) outside_writes: Vec<Utf8PathBuf>,
    pub(crate) plan_reviewed: bool,
    pub(crate) step_approved: bool,
    pub(crate) closing_passes: u32,
    pub(crate) closing_disturbances: u32,

    /// The revision that last came through a review.
    pub(crate) reviewed_revision: Option<u32>,
    pub(crate) times_sent_back: u32,
    pub(crate) contract_approved: bool,
    pub(crate) completion_approved: Option<Stamp>,
    /// The state that the second auditor said no to.
    pub(crate) dissent: Option<Stamp>,
    pub(crate) approved_writes: Vec<Utf8PathBuf>,
}

/// How long it has been since anything moved.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Momentum {
    pub(crate) refusals: u32,
    pub(crate) turns_without_step: u32,
    pub(crate) rounds_without_progress: u32,
    /// Rounds since the last solid progress that lesser progress excused.
    pub(crate) excused_rounds: u32,
    pub(crate) escalated: bool,
}
