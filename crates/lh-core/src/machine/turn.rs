//! The plan in hand, and how long the manager's turns have moved nothing.

use std::collections::VecDeque;
use std::sync::Arc;

use camino::Utf8PathBuf;

use crate::ledger::{Route, Stamp, Step};

/// The manager's latest plan, and the reviews and approvals that plans have passed.
#[derive(Debug, Clone, Default)]
pub(crate) struct Turn {
    pub(crate) route: Option<Arc<Route>>,
    pub(crate) summary: Arc<str>,
    pub(crate) amendments_seen: usize,
    /// How many messages the user has sent since the latest round began.
    pub(crate) new_messages: usize,
    pub(crate) queue: Arc<Queue>,
    /// What the latest auditor would tell the user, and the state that it describes.
    pub(crate) draft_reply: Option<(Stamp, Arc<str>)>,
    pub(crate) outside_writes: Vec<Utf8PathBuf>,
    pub(crate) plan_reviewed: bool,
    pub(crate) step_approved: bool,
    /// Whether a round has started on the route.
    pub(crate) step_begun: bool,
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

/// What is left of the plan, after the route in hand.
#[derive(Debug, Clone, Default)]
pub(crate) struct Queue {
    pub(crate) steps: VecDeque<Step>,
    pub(crate) then_done: bool,
    pub(crate) by_user: bool,
    /// How many steps have left it.
    pub(crate) taken: usize,
}

impl Queue {
    /// Whether the manager has the next word anyway.
    pub(crate) fn is_over(&self) -> bool {
        self.steps.is_empty() && !self.then_done
    }
}

impl Turn {
    /// What was approved or tried for the last route does not count for this one.
    pub(super) fn take(&mut self, route: &Route) {
        (self.route, self.step_begun) = (Some(Arc::new(route.clone())), false);
        (self.step_approved, self.closing_passes, self.closing_disturbances) = (false, 0, 0);
    }
}

/// How long it has been since anything moved.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Momentum {
    pub(crate) refusals: u32,
    pub(crate) turns_without_step: u32,
    /// The manager's waits since its last step. They are not among those turns.
    pub(crate) waits: u32,
    pub(crate) rounds_without_progress: u32,
    /// Rounds since the last solid progress that lesser progress excused.
    pub(crate) excused_rounds: u32,
    pub(crate) escalated: bool,
}
