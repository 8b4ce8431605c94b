//! The manager's turn: reading its reply, and following its route.

use camino::Utf8PathBuf;

use super::Decision;
use crate::agent::Role;
use crate::journal::{Approval, Event, Gate, Note, Stall};
use crate::ledger::{RollbackCause, Route, Step};
use crate::machine::task::{Assignment, Moment, Task, Undo};
use crate::machine::{EpisodeResult, Memo, RunState};
use crate::reply::ManagerReply;
use crate::text::{clip, one_line};

const REFUSALS: u32 = 3;
const TURNS_WITHOUT_STEP: u32 = 6;
const LESSONS_A_TURN: usize = 5;

impl Decision {
    pub(super) fn consult_manager(&mut self) {
        if self.adopts_users_plan() || self.wraps_up() {
            return;
        }
        if let Some(stall) = self.state.idle_turns() {
            self.open_gate(Gate::Stall(stall));
        } else if self.state.settings.spec && self.state.specification.is_none() && self.state.rounds_run() == 0 {
            self.schedule(Task::Episode(Assignment::Specify));
        } else {
            self.schedule(Task::Episode(Assignment::Plan));
        }
    }

    pub(super) fn refuse(&mut self, note: Note) {
        self.note(note);
        self.emit(Memo::Refused);
        self.consult_manager();
    }

    pub(super) fn planned(&mut self, specifying: bool, result: &EpisodeResult) {
        if self.defers_to_message() {
            return;
        }
        let reply =
            result.syntax_fault.clone().map_or_else(|| ManagerReply::read(&result.outcome.reply, &result.prompt), Err);
        match reply.and_then(|reply| self.adopt(reply, specifying)) {
            Ok(()) => self.pursue_plan(),
            Err(fault) => self.refuse(Note::Refused { fault: one_line(&fault, 600) }),
        }
    }

    /// Edits to the contract stay even if the route is refused, so the manager need not repeat them.
    fn adopt(&mut self, reply: ManagerReply, specifying: bool) -> Result<(), String> {
        let needs_person = matches!(reply.route, Route::Ask { .. } | Route::Blocked { .. });
        if specifying && !needs_person && (reply.specification.is_none() || reply.requirements.is_empty()) {
            return Err("`specification`, `design_notes` and `requirements` are all needed before any work".into());
        }
        self.amend_contract(reply.requirements)?;
        self.weigh_answers(reply.answered);
        if let Some(specification) = reply.specification.filter(|_| specifying) {
            self.emit(Event::Specified(specification));
        }
        for lesson in reply.lessons.iter().take(LESSONS_A_TURN).map(|lesson| one_line(lesson, 240)) {
            if !self.state.lessons.contains(&lesson) {
                self.emit(Event::Learned { lesson });
            }
        }
        let outside_writes = reply.outside_writes.iter().filter_map(|path| folder(path).transpose());
        let outside_writes = outside_writes.collect::<Result<Vec<_>, _>>()?;
        let mut route = self.state.resolve(reply.route)?;
        let mut steps = self.state.resolve_queue(&route, reply.queue)?;
        if let (Route::Step(first), true) = (&mut route, reply.then_done) {
            let amended = self.state.amended_in_no_step(first, &steps);
            steps.last_mut().unwrap_or(first).requirements.extend(amended);
        }
        self.emit(Event::Planned { route, reasoning: clip(&reply.summary, 1_200).into_owned() });
        if reply.then_done || !steps.is_empty() {
            self.emit(Event::Queued { steps, then_done: reply.then_done, by_user: false });
        }
        if !outside_writes.is_empty() {
            self.emit(Memo::Wants { outside_writes });
        }
        Ok(())
    }

    /// Takes the plan one stage further. It is called again after each review and gate.
    pub(super) fn pursue_plan(&mut self) {
        if self.defers_to_message() {
            return;
        }
        let Some(route) = self.state.turn.route.clone() else {
            return self.consult_manager();
        };
        if matches!(*route, Route::Step(_)) && self.wraps_up() {
            return;
        }
        if let Route::Step(_) = *route
            && let Some(gate) = self.state.gate_before_round()
        {
            return self.open_gate(gate);
        }
        if self.state.needs_review(&route) {
            return self.review();
        }
        // The review may have changed the contract under the plan.
        match self.state.resolve(Route::clone(&route)) {
            Err(fault) => self.refuse(Note::Refused { fault }),
            Ok(Route::Step(step)) => match self.state.approval_before(&step) {
                Some(approval) => self.open_gate(Gate::Approval(approval)),
                None => self.sweep_then(Moment::BeforeRound),
            },
            Ok(Route::Audit { .. }) => self.schedule(Task::Snapshot(Moment::BeforeLook)),
            Ok(Route::Wait { until, timeout }) => self.begin_wait(until, timeout),
            Ok(Route::Recall { query }) => self.schedule(Task::Recall { query }),
            Ok(Route::Rollback { to_round }) => match self.state.history.return_to(to_round) {
                Some(to) => self.roll_back(Undo::new(to, RollbackCause::Manager)),
                None => self.consult_manager(),
            },
            Ok(Route::Ask { question, choices, assumption }) => {
                self.open_gate(Gate::Question { question, choices, assumption });
            }
            Ok(Route::Blocked { reason }) => self.open_gate(Gate::Blocked { reason }),
            Ok(Route::Done) if self.state.is_too_early_for_done() => self.refuse(Note::StillGaining),
            Ok(Route::Done) => self.schedule(Task::Snapshot(Moment::Closing)),
        }
    }
}

impl RunState {
    /// How the manager's turns have gone in circles, if they have.
    pub(super) fn idle_turns(&self) -> Option<Stall> {
        let (replies, turns) = (self.momentum.refusals, self.momentum.turns_without_step);
        let refusals = (replies >= REFUSALS).then_some(Stall::Refusals { replies });
        refusals.or((turns >= TURNS_WITHOUT_STEP).then_some(Stall::NoSteps { turns }))
    }

    pub(crate) fn planned_step(&self) -> Option<&Step> {
        match self.turn.route.as_deref() {
            Some(Route::Step(step)) => Some(step),
            _ => None,
        }
    }

    fn approval_before(&self, step: &Step) -> Option<Approval> {
        let (turn, wanted) = (&self.turn, self.settings.approvals);
        let access = self.access(step.surface.executor());
        let is_allowed = |path: &Utf8PathBuf| {
            let mut allowed = access.allow_write.iter().chain([&self.environment.workspace]);
            !access.confined || allowed.any(|folder| path.starts_with(folder))
        };
        let paths: Vec<_> = turn.outside_writes.iter().filter(|path| !is_allowed(path)).cloned().collect();
        if wanted.contract && !turn.contract_approved {
            Some(Approval::Contract)
        } else if !paths.is_empty() {
            Some(Approval::OutsideWrites { paths })
        } else if !turn.step_approved && step.needs_approval(wanted) {
            Some(Approval::Step { goal: step.goal.clone(), irreversible: step.irreversible })
        } else {
            None
        }
    }

    /// Whether executors may write outside the workspace without asking.
    pub(crate) fn writes_anywhere(&self) -> bool {
        !self.access(Role::CliExecutor).confined
    }
}

/// The user approves what they read, so the path must mean what it says. One in the workspace needs no grant.
fn folder(path: &str) -> Result<Option<Utf8PathBuf>, String> {
    let folder = Utf8PathBuf::from(path);
    let is_outside = folder.has_root() || path.starts_with("~/");
    if (is_outside || !path.starts_with(['~', '$', '%'])) && !folder.iter().any(|part| part == "..") {
        return Ok(is_outside.then_some(folder));
    }
    Err(format!("`outside_writes` takes folders that start with / or ~/ and hold no `..`, not {path:?}"))
}
