//! The pure state machine: no clock, file, randomness or async.
//!
//! A driver asks [`RunState::next`] for an effect, performs it, and gives the result to
//! [`RunState::decide`]. It stores the [`Entry`] that comes back, and only then calls
//! [`RunState::apply`]. Replaying the entries of a journal rebuilds the state, so running and
//! resuming are the same thing.

mod apply;
mod asking;
mod casting;
mod completion;
mod cut_off;
mod history;
mod input;
mod irreversible;
mod lanes;
mod memo;
mod milestones;
mod next;
#[cfg(feature = "driver")]
mod originals;
mod policy;
mod providers;
mod recall;
mod recheck;
mod rejected;
mod review;
mod running;
mod scoreboard;
mod screenshots;
mod services;
mod sharing;
mod spending;
mod task;
mod trial;
mod turn;
mod work;

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexMap;

pub use asking::is_agreement;
pub(crate) use completion::holds;
pub use cut_off::DEATH_MARGIN;
pub use input::{CheckOutcome, EpisodeResult, Input, Observation, RollbackTarget, StoredPicture};
#[cfg(feature = "driver")]
pub(crate) use lanes::LaneNews;
pub(crate) use lanes::{GOAL_BYTES, Origin};
pub use lanes::{Lane, LaneInput};
pub(crate) use memo::Memo;
pub use milestones::{Base, Milestone};
pub use next::{Effect, Launch, Leftover, Next, SnapshotRequest};
pub(crate) use policy::queueing::STEPS_A_TURN;
pub use recall::Recall;
pub use recheck::Recheck;
pub use rejected::Rejected;
pub use review::Concern;
pub use running::Running;
pub(crate) use scoreboard::Sampling;
pub use screenshots::DeskNeeds;
pub use services::{Process, Service, Services};
pub use spending::{Counters, Spending, Spent};
pub(crate) use task::{Assignment, Attempt, Audit};
pub use trial::Trial;
pub use work::StartedService;

use self::asking::Asking;
use self::history::History;
use self::lanes::Ahead;
use self::providers::Providers;
use self::scoreboard::Scoreboard;
use self::screenshots::Screenshots;
use self::task::Task;
use self::turn::{Momentum, Turn};
pub(crate) use self::work::Work;
use self::work::{OpenRound, Processes};
use crate::journal::{End, Entry, Gate, Note, RunStatus, Wait};
use crate::ledger::{
    Amendment, Assessment, Assumption, CheckState, Checkpoint, Checks, Contract, Issue, Reading, Requirement, Round,
    Score, Specification, Stamp, UndoneFile,
};
use crate::settings::{Environment, Settings};
use crate::workspace::WorkPath;
use crate::{RunId, SnapshotId, Timestamp};

/// Everything that a run knows. The default is a run that has not started.
///
/// Cloning is cheap, since the parts that grow are shared.
#[derive(Debug, Clone, Default)]
pub struct RunState {
    seq: u64,
    started_at: Timestamp,
    now: Timestamp,
    id: RunId,
    goal: Arc<str>,
    settings: Arc<Settings>,
    environment: Arc<Environment>,
    amendments: Arc<Vec<Amendment>>,
    assumptions: Arc<Vec<Assumption>>,
    /// How many of the user's messages are known to answer none of those.
    messages_weighed: usize,
    specification: Option<Arc<Specification>>,

    pub(crate) contract: Contract,
    pub(crate) checks: Checks,
    issues: IndexMap<Arc<str>, Arc<Issue>>,
    /// Each with the round whose files it is of.
    scores: BTreeMap<String, (u32, Arc<Score>)>,
    scoreboard: Scoreboard,
    /// The latest audit of the work. A contract review is not one.
    pub(crate) assessment: Option<Arc<Assessment>>,
    stamp: Stamp,
    pub(crate) evidence_count: u32,
    finding_count: u32,

    pub(crate) history: History,
    pub(crate) trail: milestones::Trail,
    noted: review::Noted,
    pub(crate) round: Option<OpenRound>,
    /// Work that no audit has found honest yet, oldest first.
    pub(crate) pending: Vec<Arc<Work>>,
    pub(crate) processes: Processes,
    pub(crate) screenshots: Screenshots,
    pub(crate) notes: Vec<Arc<Note>>,
    pub(crate) lessons: Arc<Vec<String>>,

    task: Task,
    pub(crate) turn: Turn,
    pub(crate) momentum: Momentum,
    providers: Providers,
    spending: Spending,
    running: Option<Running>,
    ahead: Ahead,
    wait: Option<Wait>,
    gate: Option<Gate>,
    asking: Asking,
    /// An ending that waits for the executor's work to be frozen, or a restore to finish.
    halting: Option<End>,
    end: Option<End>,
    /// The reply writer's text, and the state that it describes.
    reply: Option<(Stamp, Arc<str>)>,
    last_letter: Option<String>,
}

impl RunState {
    /// Decides what follows from `input`. All policy is here. The state itself does not change.
    ///
    /// # Errors
    ///
    /// If the input does not fit the state, such as a result for an effect that was not asked for.
    pub fn decide(&self, input: Input, now: Timestamp) -> Result<Entry, Rejected> {
        policy::decide(self, input, now)
    }

    /// How many entries have been applied.
    pub fn seq(&self) -> u64 {
        self.seq
    }

    /// The run's name.
    pub fn id(&self) -> &RunId {
        &self.id
    }

    /// When the run began.
    pub fn started_at(&self) -> Timestamp {
        self.started_at
    }

    /// When the latest entry was decided.
    pub fn updated_at(&self) -> Timestamp {
        self.now
    }

    /// The user's first words.
    pub fn goal(&self) -> &str {
        &self.goal
    }

    /// What the user has added since.
    pub fn amendments(&self) -> &[Amendment] {
        &self.amendments
    }

    /// What stands in for the answers that the user has not given.
    pub fn assumptions(&self) -> &[Assumption] {
        &self.assumptions
    }

    /// The settings in force.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Where the run works.
    pub fn environment(&self) -> &Environment {
        &self.environment
    }

    /// What spec mode wrote.
    pub fn specification(&self) -> Option<&Specification> {
        self.specification.as_deref()
    }

    /// Every requirement, in the order in which they were added.
    pub fn requirements(&self) -> impl Iterator<Item = &Requirement> + Clone {
        self.contract.iter()
    }

    /// Every binding check.
    pub fn checks(&self) -> impl Iterator<Item = &CheckState> + Clone {
        self.checks.iter()
    }

    /// Whether the check last ran on other files than the present ones, as after a rollback, and is yet to run on these.
    pub fn has_lapsed(&self, check: &CheckState) -> bool {
        let is_of_other_files = |reading: &Reading| reading.evidence.snapshot != self.history.present.snapshot.id;
        !(self.checks.is_fresh(check) || check.is_at_rest()) && check.latest().is_some_and(is_of_other_files)
    }

    /// Every issue, open or closed.
    pub fn issues(&self) -> impl DoubleEndedIterator<Item = &Issue> + Clone {
        self.issues.values().map(Arc::as_ref)
    }

    /// The latest score of a criterion of the rubric, unless it is of work that has been undone.
    pub fn score(&self, criterion: &str) -> Option<&Score> {
        self.scores.get(criterion).filter(|(round, _)| !self.is_undone(*round)).map(|(_, score)| &**score)
    }

    /// Every round that has started.
    pub fn rounds(&self) -> impl DoubleEndedIterator<Item = &Round> + ExactSizeIterator + Clone {
        self.history.rounds.iter().map(Arc::as_ref)
    }

    /// One round, counted from 1.
    pub fn round(&self, index: u32) -> Option<&Round> {
        self.history.rounds.get(index.checked_sub(1)? as usize).map(Arc::as_ref)
    }

    pub(crate) fn is_undone(&self, round: u32) -> bool {
        self.round(round).is_some_and(|round| round.undone)
    }

    /// How many rounds have started.
    pub fn rounds_run(&self) -> u32 {
        self.history.rounds.len() as u32
    }

    /// Every checkpoint, oldest first.
    pub fn checkpoints(&self) -> impl DoubleEndedIterator<Item = &Checkpoint> + ExactSizeIterator + Clone {
        self.history.checkpoints.iter().map(Arc::as_ref)
    }

    /// The workspace before the run.
    pub fn first_snapshot(&self) -> Option<&SnapshotId> {
        self.history.left_by(0).map(|mark| &mark.snapshot.id)
    }

    /// The workspace as the run last saw it.
    pub fn latest_snapshot(&self) -> Option<&SnapshotId> {
        self.first_snapshot().map(|_| &self.history.present.snapshot.id)
    }

    /// The same with all that is outside the work, where the workspace keeps that.
    pub fn latest_whole_snapshot(&self) -> Option<&SnapshotId> {
        self.first_snapshot().map(|_| self.history.present.snapshot.whole())
    }

    /// The workspace that a rollback to `target` returns to, if the run has such a state.
    pub fn snapshot_for(&self, target: &RollbackTarget) -> Option<SnapshotId> {
        self.history.target(target).map(|mark| mark.snapshot.whole().clone())
    }

    /// The files that the run has seen the user edit since the state that `target` names.
    pub fn edits_since(&self, target: &RollbackTarget) -> Vec<WorkPath> {
        let edits = self.history.target(target).map(|mark| self.history.edits(&mark));
        edits.into_iter().flatten().flat_map(|edit| edit.paths).collect()
    }

    /// The files that rollbacks removed or reverted and that have not come back, by path.
    pub fn undone_files(&self) -> impl ExactSizeIterator<Item = &UndoneFile> + Clone {
        self.history.undone.iter()
    }

    /// The user's private files that executors changed or removed, each with the snapshot of the user's version.
    pub fn altered_private_files(&self) -> Vec<UndoneFile> {
        self.history.altered_files()
    }

    /// The branch that the run works on, if it is in a repository.
    pub fn branch(&self) -> Option<&str> {
        self.history.present.snapshot.branch.as_deref()
    }

    /// The state that a verdict must belong to, to count for completion.
    pub(crate) fn stamp(&self) -> Stamp {
        self.stamp
    }

    /// What the run has used.
    pub fn spending(&self) -> &Spending {
        &self.spending
    }

    /// The episode that has started and not yet ended, outside [lanes](Self::in_flight).
    pub fn running(&self) -> Option<&Running> {
        self.running.as_ref()
    }

    /// The provider that the run waits for.
    pub fn wait(&self) -> Option<&Wait> {
        self.wait.as_ref()
    }

    /// The open gate. It stays open when the run ends at it.
    pub fn gate(&self) -> Option<&Gate> {
        self.gate.as_ref()
    }

    /// How the run ended, if it has.
    pub fn end(&self) -> Option<&End> {
        self.end.as_ref()
    }

    /// The run's state in one word.
    pub fn status(&self) -> RunStatus {
        match &self.end {
            Some(end) => end.status(),
            None if self.gate.is_some() || self.wait.is_some() || self.awaiting().is_some() => RunStatus::Waiting,
            None => RunStatus::Running,
        }
    }

    /// What the reply writer said about the present state, once it has had its turn.
    pub(crate) fn written_reply(&self) -> Option<&str> {
        self.reply.as_ref().filter(|(stamp, _)| *stamp == self.stamp).map(|(_, text)| &**text)
    }

    /// Whether an ending is decided, and waits for a snapshot, a restore or lanes.
    pub(crate) fn is_halting(&self) -> bool {
        self.halting.is_some()
    }

    fn has_unseen_message(&self) -> bool {
        self.turn.amendments_seen < self.amendments.len()
    }
}
