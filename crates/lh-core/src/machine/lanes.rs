//! Steps that work ahead of their turn, each in a checkout of its own. `policy/lanes.rs` has the rules.

use std::sync::Arc;

use super::work::Try;
use super::{EpisodeResult, RunState, Running};
use crate::agent::{Ending, Usage};
use crate::journal::{Conflict, DropCause, LaneEvent};
use crate::ledger::{Route, Step};
use crate::ports::LaneWork;
use crate::text::one_line;
use crate::{BlobId, EpisodeId, SnapshotId};

/// As much of a goal as the manager is shown of a lane, and so must repeat to keep it.
pub(crate) const GOAL_BYTES: usize = 400;

/// A queued step that has started before its turn.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Lane {
    /// The checkout in which it works or worked, from 1.
    pub number: u32,
    /// Its executor.
    pub episode: EpisodeId,
    /// The step.
    pub step: Step,
    pub(crate) base: SnapshotId,
    /// What its executor was asked.
    brief: Brief,
    pub(super) stage: Stage,
    pub(super) tried: Option<Try>,
    /// It shares no round, since one that it shared was undone.
    pub(super) is_apart: bool,
}

/// A step's goal, and the words of its requirements.
type Brief = (String, Vec<(crate::RequirementId, String)>);

#[derive(Debug, Clone)]
pub(super) enum Stage {
    Working,
    CalledOff,
    Finished {
        result: SnapshotId,
        account: String,
        goes_on: bool,
    },
    /// It is remembered only so that its step gets no other lane.
    Failed,
}

/// All that works ahead.
#[derive(Debug, Clone, Default)]
pub(super) struct Ahead {
    pub(super) lanes: Vec<Arc<Lane>>,
    pub(super) running: Vec<Running>,
    /// The lanes of the latest round.
    pub(super) taken: Vec<Arc<Lane>>,
    pub(super) is_closed: bool,
}

/// Where the work of a round comes from.
#[derive(Debug, Clone, Default)]
pub(crate) enum Origin {
    /// An executor in the workspace.
    #[default]
    Workspace,
    /// An executor in a lane. Only the state from which its prompt is made has this.
    Lane,
    /// Lanes, whose work has yet to be merged.
    Unmerged,
    Merged,
    /// An executor in the workspace, who is given what a lane did.
    Redone(Arc<Conflict>),
}

/// What the driver tells the machine about a lane.
#[derive(Debug, Clone)]
pub(crate) enum LaneNews {
    Launching { lane: u32, step: Step, base: SnapshotId, prompt: BlobId },
    Ended { episode: EpisodeId, result: Box<EpisodeResult>, files: Option<SnapshotId> },
    Unavailable(String),
}

/// News of a lane. Only this crate's driver has any.
#[derive(Debug, Clone)]
pub struct LaneInput {
    pub(crate) news: LaneNews,
    /// No effect is in flight, so the task in hand may change.
    pub(crate) is_idle: bool,
}

impl Ahead {
    pub(super) fn forget_failures(&mut self) {
        self.lanes.retain(|lane| !matches!(lane.stage, Stage::Failed));
        self.is_closed = false;
    }
}

impl Lane {
    /// Whether its executor is at work. Otherwise the work waits to be merged.
    pub fn is_working(&self) -> bool {
        matches!(self.stage, Stage::Working | Stage::CalledOff)
    }

    pub(super) fn work(&self) -> Option<LaneWork> {
        let Stage::Finished { result, .. } = &self.stage else { return None };
        Some(LaneWork { base: self.base.clone(), result: result.clone() })
    }

    pub(super) fn usage(&self) -> Usage {
        self.tried.as_ref().map(|tried| tried.used).unwrap_or_default()
    }

    /// A step that was cut short, or changed nothing, needs a closer look than a shared round gives it.
    pub(super) fn can_share(&self) -> bool {
        let is_finished = self.tried.as_ref().is_some_and(|tried| tried.ending == Ending::Finished);
        is_finished && !self.is_apart && self.work().is_some_and(|work| work.base != work.result)
    }
}

impl RunState {
    /// The steps that are at work ahead of their turn, or wait to be merged, in the order in which they started.
    pub fn lanes(&self) -> impl Iterator<Item = &Lane> + Clone {
        let is_unmerged = self.round.as_ref().is_some_and(|round| matches!(round.origin, Origin::Unmerged));
        let lanes = self.ahead.taken.iter().filter(move |_| is_unmerged).chain(&self.ahead.lanes);
        lanes.map(Arc::as_ref).filter(|lane| !matches!(lane.stage, Stage::Failed))
    }

    /// Every episode that has started and not yet ended: the [running](Self::running) one, and those of lanes.
    pub fn in_flight(&self) -> impl Iterator<Item = &Running> + Clone {
        self.running.iter().chain(&self.ahead.running)
    }

    /// The lane that was asked for just this.
    pub(crate) fn lane_for(&self, step: &Step) -> Option<&Arc<Lane>> {
        let mut lanes = self.ahead.lanes.iter().filter(|lane| !matches!(lane.stage, Stage::CalledOff)).peekable();
        lanes.peek().filter(|_| !self.runs_alone(step))?;
        let brief = self.brief(step);
        lanes.find(|lane| lane.brief == brief)
    }

    fn brief(&self, step: &Step) -> Brief {
        let terms = self.contract.each(&step.requirements).map(|known| (known.id.clone(), known.terms.text.clone()));
        let mut terms = Vec::from_iter(terms);
        terms.sort();
        (one_line(step.goal.trim_end_matches('…'), GOAL_BYTES).trim_end_matches(['…', ' ']).into(), terms)
    }

    pub(super) fn lane_mut(&mut self, episode: EpisodeId) -> Option<&mut Lane> {
        self.ahead.lanes.iter_mut().find(|lane| lane.episode == episode).map(Arc::make_mut)
    }

    fn set_stage(&mut self, episode: EpisodeId, stage: Stage) {
        self.lane_mut(episode).into_iter().for_each(|lane| lane.stage = stage.clone());
    }

    pub(super) fn apply_lane(&mut self, event: &LaneEvent) {
        match event.clone() {
            LaneEvent::Opened { lane: number, episode, step, base } => {
                let (brief, stage) = (self.brief(&step), Stage::Working);
                let lane = Lane { number, episode, step, base, brief, stage, tried: None, is_apart: false };
                self.ahead.lanes.push(Arc::new(lane));
            }
            LaneEvent::Finished { episode, result, account, goes_on } => {
                self.set_stage(episode, Stage::Finished { result, account, goes_on });
            }
            LaneEvent::CalledOff { episode } => self.set_stage(episode, Stage::CalledOff),
            LaneEvent::Dropped { episode, cause: DropCause::Failed, .. } => self.set_stage(episode, Stage::Failed),
            LaneEvent::Dropped { episode, .. } => self.ahead.lanes.retain(|lane| lane.episode != episode),
            LaneEvent::Taken { episodes, step } => {
                let Ahead { lanes, taken, .. } = &mut self.ahead;
                let take = |id: &EpisodeId| Some(lanes.remove(lanes.iter().position(|lane| lane.episode == *id)?));
                *taken = episodes.iter().filter_map(take).collect();
                let queue = Arc::make_mut(&mut self.turn.queue);
                let joined = episodes.len().saturating_sub(1).min(queue.steps.len());
                queue.taken += queue.steps.drain(..joined).count();
                self.turn.route = Some(Arc::new(Route::Step(step)));
            }
            LaneEvent::Merged => {
                let tried = self.ahead.taken.first().and_then(|lane| lane.tried.clone());
                self.round.iter_mut().for_each(|it| (it.origin, it.last_try) = (Origin::Merged, tried.clone()));
            }
            LaneEvent::Conflicted(conflict) => {
                self.round.iter_mut().for_each(|round| round.origin = Origin::Redone(conflict.clone().into()));
                self.ahead.taken.clear();
            }
            LaneEvent::Parted => {
                for lane in std::mem::take(&mut self.ahead.taken).into_iter().rev() {
                    Arc::make_mut(&mut self.turn.queue).steps.push_front(lane.step.clone());
                    self.ahead.lanes.insert(0, Arc::new(Lane { is_apart: true, ..Lane::clone(&lane) }));
                }
            }
            LaneEvent::Closed { .. } => self.ahead.is_closed = true,
        }
    }
}
