//! The manager's `wait`: a check that is polled with no model call, and with no entry until the wait is over.

use std::time::Duration;

use super::Decision;
use crate::agent::Role;
use crate::check::{Check, ProbeRequest, Status};
use crate::journal::{Awaited, Awaiting, Event, Gate, Note, Stall};
use crate::machine::task::Task;
use crate::machine::{CheckOutcome, Memo, RunState};
use crate::text::clip;
use crate::{EpisodeId, Timestamp};

/// Each wait costs a turn of the manager, so only so many may pass with no step.
const WAITS_WITHOUT_STEP: u32 = 12;
/// The least and the most time between two polls.
const PAUSES: (Duration, Duration) = (Duration::from_millis(500), Duration::from_secs(60));
/// The last poll gets this long, though the deadline has come.
const LAST_POLL: Duration = Duration::from_secs(10);

impl Awaiting {
    /// The time from `now` to the next poll: an eighth of the wait so far, so a restart needs no count of polls.
    pub fn pause(&self, now: Timestamp) -> Duration {
        (now.since(self.since) / 8).clamp(PAUSES.0, PAUSES.1).min(self.deadline.since(now))
    }
}

impl RunState {
    /// What the run waits for at the manager's request.
    pub fn awaiting(&self) -> Option<&Awaiting> {
        let Task::Poll(awaiting) = &self.task else { return None };
        self.end.is_none().then_some(awaiting)
    }

    /// The wait, with a deadline that keeps to the time budget.
    pub(in crate::machine) fn within_budget(&self, awaiting: &Awaiting) -> Awaiting {
        let deadline = self.time_left().map_or(awaiting.deadline, |left| awaiting.deadline.min(self.now + left));
        Awaiting { deadline, ..awaiting.clone() }
    }

    /// One poll, to start at `now`. A command that itself blocks until the thing is there gets the time to do so.
    pub fn poll_request(&self, awaiting: &Awaiting, now: Timestamp) -> ProbeRequest {
        let usual = awaiting.until.timeout.map_or(self.settings.check_timeout, Duration::from_secs);
        let mut request =
            ProbeRequest::new(awaiting.until.clone(), usual.min(awaiting.deadline.since(now).max(LAST_POLL)));
        request.access = self.access(Role::CliAuditor);
        request
    }

    /// Why a poll that ended at `now` ends the wait, if it does. The processes of `exited` had gone before it.
    pub fn end_of_wait(&self, status: Status, summary: &str, exited: &[EpisodeId], now: Timestamp) -> Option<Awaited> {
        let awaiting = self.within_budget(self.awaiting()?);
        match status {
            Status::Pass => Some(Awaited::Met),
            Status::Unknown if !summary.starts_with("timed out") => Some(Awaited::Broken),
            _ if awaiting.has_job && self.passing_services().all(|job| exited.contains(&job)) => {
                Some(Awaited::JobEnded)
            }
            _ => (now >= awaiting.deadline).then_some(Awaited::TimedOut),
        }
    }
}

impl Decision {
    pub(super) fn begin_wait(&mut self, until: Check, timeout: u64) {
        let waits = self.state.momentum.waits;
        if waits >= WAITS_WITHOUT_STEP {
            return self.open_gate(Gate::Stall(Stall::Waits { waits }));
        }
        let (since, has_job) = (self.state.now, self.state.passing_services().next().is_some());
        let awaiting = Awaiting { until, since, deadline: since + Duration::from_secs(timeout), has_job };
        self.emit(Event::AwaitStarted(awaiting.clone()));
        self.schedule(Task::Poll(awaiting));
    }

    pub(super) fn polled(&mut self, outcome: &CheckOutcome, exited: Vec<EpisodeId>) {
        let result = &outcome.result;
        let end = self.state.end_of_wait(result.status, &result.summary, &exited, self.state.now);
        if !exited.is_empty() {
            self.emit(Memo::Swept { episodes: exited });
            self.emit(Memo::Lapsed { verdicts: true });
        }
        if let Some(end) = end {
            self.end_wait(end, clip(format!("{}\n{}", result.summary, result.output).trim(), 2_000).into_owned());
        }
    }

    /// `quote` is what the last poll showed.
    pub(super) fn end_wait(&mut self, end: Awaited, quote: String) {
        self.emit(Event::AwaitEnded { end });
        // What was waited for is seldom a file of the work.
        self.doubt_readings();
        if end != Awaited::Message {
            self.note(Note::Awaited { end, quote });
        }
        self.consult_manager();
    }
}
