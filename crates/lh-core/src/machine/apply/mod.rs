//! Folding entries into the state. There is no policy here: every choice was stored in the events.

mod ledger;
mod memos;
mod rounds;

use std::sync::Arc;

use super::turn::Queue;
use super::{RunState, Running};
use crate::Timestamp;
use crate::agent::Role;
use crate::check::Status;
use crate::journal::{Duty, Entry, Event, Note};
use crate::ledger::{AuditKind, Reading, Route};
use crate::settings::Environment;

const NOTES_KEPT: usize = 12;
const LESSONS_KEPT: usize = 24;

impl RunState {
    /// Adds a stored entry to the state.
    pub fn apply(&mut self, entry: &Entry) {
        use Event::{FilesRestored, Placed, Resumed, Started, TakenOver};
        let taken_up = matches!(
            entry.events.first(),
            Some(Started { .. } | Resumed { .. } | Placed { .. } | TakenOver | FilesRestored { .. })
        );
        self.advance(entry.at, taken_up);
        for event in &entry.events {
            self.apply_event(event);
        }
    }

    /// Moves to the next entry. Time counts only while a process has the run and needs no person.
    pub(super) fn advance(&mut self, now: Timestamp, taken_up: bool) {
        if !taken_up && self.gate.is_none() {
            self.spending.elapsed += now.since(self.now);
            let is_executing = self.running.as_ref().is_some_and(|running| running.role.is_executor());
            if !is_executing && self.wait.is_none() && self.awaiting().is_none() {
                self.spending.overhead += now.since(self.now);
            }
        }
        self.seq += 1;
        self.now = now;
    }

    pub(super) fn apply_event(&mut self, event: &Event) {
        self.asking.follow(event, self.gate.as_ref(), self.end.as_ref());
        self.note_for_review(event);
        self.follow_trail(event);
        match event {
            Event::Started { run, goal, settings, environment } => {
                self.id = run.clone();
                self.goal = goal.as_str().into();
                self.started_at = self.now;
                self.settings = settings.clone();
                self.checks.configure(settings);
                self.set_environment(environment);
            }
            Event::Resumed { settings, environment } => {
                self.spending.counters.recoveries += u32::from(self.end.is_none());
                (self.end, self.halting, self.wait) = (None, None, None);
                (self.turn.closing_passes, self.turn.closing_disturbances) = (0, 0);
                self.providers.forget_failures();
                self.ahead.forget_failures();
                if let Some(settings) = settings {
                    let objectives = self.settings.objective.as_ref().zip(settings.objective.as_ref());
                    if !objectives.is_some_and(|(old, new)| old.measures_like(new)) {
                        self.scoreboard = Default::default();
                    }
                    self.settings = settings.clone();
                    self.checks.configure(settings);
                    self.providers.cooldowns.clear();
                }
                if let Some(environment) = environment {
                    self.set_environment(environment);
                }
            }
            Event::Placed { environment, .. } => environment.iter().for_each(|new| self.set_environment(new)),
            Event::TakenOver => {}
            Event::Amended(amendment) => {
                Arc::make_mut(&mut self.amendments).push(amendment.clone());
                self.stamp.revision += 1;
                self.turn.new_messages += 1;
            }
            Event::Assumed(assumption) => {
                Arc::make_mut(&mut self.assumptions).push(assumption.clone());
                self.stamp.revision += 1;
                self.messages_weighed = self.amendments.len();
            }
            Event::Answered { questions } => self.take_answers(questions),
            Event::Specified(specification) => self.specification = Some(Arc::new(specification.clone())),
            Event::RequirementSet { id, terms } => self.set_terms(id, terms),
            Event::ChangeProposed { id, terms } => {
                self.contract.proposals.insert(id.clone(), terms.clone());
            }
            Event::ChangeRefused { id } => {
                self.contract.proposals.shift_remove(id);
            }
            Event::Planned { route, reasoning } => {
                // These two can still be refused.
                if !matches!(route, Route::Done | Route::Audit { .. }) {
                    self.momentum.refusals = 0;
                }
                let turn = &mut self.turn;
                turn.take(route);
                turn.summary = reasoning.as_str().into();
                turn.outside_writes.clear();
                (turn.plan_reviewed, turn.queue) = (false, Arc::default());
            }
            Event::Queued { steps, then_done, by_user } => {
                let (steps, then_done, by_user) = (steps.clone().into(), *then_done, *by_user);
                self.turn.queue = Arc::new(Queue { steps, then_done, by_user, taken: 0 });
            }
            Event::Learned { lesson } => push_bounded(Arc::make_mut(&mut self.lessons), lesson.clone(), LESSONS_KEPT),
            Event::RoundStarted { round, step } => self.start_round(*round, step),
            Event::EpisodeStarted { episode, round, role, duty, backend, lane, .. } => {
                self.providers.episodes = episode.0;
                if lane.is_none() {
                    self.screenshots.start_episode(*role, *round);
                    self.stamp.generation += u64::from(role.is_executor());
                }
                if *role == Role::Manager {
                    self.turn.amendments_seen = self.amendments.len();
                }
                if *duty == Duty::Audit(AuditKind::Look) {
                    self.momentum.refusals = 0;
                }
                let running = Running {
                    episode: *episode,
                    round: *round,
                    role: *role,
                    duty: *duty,
                    backend: backend.clone(),
                    lane: *lane,
                    since: self.now,
                    stamp: self.stamp,
                };
                match lane {
                    Some(_) => self.ahead.running.push(running),
                    None => self.running = Some(running),
                }
            }
            Event::EpisodeEnded { episode, ending, usage, tools, .. } => {
                self.end_episode(*episode, ending, usage, tools)
            }
            Event::Lane(event) => self.apply_lane(event),
            Event::Pictured(screenshot) => self.screenshots.add(screenshot),
            Event::CaptureFailed { .. } => {}
            Event::Snapshotted { snapshot, outside_edits } => {
                self.history.observe(snapshot, outside_edits);
                self.processes.may_have_written = !self.processes.left.is_empty();
            }
            Event::WritesUndone { saved, .. } => self.history.save(saved),
            Event::FilesRestored { saved, .. } => self.history.save(saved),
            Event::SuitesFound { suites } => self.checks.set_suites(suites),
            Event::Checked { check, status, evidence, excerpt, duration, tests, warm } => {
                self.evidence_count = evidence.id.0;
                let generation = self.checks.generation;
                if let Some(state) = self.checks.get_mut(check) {
                    let before = state.latest.as_ref().and_then(|reading| reading.tests.as_ref());
                    let tests = tests.as_ref().map(|changes| changes.applied_to(before));
                    let (status, evidence, excerpt) = (*status, evidence.clone(), excerpt.clone());
                    let (duration, warm) = (*duration, *warm);
                    state.record(Reading { status, evidence, excerpt, duration, tests, warm, generation }.into());
                }
                let is_outdated = |note: &Note| match note {
                    Note::CheckUnknown { check: noted } => noted == check && *status != Status::Unknown,
                    Note::CheckRuling { check: noted, .. } => noted == check && *status == Status::Pass,
                    _ => false,
                };
                self.notes.retain(|note| !is_outdated(note));
            }
            Event::Measured(measurement) => {
                self.evidence_count = measurement.evidence.id.0;
                self.scoreboard.add(measurement, self.checks.generation);
            }
            Event::ScoreKept { evidence } => self.scoreboard.keep(*evidence),
            Event::Flaky { check } => self.checks.get_mut(check).into_iter().for_each(|state| state.flaky = true),
            Event::Regression { .. } => self.spending.counters.regressions += 1,
            Event::Repairing { checks } => {
                self.spending.counters.repairs += 1;
                let began = (self.history.present.snapshot.id.clone(), checks.clone());
                if let Some(round) = &mut self.round {
                    (round.repairs, round.repairing) = (round.repairs + 1, Some(began));
                }
                self.history.open_round_mut().into_iter().for_each(|round| round.repairs += 1);
            }
            Event::ClaimRefuted => {
                self.spending.counters.refuted_claims += 1;
                let last_try = self.round.as_mut().and_then(|round| round.last_try.as_mut());
                last_try.into_iter().for_each(|last| last.refuted = true);
            }
            Event::FindingRaised(finding) => {
                self.finding_count += 1;
                if let Some(work) = self.pending.last_mut() {
                    Arc::make_mut(work).findings.push(finding.clone());
                }
            }
            // A finding that is refused stays until its work is undone.
            Event::FindingRuled { approved: false, .. } => {}
            Event::FindingRuled { finding, .. } => {
                let approved = self.findings().find(|raised| raised.id == *finding).map(|it| it.subject.clone());
                let latest = Arc::make_mut(&mut self.history.rounds).last_mut();
                latest.into_iter().for_each(|round| Arc::make_mut(round).approved.extend(approved.clone()));
                for work in &mut self.pending {
                    Arc::make_mut(work).findings.retain(|raised| raised.id != *finding);
                }
            }
            Event::Audited(assessment) => {
                self.evidence_count = assessment.evidence.id.0;
                if assessment.kind != AuditKind::Review {
                    self.assessment = Some(Arc::new(assessment.clone()));
                }
                if assessment.kind == AuditKind::Look {
                    // The manager has read these, and this audit says anew what still holds.
                    let is_outdated = |note: &Note| {
                        use Note::{CheckRuling, Integrity, NoVerdict, NotDone, Prerequisites, Refused};
                        matches!(
                            note,
                            CheckRuling { .. }
                                | Integrity { .. }
                                | NoVerdict { .. }
                                | NotDone { .. }
                                | Prerequisites { .. }
                                | Refused { .. }
                        )
                    };
                    self.notes.retain(|note| !is_outdated(note));
                }
            }
            Event::Verified { requirement, basis, stamp, evidence } => {
                self.take_pass(requirement, *basis, *stamp, evidence)
            }
            Event::StatusChanged { requirement, status, evidence } => {
                self.set_status(requirement, *status, evidence.as_ref())
            }
            Event::Scored(score) => {
                self.evidence_count = score.evidence.id.0;
                self.scores.insert(score.criterion.clone(), (self.round_in_place(), Arc::new(score.clone())));
            }
            Event::IssueChanged { id, title, turn } => self.add_issue_turn(id, title, turn),
            Event::Checkpointed(checkpoint) => {
                Arc::make_mut(&mut self.history.checkpoints).push(Arc::new(checkpoint.clone()))
            }
            Event::RolledBack(rollback) => {
                self.spending.counters.rollbacks += 1;
                self.history.save(&rollback.saved);
                self.history.rollback = Some(Arc::new(rollback.clone()));
            }
            Event::RoundEnded { round, outcome, reason } => self.end_round(*round, *outcome, reason),
            Event::Noted(note) => {
                if matches!(note, Note::DesktopLost | Note::WindowsClosed) {
                    self.screenshots.lose_desktop();
                }
                // Only the latest of these is still true, and they can be long.
                let replaces = matches!(note, Note::Recalled { .. } | Note::NotDone { .. } | Note::Refused { .. });
                let same_kind = |known: &Note| std::mem::discriminant(known) == std::mem::discriminant(note);
                self.notes.retain(|known| **known != *note && !(replaces && same_kind(known)));
                push_bounded(&mut self.notes, Arc::new(note.clone()), NOTES_KEPT);
            }
            Event::Escalated => self.momentum.escalated = true,
            Event::BackendWarned { role, message } => drop(self.providers.warnings.insert((*role, message.clone()))),
            Event::RenameDenied => self.processes.has_told_of_renames = true,
            Event::WriteDenied { path } => self.processes.denied.push(path.clone()),
            Event::WaitStarted(wait) => self.wait = Some(wait.clone()),
            Event::WaitEnded => self.wait = None,
            Event::AwaitStarted(_) => {
                self.momentum.turns_without_step = self.momentum.turns_without_step.saturating_sub(1);
                self.momentum.waits += 1;
                self.scoreboard.has_waited = true;
            }
            Event::AwaitEnded { .. } => self.notes.retain(|note| !matches!(**note, Note::Awaited { .. })),
            Event::GateOpened(gate) => self.gate = Some(gate.clone()),
            Event::GateClosed => self.gate = None,
            Event::Ended(end) => (self.end, self.halting, self.wait) = (Some(end.clone()), None, None),
            Event::Replied { text } => self.reply = Some((self.stamp, text.as_str().into())),
            Event::Bookkeeping(bookkeeping) => self.apply_memo(&bookkeeping.0),
        }
    }

    fn set_environment(&mut self, environment: &Arc<Environment>) {
        if environment.lessons != self.environment.lessons {
            let lessons = &environment.lessons;
            self.lessons = Arc::new(lessons[lessons.len().saturating_sub(LESSONS_KEPT)..].to_vec());
        }
        self.environment = environment.clone();
    }
}

fn push_bounded<T>(items: &mut Vec<T>, item: T, most: usize) {
    items.push(item);
    items.drain(..items.len().saturating_sub(most));
}
