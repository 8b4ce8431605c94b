//! Running lanes beside the effect in flight. Their tasks only report: the harness alone writes the journal.

use std::collections::BTreeMap;
use std::future::Future;
use std::sync::Arc;

use tokio::task::{JoinError, JoinSet};
use tracing::{Instrument, debug, info_span};

use super::recorder::{EpisodeRecorder, Tally};
use super::{Harness, Ports, RunError};
use crate::agent::{Ending, Outcome};
use crate::ledger::Step;
use crate::machine::{Effect, EpisodeResult, Input, LaneInput, LaneNews, Next, RunState};
use crate::ports::{LaneWork, Lanes, Merge};
use crate::{Cancel, EpisodeId, PortError, SnapshotId, Timestamp};

/// The lanes that this process has in use, by number.
#[derive(Default)]
pub(super) struct Crew {
    slots: BTreeMap<u32, Slot>,
    tasks: JoinSet<(u32, Report)>,
}

struct Slot {
    step: Step,
    phase: Phase,
    cancel: Cancel,
    since: Timestamp,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Copying,
    Preparing,
    Working(EpisodeId),
}

pub(super) enum Report {
    Copied,
    Prepared(SnapshotId),
    Unavailable(PortError),
    Ended(EpisodeId, Box<(Outcome, Tally)>, Result<SnapshotId, PortError>),
}

impl Crew {
    pub(super) fn is_busy(&self) -> bool {
        !self.slots.is_empty()
    }

    /// The next report. With no lane in use, it never comes.
    pub(super) async fn report(&mut self) -> (u32, Report) {
        match self.tasks.join_next().await.and_then(unwrap_task) {
            Some(report) => report,
            None => std::future::pending().await,
        }
    }

    pub(super) fn stop(&self, force: bool) {
        self.slots.values().for_each(|slot| if force { slot.cancel.force() } else { slot.cancel.request() });
    }

    /// Ends what the run has no more use for.
    pub(super) fn follow(&self, state: &RunState) {
        if state.is_halting() {
            self.stop(false);
        }
        let is_called_off = |slot: &&Slot| state.called_off().any(|episode| slot.phase == Phase::Working(episode));
        self.slots.values().filter(is_called_off).for_each(|slot| slot.cancel.force());
    }

    /// Episodes that are cut off so stay open in the journal, and the resume takes up their work.
    pub(super) async fn dismiss(&mut self) {
        self.stop(true);
        while self.tasks.join_next().await.is_some() {}
    }

    fn begin(&mut self, lane: u32, slot: Slot, task: impl Future<Output = Report> + Send + 'static) {
        self.slots.insert(lane, slot);
        self.tasks.spawn(async move { (lane, task.await) }.instrument(info_span!("lane", lane)));
    }
}

/// A port that panics in a task does what it would do outside one.
pub(super) fn unwrap_task<T>(joined: Result<T, JoinError>) -> Option<T> {
    joined.map_err(|error| error.try_into_panic().map(std::panic::resume_unwind)).ok()
}

impl Harness {
    /// Whether `next` would write files that a lane is still copying, or spend money that lanes have spent.
    pub(super) fn is_held_up(&self, next: &Next) -> bool {
        let is_copying = self.crew.slots.values().any(|slot| slot.phase == Phase::Copying);
        match next {
            Next::Effect(Effect::Episode(launch)) => {
                (is_copying && launch.episode.role.is_executor()) || self.ports.meter.lock().is_overspent()
            }
            Next::Effect(Effect::Restore { .. } | Effect::Merge { .. }) => is_copying,
            _ => false,
        }
    }

    /// Begins a copy for each step that could start, while there are lanes for them.
    pub(super) fn fill_lanes(&mut self) {
        let (state, crew) = (&self.state, &mut self.crew);
        let may_spend = || self.stop.is_none() && !self.ports.meter.lock().is_overspent();
        let Some(lanes) = self.ports.lanes.as_ref().filter(|_| state.is_fit_to_copy() && may_spend()) else { return };
        let opening = crew.slots.values().filter(|slot| !matches!(slot.phase, Phase::Working(_)));
        let opening = Vec::from_iter(opening.map(|slot| slot.step.clone()));
        let steps = state.steps_for_lanes().into_iter().filter(|step| !opening.contains(step));
        let free = Vec::from_iter((1..=state.settings().parallel).filter(|lane| !crew.slots.contains_key(lane)));
        for (step, lane) in steps.zip(free).take(state.free_lanes().saturating_sub(opening.len())) {
            let (lanes, cancel) = (lanes.clone(), Cancel::default());
            let slot = Slot {
                step: step.clone(),
                phase: Phase::Copying,
                cancel: cancel.clone(),
                since: self.ports.clock.now(),
            };
            crew.begin(lane, slot, async move {
                lanes.copy(lane, &cancel).await.map_or_else(Report::Unavailable, |()| Report::Copied)
            });
        }
    }

    /// Takes the reports that are in, so that lanes which have ended can share the next round.
    pub(super) async fn take_reports(&mut self) -> Result<(), RunError> {
        while self.listens()
            && let Some((lane, report)) = self.crew.tasks.try_join_next().and_then(unwrap_task)
        {
            self.take_report(lane, report).await?;
        }
        Ok(())
    }

    pub(super) async fn take_report(&mut self, lane: u32, report: Report) -> Result<(), RunError> {
        let (Some(slot), Some(lanes)) = (self.crew.slots.remove(&lane), self.ports.lanes.clone()) else {
            return Ok(());
        };
        let cancel = slot.cancel.clone();
        match report {
            Report::Ended(episode, ran, files) => {
                let (mut outcome, tally) = *ran;
                // Otherwise the step would be given one lane after another.
                if outcome.ending == Ending::Interrupted && !cancel.is_requested() {
                    outcome.ending = Ending::failed(format!("it {} by itself", outcome.ending));
                }
                let result = self.ports.result(outcome, tally).await?;
                self.end_lane(episode, result, files).await?;
            }
            _ if cancel.is_requested() => {}
            Report::Unavailable(error) => self.close_lanes(&error).await?,
            Report::Copied => self.crew.begin(lane, Slot { phase: Phase::Preparing, ..slot }, async move {
                lanes.prepare(lane, &cancel).await.map_or_else(Report::Unavailable, Report::Prepared)
            }),
            Report::Prepared(base) => self.launch_in(lanes, lane, slot, base).await?,
        }
        self.fill_lanes();
        Ok(())
    }

    async fn launch_in(
        &mut self,
        lanes: Arc<dyn Lanes>,
        lane: u32,
        slot: Slot,
        base: SnapshotId,
    ) -> Result<(), RunError> {
        debug!(lane, seconds = self.ports.clock.now().since(slot.since).as_secs_f64(), "a lane is ready");
        let has_money = !self.ports.meter.lock().is_overspent();
        let Some(launch) = self.state.lane_launch(&slot.step).filter(|_| has_money) else { return Ok(()) };
        let agent = match lanes.agent(lane, &launch.agent) {
            Ok(agent) => agent,
            Err(error) => return self.close_lanes(&error).await,
        };
        let (ports, cancel, mut episode) = (self.ports.clone(), slot.cancel.clone(), launch.episode);
        let prompt = ports.store_prompt(&mut episode).await?;
        self.tell(LaneNews::Launching { lane, step: slot.step.clone(), base: base.clone(), prompt }).await?;
        ports.meter.lock().watch(episode.id, cancel.clone(), &self.state);
        let workspace = self.state.environment().workspace.clone();
        self.crew.begin(lane, Slot { phase: Phase::Working(episode.id), ..slot }, async move {
            let recorder = EpisodeRecorder::new(&ports, episode.id, workspace, agent.capabilities().reports_tools);
            let outcome = ports.supervise(&*agent, &episode, &recorder, &cancel).await;
            let files = async {
                agent.end_leftovers(episode.id).await?;
                lanes.collect(lane, &base).await
            };
            Report::Ended(episode.id, Box::new((outcome, recorder.finish())), files.await)
        });
        Ok(())
    }

    /// Gives the episodes that the last process left in lanes their outcomes, and keeps their work.
    pub(super) async fn recover_lanes(&mut self) -> Result<(), RunError> {
        let working = Vec::from_iter(self.state.lanes().filter(|lane| lane.is_working() && self.listens()).cloned());
        for lane in working {
            let result = self.ports.cut_off(lane.episode).await;
            let files = match &self.ports.lanes {
                Some(lanes) => lanes.collect(lane.number, &lane.base).await,
                None => Err(PortError::new("this process has no lanes")),
            };
            self.end_lane(lane.episode, result, files).await?;
        }
        Ok(())
    }

    async fn end_lane(
        &mut self,
        episode: EpisodeId,
        result: EpisodeResult,
        files: Result<SnapshotId, PortError>,
    ) -> Result<(), RunError> {
        let files = files.inspect_err(|error| tracing::warn!(%error, %episode, "a lane's files were not read")).ok();
        self.tell(LaneNews::Ended { episode, result: Box::new(result), files }).await
    }

    async fn close_lanes(&mut self, error: &PortError) -> Result<(), RunError> {
        if !self.state.has_lanes() {
            return Ok(());
        }
        let reason = error.hint().map_or_else(|| error.to_string(), |hint| format!("{error} ({hint})"));
        self.tell(LaneNews::Unavailable(self.ports.secrets.mask(&reason).into())).await
    }

    async fn tell(&mut self, news: LaneNews) -> Result<(), RunError> {
        self.commit(Input::Lane(LaneInput { news, is_idle: !self.is_performing })).await
    }
}

impl Ports {
    pub(super) async fn merge(&self, onto: &SnapshotId, works: &[LaneWork]) -> Result<Input, PortError> {
        let merge = match &self.lanes {
            Some(lanes) => lanes.merge(onto, works).await?,
            None => Merge::Conflict { paths: Vec::new(), patch: None },
        };
        let mut changes = Vec::new();
        for work in works.iter().filter(|_| matches!(merge, Merge::Conflict { .. })) {
            changes.extend(self.changes(Some(&work.base), &work.result).await?);
        }
        Ok(Input::Merged(merge, changes))
    }
}
