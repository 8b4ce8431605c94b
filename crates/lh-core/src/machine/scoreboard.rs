//! Where the score stands: which measurements still count, which is the best, and what that allows.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::RunState;
use super::task::{Purpose, Task};
use crate::agent::Role;
use crate::check::{Check, ProbeRequest, ProbeResult};
use crate::journal::Blocker;
use crate::ledger::{Mark, Round, RoundOutcome};
use crate::score::noise::{Known, SLOW};
use crate::score::printed::Printed;
use crate::score::{Change, Measurement, Objective, Subject};
use crate::time::millis;

/// Every measurement by the present yardstick.
#[derive(Debug, Clone, Default)]
pub(crate) struct Scoreboard {
    points: Arc<Vec<Arc<Measurement>>>,
    /// The generation of the checks at the latest of them.
    generation: u64,
    /// Whether the run has waited since then, for a job or a deployment that may have moved the score.
    pub(super) has_waited: bool,
    /// How far the run has tried to close by itself, and after which round.
    pub(super) wrap_up: Option<(u32, WrapUp)>,
}

/// The stages of closing a run whose score is enough, in their order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum WrapUp {
    Return,
    Audit,
    Close,
}

/// A measurement that is under way. Each run is stored, so a crash repeats none that had ended.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Sampling {
    pub(crate) command: String,
    pub(crate) samples: Vec<f64>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(crate) unit: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) on_stderr: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) has_failed: bool,
    #[serde(rename = "slowest_ms", with = "millis")]
    pub(crate) slowest: Duration,
}

impl Sampling {
    pub(crate) fn of(objective: &Objective) -> Self {
        Self { command: objective.command.clone(), ..Self::default() }
    }
}

impl Scoreboard {
    pub(super) fn add(&mut self, measurement: &Measurement, generation: u64) {
        Arc::make_mut(&mut self.points).push(Arc::new(measurement.clone()));
        (self.generation, self.has_waited) = (generation, false);
    }

    pub(super) fn keep(&mut self, evidence: crate::EvidenceId) {
        let mut points = Arc::make_mut(&mut self.points).iter_mut().rev();
        points.find(|point| point.evidence.id == evidence).into_iter().for_each(|it| Arc::make_mut(it).kept = true);
    }

    pub(super) fn is_noisy(&self) -> bool {
        self.points.iter().any(|point| point.noise().is_some())
    }
}

impl RunState {
    /// Every measurement of the score, oldest first, those of undone work too.
    pub fn measurements(&self) -> impl DoubleEndedIterator<Item = &Measurement> + Clone {
        self.scoreboard.points.iter().map(Arc::as_ref)
    }

    /// The measurements that make the curve: all but those that only confirmed an earlier one.
    pub fn curve(&self) -> impl DoubleEndedIterator<Item = &Measurement> + Clone {
        self.measurements().filter(|point| point.subject == Subject::Step || point.change != Change::Same)
    }

    /// The first score that the workspace builds on.
    pub fn first_score(&self) -> Option<&Measurement> {
        self.standing_scores().find(|point| point.score.is_some())
    }

    /// The score to beat: that of the best accepted files that the workspace builds on.
    pub fn best_score(&self) -> Option<&Measurement> {
        self.standing_scores().rfind(|point| point.kept && point.score.is_some() && point.change != Change::Same)
    }

    /// Whether the harness is running the command of the score.
    pub fn is_measuring(&self) -> bool {
        matches!(self.task, Task::Measure { .. })
    }

    /// Those of files that no rollback has taken away.
    pub(crate) fn standing_scores(&self) -> impl DoubleEndedIterator<Item = &Measurement> {
        let has_any = !self.scoreboard.points.is_empty();
        let lineage = if has_any { self.history.lineage(self.history.present.round) } else { Default::default() };
        self.measurements().filter(move |point| match self.round(point.round).map(|round| round.outcome) {
            Some(None) => true,
            Some(Some(RoundOutcome::RolledBack)) if point.subject == Subject::Step => false,
            _ => lineage.contains(&point.round),
        })
    }

    /// The measurement of the files as they are. An unknown one lapses like a check's reading.
    pub(crate) fn present_score(&self) -> Option<&Measurement> {
        let point = self.standing_scores().next_back().filter(|_| !self.scoreboard.has_waited)?;
        let is_latest = self.measurements().next_back().is_some_and(|last| last.evidence.id == point.evidence.id);
        let is_fresh = is_latest && self.scoreboard.generation == self.checks.generation;
        (is_fresh || (point.score.is_some() && Some(&point.evidence.snapshot) == self.latest_snapshot()))
            .then_some(point)
    }

    /// The measurement of the work of `round`.
    pub(crate) fn score_of(&self, round: u32) -> Option<&Measurement> {
        self.measurements().rfind(|point| point.round == round && point.subject == Subject::Step)
    }

    /// Whether an accepted gain is in place, and leaves the score better than it began.
    fn has_beaten_its_start(&self, best: &Measurement) -> bool {
        let (Some(objective), Some(start)) = (&self.settings.objective, self.first_score()) else { return false };
        let has_gained =
            (!best.kept && best.change == Change::Better) || self.standing_scores().any(Measurement::is_gain);
        has_gained
            && start.score.zip(best.score).is_some_and(|(start, best)| objective.direction.gain(start, best) > 0.0)
    }

    /// What the score lacks for completion, supposing that an audit accepts the present files.
    pub(crate) fn score_blocker(&self) -> Option<Blocker> {
        self.settings.objective.as_ref()?;
        let Some(present) = self.present_score() else { return Some(Blocker::Unmeasured) };
        let best = match (present.change, self.best_score()) {
            (Change::Unknown, _) => return Some(Blocker::ScoreUnknown { why: present.evidence.summary.clone() }),
            (Change::Worse, Some(best)) if !present.kept => {
                return Some(Blocker::ScoreWorse { score: present.shown(), best: best.shown() });
            }
            // A lucky measurement of files that are no better must not reach the target.
            (Change::Same, Some(best)) => best,
            _ => present,
        };
        self.shortfall(best)
    }

    /// How `best` falls short of the target, or with none, of a gain.
    pub(crate) fn shortfall(&self, best: &Measurement) -> Option<Blocker> {
        let Objective { direction, target, .. } = self.settings.objective.as_ref()?;
        match target.zip(best.score) {
            Some((target, score)) => (direction.gain(target, score) < 0.0)
                .then(|| Blocker::OffTarget { score: best.shown(), target: best.show(target) }),
            None => (!self.has_beaten_its_start(best)).then_some(Blocker::NoGain),
        }
    }

    /// The rounds in place, the open one too, that changed something after the last accepted files.
    pub(super) fn unaccepted_rounds(&self) -> Vec<&Round> {
        let Some(kept) = self.standing_scores().rfind(|point| point.kept) else { return Vec::new() };
        let lineage = self.history.lineage(self.history.present.round);
        let later = lineage.range(kept.round + 1..).copied().chain(self.round.iter().map(|open| open.index));
        let has_effect = |round: &&Round| {
            round.outcome != Some(RoundOutcome::RolledBack)
                && (round.files_changed > 0 || self.score_of(round.index).is_some())
        };
        later.filter(|&index| index > kept.round).filter_map(|index| self.round(index)).filter(has_effect).collect()
    }

    /// Where the best accepted files are, if others are in their place and can be undone.
    pub(super) fn way_back(&self) -> Option<Mark> {
        let rounds = self.unaccepted_rounds();
        let has_acted = |round: &&Round| self.contract.each(&round.requirements).any(|known| known.irreversible);
        let first = rounds.first().filter(|_| self.environment.checkpoints && !rounds.iter().any(has_acted))?;
        match self.history.left_by(first.index) {
            Some(result) => self.history.return_to(result.round),
            None => self.round.as_ref().map(|open| open.start.clone()),
        }
    }

    /// Whether the score has to be measured before the run goes on with what the checks ran for.
    pub(super) fn is_score_due(&self, purpose: Purpose) -> bool {
        if self.settings.objective.is_none() || purpose == Purpose::Restored {
            return false;
        }
        let Some(present) = self.present_score() else { return true };
        match (purpose, &self.round) {
            // A snapshot's name leaves out private files, packages, services and other folders.
            (Purpose::Work, Some(round)) => {
                let is_seen = self.environment.checkpoints && self.turn.approved_writes.is_empty();
                let is_idle = self.pending.iter().all(|work| work.round != round.index || work.diff.is_empty());
                let is_measured = present.subject == Subject::Step && present.round == round.index;
                !(is_measured || (is_seen && is_idle && !self.has_live_service()))
            }
            // If the machine has become slower, every step would seem worse from now on.
            (Purpose::Baseline, _) => self.measurements().next_back().is_some_and(|last| {
                let was_undone = last.evidence.id != present.evidence.id && last.change == Change::Worse;
                was_undone && last.duration < SLOW && self.scoreboard.is_noisy()
            }),
            _ => false,
        }
    }

    /// The next run of the command. The first is cold, so that no stale build is measured.
    pub(crate) fn score_request(&self, sampling: &Sampling) -> ProbeRequest {
        let usual = self.best_score().map(|best| super::next::scaled_limit(best.duration, &self.settings));
        let mut request =
            ProbeRequest::new(Check::command(&sampling.command), usual.unwrap_or(self.settings.check_timeout));
        (request.access, request.cold) = (self.access(Role::CliAuditor), sampling.samples.is_empty());
        request.streams_apart = true;
        request
    }

    /// Adds a run of the command. Once no other is needed, it gives what they show, or why they show nothing.
    pub(crate) fn take_sample(
        &self,
        objective: &Objective,
        sampling: &mut Sampling,
        result: &ProbeResult,
        took: Duration,
    ) -> Option<Result<Change, String>> {
        sampling.slowest = sampling.slowest.max(took);
        // The first score settles where later ones are read, and in which unit.
        let first = self.measurements().find(|point| point.score.is_some());
        if sampling.samples.is_empty() {
            sampling.on_stderr =
                first.map_or_else(|| Printed::is_on_stderr(&objective.command, result), |it| it.on_stderr);
        }
        let printed = match Printed::by(&objective.command, result, sampling.on_stderr) {
            Ok(printed) => printed,
            // Like a check, a failure gets a second try, unless that is dear.
            Err(why) => return (std::mem::replace(&mut sampling.has_failed, true) || took >= SLOW).then_some(Err(why)),
        };
        if sampling.samples.is_empty() {
            sampling.unit = first.map_or(printed.unit, |first| &first.unit).into();
        }
        sampling.samples.push(printed.in_unit(&sampling.unit));
        let repeats = self.measurements().map(|point| point.samples.len().saturating_sub(1)).sum();
        let known = Known {
            direction: objective.direction,
            best: self.best_score().map(|best| &best.samples[..]),
            exact_repeats: (!self.scoreboard.is_noisy()).then_some(repeats),
        };
        known.judge(&sampling.samples, took).map(Ok)
    }
}
