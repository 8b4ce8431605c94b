//! The ratchet on a number.
//!
//! | A step leaves the score | Then |
//! |---|---|
//! | better | once an audit accepts it, it is the best, progress and a checkpoint |
//! | the same, within noise | it is judged like any other step |
//! | worse, or unknown | it is rolled back with no audit, unless its `may_break` names the score |
//!
//! Before a run ends unfinished, whatever was not accepted is undone.

use super::Decision;
use crate::journal::{End, Event, Note};
use crate::ledger::{AuditKind, RequirementStatus, RollbackCause, Route, Source};
use crate::machine::scoreboard::{Sampling, WrapUp};
use crate::machine::task::{Audit, Moment, Purpose, Task, Undo};
use crate::machine::{CheckOutcome, Memo, Rejected, RunState};
use crate::reply::AuditorReply;
use crate::score::{Change, Measurement, SCORE, Subject, noise};

/// Another round and a closing take about this many average rounds' worth of a budget.
const ROUNDS_TO_FINISH: f64 = 1.5;

impl Decision {
    /// Starts a measurement if one is due, and says whether it did. The checks' sequel is taken up afterwards.
    pub(super) fn measures(&mut self, purpose: Purpose) -> bool {
        let objective = self.state.settings.objective.as_ref().filter(|_| self.state.is_score_due(purpose));
        let Some(sampling) = objective.map(Sampling::of) else { return false };
        self.schedule(Task::Measure { purpose, sampling });
        true
    }

    pub(super) fn sampled(
        &mut self,
        purpose: Purpose,
        mut sampling: Sampling,
        outcomes: &[CheckOutcome],
    ) -> Result<(), Rejected> {
        let [outcome] = outcomes else { return Err(Rejected::Unexpected) };
        let Some(objective) = self.state.settings.objective.clone() else { return Err(Rejected::Unexpected) };
        if self.state.is_out_of_time() && outcome.result.status == crate::check::Status::Unknown {
            return Ok(());
        }
        self.note_side_effects(outcome);
        let state = &self.state;
        let Some(found) = state.take_sample(&objective, &mut sampling, &outcome.result, outcome.duration) else {
            self.schedule(Task::Measure { purpose, sampling });
            return Ok(());
        };
        let (change, step) = (*found.as_ref().unwrap_or(&Change::Unknown), state.round.as_ref().filter(|it| it.worked));
        let subject = match step {
            Some(_) => Subject::Step,
            None if state.standing_scores().next().is_none() => Subject::Start,
            None if !state.unaccepted_rounds().is_empty() => Subject::Later,
            // No rollback takes a job's output away, so a worse one is simply where the run stands.
            None if state.scoreboard.has_waited && change != Change::Worse => Subject::Later,
            None => Subject::Outside,
        };
        let Sampling { samples, unit, on_stderr, slowest, .. } = sampling;
        let mut measurement = Measurement {
            round: step.map_or(state.history.present.round, |round| round.index),
            subject,
            score: found.is_ok().then(|| noise::score(&samples)),
            samples,
            unit,
            on_stderr,
            change,
            kept: matches!(subject, Subject::Start | Subject::Outside),
            duration: slowest,
            evidence: state.evidence(Source::Check(SCORE.into()), "", outcome.output.clone()),
        };
        measurement.evidence.summary = found.err().unwrap_or_else(|| measurement.shown());
        self.emit(Event::Measured(measurement));
        if change == Change::Unknown {
            self.note(Note::NoScore { quote: crate::text::clip(outcome.result.output.trim(), 2_000).into_owned() });
        }
        self.checks_done(purpose);
        Ok(())
    }

    /// Measures the step's work, or undoes it for its score. It says whether it did either.
    pub(super) fn holds_work_to_score(&mut self) -> bool {
        if self.measures(Purpose::Work) {
            return true;
        }
        let Some(undo) = self.state.undo_for_score() else { return false };
        self.roll_back(undo);
        true
    }

    /// After a clean audit: accepts the measured files, if nothing speaks against them.
    pub(super) fn keep_score(&mut self, audit: &Audit, reply: &AuditorReply) {
        let state = &self.state;
        let Some(point) = state.present_score().filter(|it| !it.kept && audit.kind != AuditKind::Second) else {
            return;
        };
        let is_gain = matches!(point.change, Change::Better | Change::First);
        let of_step = state.round.iter().flat_map(|round| &round.step.requirements);
        let mut asked = audit.asked.iter().chain(of_step).filter_map(|id| state.contract.get(id));
        let is_met = asked.all(|known| known.is_verified()) || (is_gain && reply.keep_gain);
        let is_sound = state.contract.required().all(|known| known.status() != RequirementStatus::Regressed)
            && state.failing_checks().all(|check| state.is_step_check(check));
        // Only something else that the goal needs is worth a worse score.
        let met_now = |known: &crate::ledger::Requirement| known.pass.is_some_and(|pass| pass.round == point.round);
        let is_worth_it = match point.change {
            Change::Worse => state.contract.required().any(met_now),
            Change::Unknown => state.best_score().is_none(),
            Change::First | Change::Better | Change::Same => true,
        };
        if is_met && is_sound && is_worth_it {
            self.keep_present_score();
        } else if is_gain && state.is_record(point) {
            // No model can mint a record, so a run that sets them is not going in circles.
            self.progress();
        }
    }

    pub(super) fn keep_present_score(&mut self) {
        let Some(point) = self.state.present_score().filter(|point| !point.kept) else { return };
        let is_gain = matches!(point.change, Change::Better | Change::First);
        self.emit(Event::ScoreKept { evidence: point.evidence.id });
        if is_gain {
            self.progress();
            if self.state.checkpoints().next_back().map(|last| &last.snapshot) != self.state.latest_snapshot() {
                self.checkpoint(Vec::new());
            }
        }
    }

    /// After the last queued step: goes on if it gained and more is wanted, and says whether it did.
    pub(super) fn goes_on_improving(&mut self) -> bool {
        let (state, queue) = (&self.state, &self.state.turn.queue);
        if !state.wants_another_gain() || !queue.steps.is_empty() {
            return false;
        }
        let is_doubted = state.notes.iter().any(|note| matches!(**note, Note::Replan { .. }));
        match state.planned_step().filter(|_| state.settings.quick && queue.by_user && !is_doubted).cloned() {
            Some(step) => {
                self.emit(Memo::Dequeued { route: Route::Step(step) });
                self.pursue_plan();
            }
            None => self.consult_manager(),
        }
        true
    }

    /// Takes a run that has run its course one stage towards completion, and says whether it did.
    /// Each stage is tried once after a round. If they do not complete it, the manager has its turn.
    pub(super) fn wraps_up(&mut self) -> bool {
        let state = &self.state;
        if !state.has_run_its_course() {
            return false;
        }
        let open = state.contract.required().filter(|known| !known.is_verified() && !known.awaits_its_check());
        let (open, way_back) = (Vec::from_iter(open.map(|known| known.id.clone())), state.way_back());
        let (stage, route) = match way_back {
            Some(_) => (WrapUp::Return, Route::Done),
            None if open.is_empty() => (WrapUp::Close, Route::Done),
            None => (WrapUp::Audit, Route::Audit { requirements: open }),
        };
        if state.scoreboard.wrap_up >= Some((state.rounds_run(), stage)) {
            return false;
        }
        self.emit(Memo::WrappingUp { stage, route });
        match way_back {
            Some(to) => self.roll_back(Undo::new(to, RollbackCause::Unaccepted)),
            None if stage == WrapUp::Audit => self.schedule(Task::Snapshot(Moment::BeforeLook)),
            None => self.schedule(Task::Snapshot(Moment::Closing)),
        }
        true
    }

    /// Ends the run, or if unaccepted work is in place, begins to undo that first.
    pub(super) fn end_on_best(&mut self, end: End) {
        let may_return = self.state.running.is_none() && !self.state.task.must_finish();
        match self.state.way_back().filter(|_| may_return && !matches!(end, End::RolledBack { .. })) {
            Some(to) => {
                self.halt(end);
                // Neither may stand before the restore. The ending opens its gate again.
                if self.state.gate.is_some() {
                    self.emit(Event::GateClosed);
                }
                if self.state.wait.is_some() {
                    self.emit(Event::WaitEnded);
                }
                self.roll_back(Undo::new(to, RollbackCause::Unaccepted));
            }
            None => {
                if let End::Unattended(gate) = &end
                    && self.state.gate.as_ref() != Some(gate)
                {
                    self.emit(Event::GateOpened(gate.clone()));
                }
                self.emit(Event::Ended(end));
            }
        }
    }
}

impl RunState {
    fn undo_for_score(&self) -> Option<Undo> {
        let round = self.round.as_ref().filter(|round| self.environment.checkpoints && round.step.may_be_undone())?;
        let point = self.score_of(round.index).filter(|_| !round.step.may_break.contains(&SCORE.into()))?;
        let best = self.best_score()?.shown();
        let cause = match point.change {
            Change::Worse => RollbackCause::ScoreWorse { score: point.shown(), best },
            Change::Unknown => RollbackCause::ScoreUnknown { why: point.evidence.summary.clone() },
            Change::First | Change::Better | Change::Same => return None,
        };
        Some(Undo::new(round.start.clone(), cause))
    }

    /// Whether it is the open round's, and beats every earlier score, accepted or not. An idle step sets no record.
    fn is_record(&self, point: &Measurement) -> bool {
        let (Some(objective), Some(score)) = (&self.settings.objective, point.score) else { return false };
        let earlier = self.measurements().filter(|other| other.evidence.id != point.evidence.id);
        let margin = point.noise().unwrap_or_default();
        point.subject == Subject::Step
            && self.round.as_ref().is_some_and(|round| round.index == point.round)
            && earlier.filter_map(|other| other.score).all(|other| objective.direction.gain(other, score) > margin)
    }

    /// Whether the latest round's work is the best so far.
    pub(crate) fn has_just_gained(&self) -> bool {
        let is_gain = |point: &Measurement| point.kept && matches!(point.change, Change::Better | Change::First);
        self.best_score()
            .is_some_and(|best| best.round == self.rounds_run() && best.subject == Subject::Step && is_gain(best))
    }

    /// Whether the latest round gained, and neither a target nor the end of a budget says that this is enough.
    pub(crate) fn wants_another_gain(&self) -> bool {
        let Some(objective) = &self.settings.objective else { return false };
        let is_enough =
            if objective.target.is_some() { self.score_blocker().is_none() } else { self.has_run_its_course() };
        self.has_just_gained() && !is_enough && self.turn.new_messages == 0
    }

    /// With no target, the first `done` after a gain is sent back.
    pub(super) fn is_too_early_for_done(&self) -> bool {
        let has_target = self.settings.objective.as_ref().is_none_or(|objective| objective.target.is_some());
        !has_target && self.momentum.refusals == 0 && self.wants_another_gain() && self.is_ready_to_close()
    }

    /// Whether the run has reached its target, or with none has beaten its start, and has met its contract.
    pub(super) fn could_close_on_score(&self) -> bool {
        self.settings.objective.is_some()
            && self.best_score().is_some_and(|best| self.shortfall(best).is_none())
            && self.contract.required().next().is_some()
            && self.contract.required().all(|known| known.ever_verified)
    }

    /// Whether it could close, and is out of budget or of ideas.
    fn has_run_its_course(&self) -> bool {
        self.could_close_on_score()
            && (self.gate_before_round().is_some() || self.is_nearly_spent() || self.idle_turns().is_some())
            && self.halting.is_none()
            && self.round.is_none()
            && self.turn.new_messages == 0
            && self.contract.proposals.is_empty()
    }

    /// A run that spends its last money on a step cannot pay for the audit that would complete it.
    pub(super) fn is_nearly_spent(&self) -> bool {
        let (budget, usage) = (&self.settings.budget, &self.spending.total.usage);
        let shares = [
            budget.max_cost_usd.map(|most| self.money_spent() / most),
            budget.max_tokens.map(|most| usage.total_tokens() as f64 / most as f64),
            budget.max_time.map(|most| self.spending.elapsed.div_duration_f64(most)),
        ];
        let growth = 1.0 + ROUNDS_TO_FINISH / f64::from(self.rounds_run().max(1));
        shares.into_iter().flatten().any(|share| share * growth > 1.0)
    }

    /// Why the manager may not go back to `round`: only a fault in the best files, or the user, outweighs their score.
    pub(super) fn loss_from_return_to(&self, round: u32) -> Option<String> {
        let best = self.standing_scores().rfind(|point| point.is_gain()).filter(|best| best.round > round)?;
        let is_faulty = self.contract.required().any(|known| known.status() == RequirementStatus::Regressed);
        (!is_faulty && self.turn.new_messages == 0)
            .then(|| format!("that would give up the best score, which round {} reached", best.round))
    }
}
