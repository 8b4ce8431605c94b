//! Lanes: steps start out of order, and are merged, checked and audited in order.
//!
//! The machine still has one round at a time. A lane only stands in for that round's first executor, so nothing
//! is verified but the merged files.

use std::sync::Arc;

use super::Decision;
use super::executing::ACCOUNT_BYTES;
use super::queueing::STEPS_A_TURN;
use super::recovery::Sequel;
use super::resolving::STEP_BYTES;
use super::watching::diff;
use crate::agent::Ending;
use crate::journal::{Conflict, DropCause, Event, LaneEvent};
use crate::ledger::{AuditKind, RoundOutcome, Route, Step, Surface};
use crate::machine::lanes::{Lane, LaneNews, Origin, Stage};
use crate::machine::task::{Assignment, Attempt, Moment, Purpose, Task};
use crate::machine::work::OpenRound;
use crate::machine::{EpisodeResult, Launch, Memo, Rejected, RunState};
use crate::ports::{LaneWork, Merge};
use crate::text::{LISTED, clip, list, one_line};
use crate::workspace::Change;
use crate::{EpisodeId, SnapshotId};

const FIRST_TRY: Assignment = Assignment::Execute(Attempt::First);
/// Any news may void what was done ahead, so no more than this many steps a lane are.
const STEPS_AHEAD: usize = 2;

impl RunState {
    /// Whether nothing may work beside this step: a checkout cannot hold what it does, or others build on it.
    pub(in crate::machine) fn runs_alone(&self, step: &Step) -> bool {
        step.alone
            || step.irreversible
            || step.surface != Surface::Cli
            || !step.may_break.is_empty()
            || self.contract.each(&step.requirements).any(|known| known.terms.service)
    }

    /// Whether steps can work side by side in this run at all.
    pub(crate) fn has_lanes(&self) -> bool {
        // No merge could put writes outside the workspace in order.
        // And a score is measured on an idle machine, one change at a time.
        self.settings.parallel > 1
            && self.settings.objective.is_none()
            && self.environment.checkpoints
            && !(self.ahead.is_closed || self.settings.approvals.step)
            && self.turn.approved_writes.is_empty()
    }

    /// The queued steps that could start now, in order.
    pub(crate) fn steps_for_lanes(&self) -> Vec<&Step> {
        let is_under_way = self.round.is_some() || self.task == Task::Snapshot(Moment::BeforeRound);
        let Some(first) = self.planned_step().filter(|_| self.has_lanes() && is_under_way) else { return Vec::new() };
        let is_held_up = self.end.is_some() || self.halting.is_some() || self.gate.is_some() || self.wait.is_some();
        if is_held_up
            || self.runs_alone(first)
            || self.has_unseen_message()
            || self.spent_budget().is_some()
            || self.cast(&FIRST_TRY).cooldown.is_some()
        {
            return Vec::new();
        }
        let queue = &self.turn.queue;
        let rounds =
            self.settings.budget.max_rounds.saturating_sub(self.rounds_run() + u32::from(self.round.is_none()));
        let before_a_look = if queue.by_user { usize::MAX } else { STEPS_A_TURN.saturating_sub(queue.taken + 1) };
        let reach = before_a_look.min(rounds as usize).min(STEPS_AHEAD * self.settings.parallel as usize);

        let (mut pending, mut steps) = (Vec::from_iter(&first.requirements), Vec::new());
        for step in queue.steps.iter().take(reach).take_while(|step| !self.runs_alone(step)) {
            let needed = self.contract.each(&step.requirements).flat_map(|known| &known.terms.depends_on);
            let is_met = |id| self.contract.get(id).is_some_and(|it| it.is_verified() || it.terms.retired);
            let is_free = needed.clone().chain(&step.requirements).all(|id| !pending.contains(&id))
                && needed.filter(|id| !step.requirements.contains(id)).all(is_met);
            steps.extend((is_free && self.lane_for(step).is_none()).then_some(step));
            pending.extend(&step.requirements);
        }
        steps
    }

    /// Whether the workspace is fit to start from: nobody is writing it, and no check of new work is due or red.
    pub(crate) fn is_fit_to_copy(&self) -> bool {
        match &self.task {
            Task::Snapshot(Moment::BeforeRound) | Task::Check { purpose: Purpose::Baseline, .. } => true,
            Task::Episode(FIRST_TRY) => self.running.is_none() && self.round.as_ref().is_some_and(|it| !it.worked),
            Task::Episode(Assignment::Audit(audit)) => {
                audit.kind == AuditKind::Work && self.failing_checks().next().is_none()
            }
            _ => false,
        }
    }

    /// How many more executors may work now. One that the workspace is about to need comes first.
    pub(crate) fn free_lanes(&self) -> usize {
        let is_needed = match &self.round {
            _ if matches!(self.task, Task::Episode(Assignment::Execute(_))) => true,
            Some(round) => !round.worked && !matches!(round.origin, Origin::Unmerged),
            None => self.first_lane().is_none_or(|lane| matches!(lane.stage, Stage::Failed)),
        };
        (self.settings.parallel as usize).saturating_sub(self.ahead.running.len() + usize::from(is_needed))
    }

    /// The episode that does `step` in a lane, if it can still start.
    pub(crate) fn lane_launch(&self, step: &Step) -> Option<Launch> {
        self.can_launch(step).then(|| self.in_lane(step).launch(&FIRST_TRY))
    }

    fn can_launch(&self, step: &Step) -> bool {
        self.free_lanes() > 0 && self.steps_for_lanes().contains(&step)
    }

    /// The run as the executor of a lane is told it.
    fn in_lane(&self, step: &Step) -> Self {
        let index = self.rounds_run() + u32::from(self.round.is_none());
        let round = OpenRound { index, step: Arc::new(step.clone()), origin: Origin::Lane, ..OpenRound::default() };
        Self { round: Some(round), ..self.clone() }
    }

    fn first_lane(&self) -> Option<&Arc<Lane>> {
        self.lane_for(self.planned_step()?)
    }

    /// Whether the task in hand must wait until a lane has ended.
    pub(in crate::machine) fn waits_for_lanes(&self) -> bool {
        let working = self.ahead.running.len();
        let is_held = || match self.task {
            _ if self.task.must_finish() => false,
            _ if self.halting.is_some() || self.called_off().next().is_some() => true,
            _ if self.gate.is_some() || self.wait.is_some() => false,
            Task::Snapshot(Moment::BeforeRound) => {
                !self.has_unseen_message() && self.first_lane().is_some_and(|lane| lane.is_working())
            }
            Task::Episode(Assignment::Execute(_)) => working >= self.settings.parallel as usize,
            _ => false,
        };
        working > 0 && is_held()
    }

    /// The executors to end at once.
    pub(crate) fn called_off(&self) -> impl Iterator<Item = EpisodeId> {
        self.ahead.lanes.iter().filter(|lane| matches!(lane.stage, Stage::CalledOff)).map(|lane| lane.episode)
    }

    /// The lane of the step whose turn it is, and those straight after it that could share its round.
    fn lanes_due(&self) -> Vec<&Arc<Lane>> {
        let Some(first) = self.first_lane().filter(|lane| lane.work().is_some()) else { return Vec::new() };
        let can_share = |lane: &&Arc<Lane>| {
            lane.can_share() && self.contract.each(&lane.step.requirements).all(|known| !known.terms.answer)
        };
        let (mut lanes, mut bytes) = (vec![first], self.planned_step().map_or(0, Step::size));
        for step in self.turn.queue.steps.iter().take_while(|_| can_share(&first)) {
            bytes += step.size();
            match self.lane_for(step).filter(|lane| can_share(lane) && bytes <= STEP_BYTES) {
                Some(lane) if lanes.iter().all(|other| other.episode != lane.episode) => lanes.push(lane),
                _ => break,
            }
        }
        lanes
    }

    /// The work that could share the next round, if there is more than one lane's.
    pub(in crate::machine) fn works_to_fit(&self) -> Vec<LaneWork> {
        let lanes = self.lanes_due();
        lanes.iter().filter(|_| lanes.len() > 1).filter_map(|lane| lane.work()).collect()
    }
}

impl Step {
    /// Several steps as one. Each line says whose it is, since one step's boundary may be another's goal.
    fn joined(steps: &[&Self]) -> Self {
        if let [only] = steps {
            return Self::clone(only);
        }
        let (mut all, mut goals) = (Self::default(), Vec::new());
        for step in steps {
            let own = |line: &String| format!("{}: {line}", list(&step.requirements));
            goals.push(own(&step.goal));
            all.acceptance.extend(step.acceptance.iter().map(own));
            all.boundaries.extend(step.boundaries.iter().map(own));
            all.requirements.extend(step.requirements.iter().cloned());
            all.related_rounds.extend(&step.related_rounds);
            all.changes_files |= step.changes_files;
        }
        Self { goal: goals.join("\n"), ..all }
    }
}

impl Decision {
    fn lane(&mut self, event: LaneEvent) {
        self.emit(Event::Lane(event));
    }

    pub(super) fn take_lane_news(&mut self, before: &RunState, news: LaneNews) -> Result<(), Rejected> {
        match news {
            // The cast is that of the state that the prompt was made from, before this entry moved the clock.
            LaneNews::Launching { lane, step, base, prompt } if before.can_launch(&step) => {
                let cast = before.in_lane(&step).cast(&FIRST_TRY);
                self.lane(LaneEvent::Opened { lane, episode: cast.episode, step, base });
                self.launch(cast, prompt, Some(lane));
            }
            LaneNews::Launching { .. } => return Err(Rejected::Unexpected),
            LaneNews::Ended { episode, result, files } => self.lane_ended(episode, *result, files)?,
            LaneNews::Unavailable(reason) => self.lane(LaneEvent::Closed { reason: one_line(&reason, 600) }),
        }
        Ok(())
    }

    fn lane_ended(
        &mut self,
        id: EpisodeId,
        mut result: EpisodeResult,
        files: Option<SnapshotId>,
    ) -> Result<(), Rejected> {
        let running = self.state.ahead.running.iter().find(|it| it.episode == id).ok_or(Rejected::Unexpected)?.clone();
        self.record_outcome_of(&running, &mut result);
        let lane = self.state.ahead.lanes.iter().find(|it| it.episode == id).ok_or(Rejected::Unexpected)?.clone();
        let outcome = result.outcome;
        let goes_on = self.recover(&FIRST_TRY, &running, &outcome.ending, &outcome.usage) == Sequel::Repeat;
        let is_finished = outcome.ending == Ending::Finished;
        match files {
            _ if matches!(lane.stage, Stage::CalledOff) => self.drop_lane(&lane, DropCause::Replanned),
            Some(result) if is_finished || result != lane.base => {
                let is_answer = self.state.contract.each(&lane.step.requirements).any(|known| known.terms.answer);
                let most = if is_answer && is_finished { usize::MAX } else { ACCOUNT_BYTES };
                let account = clip(outcome.reply.trim(), most).into_owned();
                self.lane(LaneEvent::Finished { episode: id, result, account, goes_on });
            }
            _ if outcome.ending == Ending::Interrupted
                || (goes_on && matches!(outcome.ending, Ending::Provider(_))) =>
            {
                self.drop_lane(&lane, DropCause::CutShort);
            }
            _ => self.drop_lane(&lane, DropCause::Failed),
        }
        Ok(())
    }

    fn drop_lane(&mut self, lane: &Lane, cause: DropCause) {
        let (episode, requirements) = (lane.episode, lane.step.requirements.clone());
        self.lane(LaneEvent::Dropped { episode, requirements, usage: lane.usage(), cause });
    }

    /// A lane outlasts a question, a recall or an audit, after which the manager may yet give its step again.
    pub(super) fn drop_useless_lanes(&mut self) {
        let state = &self.state;
        if state.ahead.lanes.is_empty() || !matches!(state.turn.route.as_deref(), Some(Route::Step(_) | Route::Done)) {
            return;
        }
        let planned = state.planned_step().into_iter().chain(&state.turn.queue.steps);
        let wanted = Vec::from_iter(planned.filter_map(|step| state.lane_for(step)).map(|lane| lane.episode));
        for lane in state.ahead.lanes.clone().iter().filter(|lane| !wanted.contains(&lane.episode)) {
            match lane.stage {
                Stage::Working => self.lane(LaneEvent::CalledOff { episode: lane.episode }),
                Stage::Finished { .. } => self.drop_lane(lane, DropCause::Replanned),
                Stage::CalledOff | Stage::Failed => {}
            }
        }
    }

    /// Makes the lanes that are due the next round's. Of several, the first `fitting` merge cleanly.
    pub(super) fn take_lanes(&mut self, fitting: usize) {
        let state = &self.state;
        let episodes = Vec::from_iter(state.lanes_due().iter().take(fitting.max(1)).map(|lane| lane.episode));
        let steps =
            Vec::from_iter(state.planned_step().into_iter().chain(&state.turn.queue.steps).take(episodes.len()));
        if !episodes.is_empty() {
            let step = Step::joined(&steps);
            self.lane(LaneEvent::Taken { episodes, step });
        }
    }

    /// Has the round's lanes merged in place of its first executor, and says whether it has any.
    pub(super) fn merges_lanes(&mut self) -> bool {
        let is_due = self.state.round.as_ref().is_some_and(|round| matches!(round.origin, Origin::Unmerged));
        if is_due {
            self.emit(Memo::Lapsed { verdicts: true });
            self.schedule(Task::Merge);
        }
        is_due
    }

    /// `changes` are those of the lanes, if they were not merged.
    pub(super) fn merged(&mut self, merge: Merge, changes: &[Change]) {
        let edited = match merge {
            Merge::Done { edited } => edited,
            Merge::Conflict { mut paths, patch } => {
                paths.truncate(LISTED);
                self.lane(LaneEvent::Conflicted(Conflict { paths, diff: diff(changes), patch }));
                // Whatever has changed meanwhile is the user's.
                return self.schedule(Task::Snapshot(Moment::BeforeExecutor(Attempt::First)));
            }
        };
        self.lane(LaneEvent::Merged);
        if !edited.is_empty() {
            self.emit(Memo::EditedAfterwards { paths: edited });
        }
        let lanes = self.state.ahead.taken.clone();
        let (mut accounts, mut is_unfinished) = (Vec::new(), false);
        for lane in &lanes {
            let Stage::Finished { account, goes_on, .. } = &lane.stage else { continue };
            is_unfinished |= goes_on;
            accounts.push(match lanes.len() {
                1 => account.clone(),
                count => format!("{}: {}", list(&lane.step.requirements), clip(account, ACCOUNT_BYTES / 2 / count)),
            });
        }
        self.claimed(accounts.join("\n\n").into(), None, is_unfinished.then_some(Attempt::First));
    }

    /// One bad step must not cost the others that shared its round.
    pub(super) fn part_lanes(&mut self, outcome: RoundOutcome) {
        if outcome == RoundOutcome::RolledBack && self.state.ahead.taken.len() > 1 {
            self.lane(LaneEvent::Parted);
        }
    }
}
