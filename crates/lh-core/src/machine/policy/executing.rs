//! The executor's part of a round: baseline, launch and freeze.

use std::sync::Arc;

use super::Decision;
use super::recovery::Sequel;
use crate::agent::{Ending, FaultKind};
use crate::journal::{Event, Note};
use crate::ledger::{FindingKind, RollbackCause, RoundOutcome, Surface};
use crate::machine::task::{Assignment, Attempt, Moment, Purpose, Task, Undo};
use crate::machine::work::Left;
use crate::machine::{EpisodeResult, Memo, Observation, Running};
use crate::text::{clip, one_line};
use crate::workspace::{SideEffect, SideEffectKind, WorkPath};
use crate::{EpisodeId, RequirementId};

/// An account is a claim, and later roles get no more of it than this. An answer is kept whole.
pub(super) const ACCOUNT_BYTES: usize = 6_000;

impl Decision {
    /// Ends leftovers that no one asked to keep, so that no check meets a stale server.
    pub(super) fn sweep_then(&mut self, then: Moment) {
        self.sweep(self.state.strays().collect(), then);
    }

    pub(super) fn sweep(&mut self, episodes: Vec<EpisodeId>, then: Moment) {
        self.schedule(if episodes.is_empty() { Task::Snapshot(then) } else { Task::Sweep { episodes, then } });
    }

    pub(super) fn swept(&mut self, episodes: Vec<EpisodeId>, then: Moment) {
        self.emit(Memo::Swept { episodes });
        self.emit(Memo::Lapsed { verdicts: false });
        self.schedule(Task::Snapshot(then));
    }

    pub(super) fn begin_round(&mut self, ignored: Option<u64>, fitting: usize) {
        if self.defers_to_message() {
            return;
        }
        self.take_lanes(fitting);
        let Some(step) = self.state.planned_step().cloned() else {
            return self.consult_manager();
        };
        // These answer the plan that is starting, so the manager has yet to read them.
        let unread: Vec<_> = self.state.notes.iter().filter(|note| self.is_about_this_plan(note)).cloned().collect();
        self.bind(&step.requirements);
        self.emit(Event::RoundStarted { round: self.state.rounds_run() + 1, step });
        unread.into_iter().for_each(|note| self.note(Note::clone(&note)));
        self.before_executor(Attempt::First, ignored);
    }

    fn is_about_this_plan(&self, note: &Note) -> bool {
        self.state.turn.plan_reviewed && matches!(note, Note::ChangesRefused { .. } | Note::ContractObjection { .. })
    }

    /// A requirement's check is a draft until work or an audit first names the requirement.
    pub(super) fn bind(&mut self, ids: &[RequirementId]) {
        for id in ids {
            let has_check = self.state.contract.get(id).is_some_and(|known| known.terms.check.is_some());
            if has_check && self.state.checks.get(&id.into()).is_none() {
                self.emit(Memo::Bound { requirement: id.clone() });
            }
        }
    }

    pub(super) fn before_executor(&mut self, attempt: Attempt, ignored: Option<u64>) {
        if let Some(round) = self.state.round.clone().filter(|round| !round.worked) {
            self.borrow_readings();
            // An edit during the baseline earns one more, but a service would never let the files settle.
            let baselines = if self.state.has_live_service() { 1 } else { 2 };
            let stale = self.state.due(self.state.round_checks());
            if (!stale.is_empty() || self.state.is_score_due(Purpose::Baseline)) && round.baselines < baselines {
                self.emit(Memo::Baselining);
                return self.run_checks(Purpose::Baseline, stale);
            }
            self.raise_floors();
            self.emit(Memo::Baselined { ignored });
        }
        if !self.merges_lanes() {
            self.schedule(Task::Episode(Assignment::Execute(attempt)));
        }
    }

    pub(super) fn executed(&mut self, attempt: Attempt, running: &Running, result: EpisodeResult, sequel: Sequel) {
        let Some(round) = self.state.round.clone() else { return self.consult_manager() };
        let EpisodeResult { outcome, tools, edited_afterwards, .. } = result;
        if !edited_afterwards.is_empty() {
            self.emit(Memo::EditedAfterwards { paths: edited_afterwards });
        }
        let is_answer = self.state.contract.each(&round.step.requirements).any(|requirement| requirement.terms.answer);
        if outcome.leftovers {
            let services = self.state.contract.each(&round.step.requirements).filter(|req| req.terms.service);
            let left = Left {
                episode: running.episode,
                agent: running.backend.agent.clone(),
                round: round.index,
                gui: round.step.surface == Surface::Gui,
                trees: outcome.trees.clone(),
                serves: services.map(|req| req.id.clone()).collect(),
            };
            self.emit(Memo::LeftRunning { left });
        }

        let may_have_acted = tools.may_have_acted() || outcome.leftovers;
        // An executor that cannot have acted leaves nothing to freeze, so it is simply launched again.
        let never_began = match outcome.ending {
            Ending::Setup { .. } => tools.calls == 0,
            Ending::Failed { .. } | Ending::TimedOut { limit: crate::agent::Limit::FirstOutput } => {
                !may_have_acted && self.state.providers.streak(running.role).length < 3
            }
            _ => sequel == Sequel::Repeat && !may_have_acted,
        };
        if never_began {
            return self.retrying();
        }

        let is_finished = outcome.ending == Ending::Finished;
        let account = outcome.reply.trim();
        let account = if is_answer && is_finished { account.into() } else { clip(account, ACCOUNT_BYTES).into() };
        let retry = (sequel == Sequel::Repeat && round.step.may_run_again()).then_some(attempt);
        self.claimed(account, outcome.conversation.filter(|_| is_finished), retry);
    }

    /// Goes on from the round's latest try, whose work is in the workspace.
    pub(super) fn claimed(&mut self, account: Arc<str>, conversation: Option<String>, retry: Option<Attempt>) {
        let Some(last) = self.state.round.as_ref().and_then(|round| round.last_try.clone()) else {
            return self.consult_manager();
        };
        self.emit(Memo::Claimed { account, conversation });
        match &last.ending {
            Ending::Finished => {}
            _ if retry.is_some() => self.retrying(),
            Ending::Provider(fault) if fault.kind == FaultKind::ContextFull => self.note(Note::ContextFull),
            ending => {
                let quote =
                    last.in_flight.iter().fold(format!("It {ending}."), |text, call| text + "\nIn flight: " + call);
                self.note(Note::CutShort { quote });
            }
        }
        self.schedule(Task::Snapshot(Moment::Freeze { retry }));
    }

    pub(super) fn frozen(&mut self, retry: Option<Attempt>, observation: Observation) {
        let Some(round) = self.state.round.clone() else { return self.consult_manager() };
        let Observation { snapshot, recent, mut work, recent_side_effects, mut side_effects, ignored, .. } =
            observation;
        let aside =
            recent_side_effects.iter().filter(|it| it.kind != SideEffectKind::Staged).flat_map(SideEffect::paths);
        self.disturb_checks_of(recent.iter().map(|change| &change.path).chain(aside));
        let committed = snapshot.head != round.start.snapshot.head;
        let lost_repository = snapshot.has_lost_repository_of(&round.start.snapshot);
        let afterwards = round.last_try.as_ref().map_or(&[][..], |last| &last.edited_afterwards);
        let (late, mut recent): (Vec<_>, _) = recent.into_iter().partition(|change| afterwards.contains(&change.path));
        let (doubtful, users) = self.state.split_doubtful(late);
        recent.extend(doubtful);
        let history = &self.state.history;
        let aside = recent_side_effects.iter().flat_map(SideEffect::paths).cloned();
        let recent = recent.into_iter().map(|change| change.path).chain(aside);
        // A file that the user had edited is the executor's work again once the executor changes it.
        let reclaimed: Vec<_> = recent.filter(|path| history.edited_outside(path, &Default::default())).collect();
        let is_executors = |path: &WorkPath| reclaimed.contains(path) || !history.edited_outside(path, &round.start);
        work.retain(|change| is_executors(&change.path));
        side_effects.retain(|effect| !self.state.is_approved(effect));
        // The loss of the whole repository is a finding of its own.
        side_effects.retain(|it| is_executors(&it.path) && !(lost_repository && it.path.as_bytes() == b".git"));

        self.emit(Event::Snapshotted { snapshot, outside_edits: users.into_iter().map(|edit| edit.path).collect() });
        self.emit(Memo::Lapsed { verdicts: false });
        let described = self.describe_work(round.start.clone(), &work).with_side_effects(&side_effects);
        self.emit(Memo::Frozen { work: described, reclaimed });
        self.raise_side_effects(&side_effects, &work);
        let paths = self.state.protected(&work);
        if !paths.is_empty() {
            return self.roll_back(Undo::new(round.start, RollbackCause::Protected { paths }));
        }
        self.raise_findings(&work);
        self.raise_changed_suites();
        if lost_repository {
            self.raise(FindingKind::RepositoryGone, ".git".into(), String::new());
        }

        let is_finished = round.last_try.as_ref().is_some_and(|last| last.ending == Ending::Finished);
        // The ignored files are looked at only for a step that has to change files.
        let is_idle = work.is_empty() && side_effects.iter().all(|effect| effect.kind == SideEffectKind::Staged);
        let changed_nothing = is_idle && !committed && ignored.is_some() && ignored == round.ignored;
        let writes_elsewhere = !self.state.turn.approved_writes.is_empty() || !self.state.environment.checkpoints;
        let fell_short = changed_nothing && !writes_elsewhere;
        // A desktop program saves where it likes.
        if fell_short && round.step.surface == Surface::Cli {
            self.emit(Memo::Unchanged);
        }
        if let Some(attempt) = retry {
            self.sweep_then(Moment::BeforeExecutor(attempt));
        } else if is_finished && fell_short && round.step.may_run_again() && !round.nudged && round.repairs == 0 {
            // A claim with no change anywhere is sent back once, before checks and an audit are paid for.
            self.emit(Memo::Nudged);
            self.refute_claim();
            self.sweep_then(Moment::BeforeExecutor(Attempt::NothingChanged));
        } else {
            self.check_work();
        }
    }

    /// Only an executor that finished has made a claim, and each claim is refuted once.
    pub(super) fn refute_claim(&mut self) {
        let last_try = self.state.round.as_ref().and_then(|round| round.last_try.as_ref());
        if last_try.is_some_and(|last| last.ending == Ending::Finished && !last.refuted) {
            self.emit(Event::ClaimRefuted);
        }
    }

    pub(super) fn end_round(&mut self, outcome: RoundOutcome, reason: &str) {
        if let Some(round) = self.state.round.as_ref().map(|round| round.index) {
            self.part_lanes(outcome);
            self.emit(Event::RoundEnded { round, outcome, reason: one_line(reason, 300) });
            self.react_to_stall();
        }
    }
}
