//! Speaking to a run from another process, through its durable inbox.

use std::time::{Duration, Instant};

use lh_core::journal::Gate;
use lh_core::machine::{RunState, Service, is_agreement};
use lh_core::ports::Command;
use lh_core::settings::{Budget, Settings};
use lh_store::Run;

use super::ProjectRun;
use crate::error::{Error, Result};
use crate::services::{self, find_services};
use crate::standing::Sighting;

/// How long a live run gets to read its inbox, before the user is told that it has not yet.
const TIME_TO_READ: Duration = Duration::from_secs(5);
/// Enough for its processes to end, and for a snapshot of what they leave.
const TIME_TO_STOP: Duration = Duration::from_secs(120);
/// After a forced stop, a process that records nothing for this long is hung.
const TIME_TO_ANSWER: Duration = Duration::from_secs(5);
/// That of a batch has other runs, which would die with it.
const TIME_FOR_A_BATCH: Duration = Duration::from_secs(30);
/// A run that nobody attends leaves a gate well within this.
const TIME_TO_SETTLE: Duration = Duration::from_secs(1);
const GLANCE: Duration = Duration::from_millis(25);

/// What to tell a run.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Steering {
    /// An answer to its question, or else an addition to its goal.
    pub message: Option<String>,
    /// Says yes to what awaits approval, or "try again" at a stall or a blocker.
    pub approve: bool,
    /// The [number](RunState::gate_number) of the gate that `approve` is meant for. Any other is refused.
    pub gate: Option<u32>,
    /// A new total of rounds.
    pub max_rounds: Option<u32>,
    /// A new total cost, in dollars.
    pub max_cost: Option<f64>,
    /// A new total of tokens.
    pub max_tokens: Option<u64>,
    /// A new total time.
    pub max_time: Option<Duration>,
}

/// What became of something that was sent. It is never lost.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Delivery {
    /// The run has taken it.
    Received,
    /// It waits in the inbox until the run is resumed.
    NotLive,
    /// The run is live, and has not read it yet.
    Unread,
}

impl ProjectRun {
    /// Puts something in the run's inbox, and waits a few seconds for a live run to take it.
    pub async fn send(&self, steering: &Steering) -> Result<Delivery> {
        let (run, state) = (&self.records, self.records.state()?);
        // The budget goes last, so that the work which it releases starts with the message in hand.
        let commands = [
            steering.message.as_deref().map(|text| self.message(&state, &self.secrets().mask(text))).transpose()?,
            steering.approve.then(|| self.sent_approval(&state, steering.gate)).transpose()?,
            steering.budget(run, &state)?.map(Command::set_budget),
        ];
        commands.iter().flatten().try_for_each(|command| run.send(command))?;

        let began = Instant::now();
        loop {
            // In this order, a run that takes it and ends is not said to have left it.
            let is_live = run.holder()?.is_some();
            if run.letters()?.is_empty() {
                return Ok(Delivery::Received);
            } else if !is_live {
                return Ok(Delivery::NotLive);
            } else if began.elapsed() > TIME_TO_READ {
                return Ok(Delivery::Unread);
            }
            tokio::time::sleep(GLANCE).await;
        }
    }

    /// Waits until no process has the run, or until it is held up at a gate that only a person can open.
    pub async fn wait(&self) -> Result<Sighting> {
        let (run, mut state) = (&self.records, self.records.state()?);
        let mut follower = run.follow(state.seq())?;
        loop {
            match tokio::time::timeout(TIME_TO_SETTLE, follower.next()).await.map(std::result::Result::transpose) {
                Ok(Some(entry)) => state.apply(&entry?),
                Ok(None) => break,
                // A run that has ended may still be writing its last records, and has its locks until then.
                Err(_) if state.end().is_some() || state.gate().is_none() || state.assumes_at().is_some() => {}
                Err(_) if run.letters()?.is_empty() && run.entries_after(state.seq())?.next().is_none() => break,
                Err(_) => {}
            }
        }
        self.status()
    }

    /// Ends the run if it is live, and waits until it has ended. With `force`, its processes get no time to tidy up,
    /// and the process that drives it is killed if it does not answer.
    pub async fn stop(&self, force: bool) -> Result<Sighting> {
        let run = &self.records;
        let Some(holder) = run.holder()? else { return self.status() };
        run.send(&if force { Command::force_stop() } else { Command::stop() })?;
        run.wake();

        // A hung run is stopped whatever state its records are in.
        let config = run.state().ok().and_then(|state| self.saved(&state).ok());
        let is_in_batch = config.is_some_and(|config| config.setup.batch_file.is_some());
        let patience = if is_in_batch { TIME_FOR_A_BATCH } else { TIME_TO_ANSWER };
        let progress = || run.dir().join("journal.jsonl").metadata().map(|meta| meta.len()).ok();
        let began = Instant::now();
        let mut latest = (progress(), began);
        while run.holder()?.is_some_and(|now| now.pid == holder.pid) {
            // Its worker was lost in mid-step, and no other may ever come.
            if force && run.holder()?.is_some_and(|now| now.is_between_slices) {
                run.withdraw()?;
            } else if progress() != latest.0 {
                latest = (progress(), Instant::now());
            } else if began.elapsed() > TIME_TO_STOP {
                let cure =
                    if force { "killing its process loses nothing" } else { "--force ends it even if it is hung" };
                return Err(Error::failed(format!("{holder} has not stopped yet"))
                    .with_hint(format!("the request stands, and {cure}")));
            } else if force && latest.1.elapsed() > patience {
                run.kill();
            }
            tokio::time::sleep(GLANCE).await;
        }
        self.status()
    }

    /// Ends the services that it left running, once it is not live, and gives them.
    pub async fn stop_services(&self, force: bool) -> Result<Vec<Service>> {
        let state = self.records.state()?;
        let running: Vec<_> = find_services(&state).running().cloned().collect();
        if !running.is_empty() {
            let grace = if force { Duration::ZERO } else { self.saved(&state)?.setup.grace };
            services::end_all(&state, grace).await?;
            // A process that has taken the run up meanwhile writes the report itself.
            drop(self.records.refresh_report(&self.secrets()));
        }
        Ok(running)
    }

    /// An approval of the open gate and no other. `flag` gives one to `subcommand`.
    pub(super) fn approval(
        &self,
        state: &RunState,
        named: Option<u32>,
        subcommand: &str,
        flag: &str,
    ) -> Result<Command> {
        let id = self.records.id();
        let refusal = Error::refused(format!("nothing in run {id} awaits approval"));
        let Some((gate, number)) = state.gate().zip(state.gate_number()) else {
            return Err(refusal.with_hint("an approval cannot be given in advance"));
        };
        let unless_named = |fault: String| {
            let command = self.command_line().command(subcommand, &format!("{flag} --gate {number}"));
            Error::refused(format!("{fault}; it waits at gate {number}: {gate}"))
                .with_hint(format!("if you mean that: {command}"))
        };
        match (gate, named) {
            (Gate::Budget { .. }, _) => {
                Err(refusal.with_hint(format!("{gate}; --{} gives a higher total", gate.code().replace('_', "-"))))
            }
            (Gate::Question { .. }, _) => Err(refusal.with_hint(format!("answer with --message; it waits at {gate}"))),
            (_, Some(named)) if named != number => Err(unless_named(format!("run {id} is not at gate {named}"))),
            (_, None) if state.needs_named_approval() => {
                Err(unless_named(format!("this could be meant for an earlier gate of run {id}")))
            }
            _ => Ok(Command::approve(number)),
        }
    }

    fn sent_approval(&self, state: &RunState, named: Option<u32>) -> Result<Command> {
        let run = &self.records;
        let is_answer =
            |it: &Command| matches!(it, Command::Approve | Command::ApproveGate { .. } | Command::Message { .. });
        if run.letters()?.iter().any(|letter| is_answer(&letter.command)) {
            return Err(Error::refused(format!("an answer already waits in the inbox of run {}", run.id()))
                .with_hint("the run reads it once it is live; `resume` makes it so"));
        }
        self.approval(state, named, "send", "--approve")
    }

    /// A plain yes that the run would ignore is refused here, where its sender can be told.
    fn message(&self, state: &RunState, text: &str) -> Result<Command> {
        let Some(gate @ Gate::Approval(_)) = state.gate().filter(|_| is_agreement(text)) else {
            return Ok(Command::message(text));
        };
        let has_died = state.end().is_none() && self.records.holder()?.is_none();
        match state.gate_number().filter(|_| state.is_approved_by(text) && !has_died) {
            Some(number) => Ok(Command::approve(number)),
            None => Err(Error::refused(format!("these words could be meant for something else, and {gate}"))
                .with_hint(format!("if you approve that: {}", self.command_line().reply(gate, state)))),
        }
    }
}

impl Steering {
    /// The run's budget with the totals that were given, if any were.
    fn budget(&self, run: &Run, state: &RunState) -> Result<Option<Budget>> {
        let Self { max_rounds, max_cost, max_tokens, max_time, .. } = *self;
        if (max_rounds, max_cost, max_tokens, max_time) == (None, None, None, None) {
            return Ok(None);
        }
        let unread = run.letters()?.into_iter().rev().find_map(|letter| match letter.command {
            Command::SetBudget { budget, .. } => Some(budget),
            _ => None,
        });
        let mut settings = Settings::default();
        let budget = &mut settings.budget;
        *budget = unread.unwrap_or(state.settings().budget);
        budget.max_rounds = max_rounds.unwrap_or(budget.max_rounds);
        budget.max_cost_usd = max_cost.or(budget.max_cost_usd);
        budget.max_tokens = max_tokens.or(budget.max_tokens);
        budget.max_time = max_time.or(budget.max_time);
        settings.validate().map_err(Error::refused)?;
        Ok(Some(settings.budget))
    }
}
