//! Turning the stored task into something that a driver can do.

use std::time::Duration;

use super::sharing::Group;
use super::task::{Assignment, Moment, Task};
use super::{DeskNeeds, RunState};
use crate::agent::{Episode, Role};
use crate::check::{ProbeRequest, Status};
use crate::journal::{Awaiting, End, Gate};
use crate::ledger::{CheckOwner, CheckState, RollbackCause, Watch};
use crate::ports::LaneWork;
use crate::settings::Settings;
use crate::workspace::{Edit, Scope, WorkPath};
use crate::{EpisodeId, SnapshotId, Timestamp};

/// A check may take this many times as long as it did before, and at least [`SHORTEST_CHECK_LIMIT`].
const CHECK_SLOWDOWN: u32 = 10;
const SHORTEST_CHECK_LIMIT: Duration = Duration::from_secs(120);

/// The time limit of a command that once took this long to succeed.
pub(super) fn scaled_limit(took: Duration, settings: &Settings) -> Duration {
    took.saturating_mul(CHECK_SLOWDOWN).max(SHORTEST_CHECK_LIMIT.min(settings.check_timeout))
}

/// What a run needs from its driver.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Next {
    /// [`Input::Start`](super::Input::Start).
    Start,
    /// An effect to perform.
    Effect(Effect),
    /// The outcome of an episode that has been launched.
    Running(EpisodeId),
    /// The end of a lane's episode.
    Lanes,
    /// [`Input::Woke`](super::Input::Woke), at this time.
    Wait(Timestamp),
    /// [`Input::Polled`](super::Input::Polled), once [`RunState::end_of_wait`] says that a poll ends this wait.
    Poll(Awaiting),
    /// A command from a person.
    Gate(Gate),
    /// Nothing: it is over.
    Ended(End),
}

/// Work for a port. Each but an episode is safe to repeat after a crash.
///
/// A driver answers one that it does not know with [`Input::fault`](super::Input::fault).
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Effect {
    /// Journal [`Input::Launching`](super::Input::Launching), then run this episode.
    Episode(Box<Launch>),
    /// Take a snapshot.
    Snapshot(SnapshotRequest),
    /// Run these checks, in order.
    Checks(Vec<ProbeRequest>),
    /// Restore the workspace.
    #[non_exhaustive]
    Restore {
        /// The snapshot to return to.
        to: SnapshotId,
        /// The paths to cover.
        scope: Scope,
        /// The user's edits since then, to [merge](crate::workspace::Workspace::merge) afterwards.
        edits: Vec<Edit>,
    },
    /// [Merge](crate::ports::Lanes::merge) what lanes did.
    #[non_exhaustive]
    Merge {
        /// The workspace as the round found it.
        onto: SnapshotId,
        /// In order.
        works: Vec<LaneWork>,
    },
    /// End the processes that these episodes left running.
    Sweep(Vec<Leftover>),
    /// Search the journal with [`Recall`](super::Recall).
    Recall(String),
}

/// An episode, and who runs it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Launch {
    /// The name of the agent.
    pub agent: String,
    /// What it is asked.
    pub episode: Episode,
    /// What it needs of the screen and the browser, if anything.
    pub desk: Option<DeskNeeds>,
}

/// What to find out beside a snapshot. The answer is an [`Observation`](super::Observation).
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct SnapshotRequest {
    /// The previous snapshot, to compare with.
    pub since: Option<SnapshotId>,
    /// The snapshot that the executor started from, or that a restore leads to, to compare with.
    pub work_since: Option<SnapshotId>,
    /// The previous whole snapshot, from which to tell side effects.
    pub whole_since: Option<SnapshotId>,
    /// The whole snapshot that the executor started from, and when.
    pub executor_start: Option<(SnapshotId, Timestamp)>,
    /// The files whose [status](crate::workspace::Workspace::statuses) is needed.
    pub watched: Vec<WorkPath>,
    /// The whole snapshots to [keep](crate::workspace::Workspace::keep_only), if the others can now go.
    pub keep_only: Option<Vec<SnapshotId>>,
    /// Whether the fingerprint of the ignored files is needed.
    pub ignored: bool,
    /// The work of lanes that could share the next round.
    pub(crate) lanes: Vec<LaneWork>,
}

/// The processes that an episode left running.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Leftover {
    /// The name of the agent that holds them.
    pub agent: String,
    /// The episode.
    pub episode: EpisodeId,
    /// Whether they are a service that is to be released, rather than ended, when the run ends.
    pub lasting: bool,
}

impl RunState {
    /// What the run needs next. It depends on the state alone.
    pub fn next(&self) -> Next {
        if self.seq == 0 {
            return Next::Start;
        }
        if let Some(end) = self.end.as_ref().filter(|_| !self.is_replying()) {
            return Next::Ended(end.clone());
        }
        if let Some(running) = &self.running {
            return Next::Running(running.episode);
        }
        if self.waits_for_lanes() {
            return Next::Lanes;
        }
        if let Some(gate) = &self.gate {
            return Next::Gate(gate.clone());
        }
        if let Some(wait) = &self.wait {
            return Next::Wait(self.time_left().map_or(wait.until, |left| wait.until.min(self.now + left)));
        }
        Next::Effect(match &self.task {
            Task::Sweep { episodes, .. } => {
                Effect::Sweep(self.leftovers().filter(|left| episodes.contains(&left.episode)).collect())
            }
            Task::Snapshot(moment) => Effect::Snapshot(self.snapshot_request(moment)),
            Task::Check { checks, purpose, rerun } => {
                let request = |group: &Group<'_>| {
                    let mut request = self.probe_request(group.named[0]);
                    request.cold = self.wants_cold(*purpose, *rerun);
                    request.together &= !*rerun;
                    request.time_limit = request.time_limit.min(self.time_left().unwrap_or(Duration::MAX));
                    request
                };
                Effect::Checks(self.groups(checks).iter().map(request).collect())
            }
            Task::Measure { sampling, .. } => {
                let mut request = self.score_request(sampling);
                request.time_limit = request.time_limit.min(self.time_left().unwrap_or(Duration::MAX));
                Effect::Checks(vec![request])
            }
            Task::Poll(awaiting) => return Next::Poll(self.within_budget(awaiting)),
            Task::Episode(assignment) => Effect::Episode(Box::new(self.launch(assignment))),
            Task::Merge => Effect::Merge {
                onto: self.history.present.snapshot.id.clone(),
                works: self.ahead.taken.iter().filter_map(|lane| lane.work()).collect(),
            },
            Task::Restore(undo) => {
                let (scope, edits) = match undo.cause {
                    RollbackCause::User => (Scope::ALL, Vec::new()),
                    _ => (Scope::Except(self.history.outside_edits(&undo.to)), self.history.edits(&undo.to)),
                };
                Effect::Restore { to: undo.to.snapshot.whole().clone(), scope, edits }
            }
            Task::Recall { query } => Effect::Recall(query.clone()),
            Task::Idle => {
                return Next::Ended(End::Failed { message: "the journal names no next task".into(), hint: None });
            }
        })
    }

    /// Whether the run is complete, and its reply has yet to be written.
    pub(super) fn is_replying(&self) -> bool {
        self.end == Some(End::Complete) && self.task == Task::Episode(Assignment::Reply)
    }

    /// The processes that executors have left running.
    pub fn leftovers(&self) -> impl Iterator<Item = Leftover> {
        self.processes.left.iter().map(|left| Leftover {
            agent: left.agent.clone(),
            episode: left.episode,
            lasting: (self.settings.keep_services || self.end != Some(End::Cancelled)) && self.outlives_the_run(left),
        })
    }

    /// The request that runs a binding check, with its time limit and access.
    pub(crate) fn probe_request(&self, state: &CheckState) -> ProbeRequest {
        let scaled = match state.latest().filter(|_| !state.is_rebound) {
            Some(reading) if reading.status == Status::Pass && !reading.warm => {
                scaled_limit(reading.duration, &self.settings)
            }
            // A red run may have stopped early, and a warm one built little, so they only ever lengthen the limit.
            Some(reading) if reading.status != Status::Unknown => {
                reading.duration.saturating_mul(CHECK_SLOWDOWN).max(self.settings.check_timeout)
            }
            _ => self.settings.check_timeout,
        };
        let may_lend = state.owner == CheckOwner::Requirement;
        let suites = self.suites().iter().filter(|found| may_lend && found.run_by.is_none());
        ProbeRequest {
            check: state.check.as_run(suites.map(|found| &found.suite)),
            time_limit: state.check.timeout.map_or(scaled, Duration::from_secs),
            access: self.access(Role::CliAuditor),
            cold: true,
            streams_apart: false,
            match_covers: state.watch != Watch::Covers,
            // Only a green check is likely to need no second run. What an executor left running is shared by all.
            together: state.status() == Status::Pass && state.check.keeps_to_itself() && self.processes.left.is_empty(),
        }
    }

    fn snapshot_request(&self, moment: &Moment) -> SnapshotRequest {
        let work_since = match (moment, &self.round) {
            (Moment::Freeze { .. }, Some(round)) => Some(&round.start),
            (Moment::BeforeRestore(undo), _) if undo.begun.is_some() => Some(&undo.to),
            _ => None,
        };
        let step = match (moment, &self.round) {
            (Moment::BeforeRound, _) => self.planned_step(),
            (Moment::BeforeExecutor(_), Some(round)) if !round.worked => Some(&*round.step),
            (Moment::Freeze { .. }, Some(round)) => Some(&*round.step),
            _ => None,
        };
        let executed = self.round.as_ref().filter(|_| matches!(moment, Moment::Freeze { .. }));
        SnapshotRequest {
            whole_since: self.history.present.snapshot.whole.clone(),
            executor_start: executed.and_then(|round| Some((round.start.snapshot.whole.clone()?, round.began))),
            watched: self.history.rejected_edits.iter().map(|edit| edit.path.clone()).collect(),
            keep_only: matches!(moment, Moment::BeforeRound | Moment::Closing).then(|| self.needed_snapshots()),
            since: self.latest_snapshot().cloned(),
            work_since: work_since.map(|mark| mark.snapshot.id.clone()),
            ignored: step.is_some_and(|step| step.changes_files),
            lanes: if *moment == Moment::BeforeRound { self.works_to_fit() } else { Vec::new() },
        }
    }
}
