//! Starting, resuming and ending, and what is checked after every decision.

use std::sync::Arc;

use super::Decision;
use crate::agent::{Ending, Outcome};
use crate::journal::{BudgetKind, End, Event, Gate};
use crate::machine::task::{Moment, Task};
use crate::machine::{EpisodeResult, Memo, Rejected};
use crate::settings::{Criterion, Environment, Settings};
use crate::{RunId, prompt};

impl Decision {
    pub(super) fn start(
        &mut self,
        run: RunId,
        goal: String,
        settings: Settings,
        environment: Environment,
    ) -> Result<(), Rejected> {
        if goal.trim().is_empty() {
            return Err(Rejected::EmptyText);
        }
        settings.validate()?;
        self.emit(Event::Started { run, goal, settings: Arc::new(settings), environment: Arc::new(environment) });
        self.schedule(Task::Snapshot(Moment::Start));
        Ok(())
    }

    pub(super) fn resume(
        &mut self,
        settings: Option<Box<Settings>>,
        environment: Option<Box<Environment>>,
        interrupted: Option<Box<EpisodeResult>>,
    ) -> Result<(), Rejected> {
        settings.iter().try_for_each(|settings| settings.validate())?;
        let was_complete = self.state.end == Some(End::Complete);
        let settings = settings.filter(|new| **new != *self.state.settings).map(Arc::from);
        let knows_branch = environment.is_some();
        let environment = environment.filter(|new| **new != *self.state.environment).map(Arc::from);
        let screen = self.state.environment.screen;
        self.take_up(Event::Resumed { settings, environment });
        self.lose_desktop(screen, was_complete);
        if knows_branch {
            self.take_branch();
        }

        if was_complete {
            // It is complete only if it still is: files or settings may have changed since.
            self.close_lost_episode(interrupted);
            self.schedule(Task::Snapshot(Moment::Closing));
            return Ok(());
        }
        if self.state.running.is_some() {
            self.take_ending(*interrupted.unwrap_or_else(lost));
        }
        // A resume says "try again", which answers a stall or a blocker, but no question or approval.
        match self.state.gate {
            Some(Gate::Stall(_) | Gate::Blocked { .. }) => self.go_on(),
            Some(Gate::Budget { .. }) => self.leave_gate(),
            Some(Gate::Question { .. } | Gate::Approval(_)) => {}
            None => self.look_again(true),
        }
        Ok(())
    }

    /// Records that a new process has the run, and forgets what died with the old one.
    pub(super) fn take_up(&mut self, resumed: Event) {
        let state = &self.state;
        // Services are released only once the reply is written.
        let were_released = state.end.is_some() && !state.is_replying();
        let lost: Vec<_> = state.leftovers().filter(|left| !(left.lasting && were_released)).collect();
        let episodes: Vec<_> = lost.iter().map(|left| left.episode).collect();
        let was_complete = state.end == Some(End::Complete);
        let service_died = if was_complete {
            lost.iter().any(|left| left.lasting)
        } else {
            state.processes.left.iter().any(|l| episodes.contains(&l.episode) && state.is_service(l))
        };
        self.emit(resumed);
        if !episodes.is_empty() {
            self.emit(Memo::Swept { episodes });
        }
        // The user may have mended the machine meanwhile, which no snapshot would show.
        self.doubt_readings();
        if service_died {
            self.emit(Memo::Lapsed { verdicts: true });
        }
    }

    /// Gives an episode that the last process left running its one outcome, with no sequel.
    pub(super) fn close_lost_episode(&mut self, interrupted: Option<Box<EpisodeResult>>) {
        self.record_outcome(&mut interrupted.unwrap_or_else(lost));
    }

    pub(super) fn fail(&mut self, message: String, hint: Option<String>) {
        self.close_reply();
        if self.state.end.is_none() {
            self.emit(Event::Ended(End::Failed { message, hint }));
        }
    }

    /// A port failed. Another may still be able to put the best files back.
    pub(super) fn faulted(&mut self, message: String, hint: Option<String>) {
        if self.state.end.is_none() {
            self.end_on_best(End::Failed { message, hint })
        } else {
            self.fail(message, hint)
        }
    }

    /// Ends the run as soon as the executor's work is frozen. The task stays, for a resume.
    pub(super) fn halt(&mut self, end: End) {
        if self.state.halting.is_none() {
            self.emit(Memo::Halting { end });
        }
    }

    /// Applies what overrides any task: a follow-up, a stop, a spent budget or a backend's cooldown.
    pub(super) fn settle(&mut self) {
        self.drop_useless_lanes();
        if self.state.running.is_some() {
            return;
        }
        self.reopen_for_message();
        if self.state.end.is_none()
            && self.state.in_flight().next().is_none()
            && let Some(end) = self.state.halting.clone().filter(|_| !self.state.task.must_finish())
        {
            self.end_on_best(end);
        }
        self.call_off_step_for_message();
        let is_open = self.state.end.is_none() && self.state.gate.is_none();
        // Checks cost no money, so only the time budget holds them up.
        if is_open
            && matches!(self.state.task, Task::Check { .. } | Task::Measure { .. })
            && self.state.is_out_of_time()
        {
            self.emit(Event::GateOpened(Gate::Budget { budget: BudgetKind::Time }));
        }
        let Task::Episode(assignment) = &self.state.task else { return };
        let (cooldown, spent) = (self.state.cast(assignment).cooldown, self.state.spent_budget());
        if self.state.end.is_some() {
            // Only the reply is left, and that is worth no wait and no overspending.
            if cooldown.is_some() || spent.is_some() || self.state.halting.is_some() {
                self.close_reply();
            }
        } else if self.state.gate.is_none() {
            // A spent budget comes first: to wait would only put its gate off.
            match (spent, cooldown, self.state.wait.is_some()) {
                (Some(budget), _, waiting) => {
                    if waiting {
                        self.emit(Event::WaitEnded);
                    }
                    self.emit(Event::GateOpened(Gate::Budget { budget }));
                }
                (None, Some(cooldown), false) => self.emit(Event::WaitStarted(cooldown)),
                _ => {}
            }
        }
    }

    /// Does without the reply writer. The run is complete either way.
    fn close_reply(&mut self) {
        if self.state.is_replying() {
            self.replied(String::new());
        }
    }
}

fn lost() -> Box<EpisodeResult> {
    Box::new(EpisodeResult::new(Outcome::ended(Ending::Interrupted)))
}

impl Settings {
    /// Whether a run can start with these settings.
    ///
    /// # Errors
    ///
    /// Names the first setting that cannot be used.
    pub fn validate(&self) -> Result<(), Rejected> {
        let is_amount = |amount: f64| amount.is_finite() && amount >= 0.0;
        let prices = self.prices.values().flat_map(|p| [Some(p.input), Some(p.output), p.cached_input, p.cache_write]);
        let rubric = &self.rubric;
        let fault = if self.budget.max_rounds == 0 || self.stall_rounds == 0 {
            "max_rounds and stall_rounds must be at least 1".to_owned()
        } else if !(1..=Self::MOST_LANES).contains(&self.parallel) {
            format!("parallel must be from 1 to {}", Self::MOST_LANES)
        } else if !prices.chain([self.budget.max_cost_usd]).flatten().all(is_amount) {
            "max_cost and prices must be amounts of zero or more".to_owned()
        } else if self.checks.iter().any(|check| check.shell_command().is_some_and(|text| text.trim().is_empty())) {
            "a check is empty, and would always pass; give it a command".to_owned()
        } else if [self.quick, self.spec, !self.plan.is_empty()].into_iter().filter(|&is_set| is_set).count() > 1 {
            "quick, plan and spec each say how the run is planned; keep one of them".to_owned()
        } else if let Some(fault) = self.objective.as_ref().and_then(|objective| objective.fault()) {
            fault.to_owned()
        } else if let Some(fault) = self.plan.iter().enumerate().find_map(|(index, item)| item.fault(index)) {
            fault
        } else if let Some(line) = rubric.iter().find(|line| !(0.0..=Criterion::BEST).contains(&line.threshold)) {
            format!("the threshold of criterion {:?} must be from 0 to {}", line.name, Criterion::BEST)
        } else if let Some(line) = rubric.iter().find(|line| {
            line.name.trim().is_empty() || rubric.iter().filter(|l| l.name.eq_ignore_ascii_case(&line.name)).count() > 1
        }) {
            format!("each criterion needs a name of its own, and {:?} is not one", line.name)
        } else {
            return prompt::validate(self).map_err(|reason| Rejected::InvalidSettings { reason });
        };
        Err(Rejected::InvalidSettings { reason: fault })
    }
}
