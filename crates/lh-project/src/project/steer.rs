//! Speaking to a run from another process, through its durable inbox.

use std::time::{Duration, Instant};

use lh_core::journal::Gate;
use lh_core::machine::RunState;
use lh_core::ports::Command;
use lh_core::settings::{Budget, Settings};
use lh_store::Run;

use super::ProjectRun;
use crate::error::{Error, Result};
use crate::standing::Sighting;

/// How long a live run gets to read its inbox, before the user is told that it has not yet.
const TIME_TO_READ: Duration = Duration::from_secs(5);
/// Enough for its processes to end, and for a snapshot of what they leave.
const TIME_TO_STOP: Duration = Duration::from_secs(120);
const GLANCE: Duration = Duration::from_millis(25);

/// What to tell a run.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Steering {
    /// An answer to its question, or else an addition to its goal.
    pub message: Option<String>,
    /// Says yes to what awaits approval, or "try again" at a stall or a blocker.
    pub approve: bool,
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
            steering.message.clone().map(Command::message),
            steering.approve.then(|| approval(run, &state)).transpose()?,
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

    /// Ends the run if it is live, and waits until it has ended. With `force`, its processes get no time to tidy up.
    pub async fn stop(&self, force: bool) -> Result<Sighting> {
        let run = &self.records;
        let Some(holder) = run.holder()? else { return self.status() };
        run.send(&if force { Command::force_stop() } else { Command::stop() })?;
        #[cfg(unix)]
        wake(&holder);

        let began = Instant::now();
        while run.holder()?.is_some_and(|now| now.pid == holder.pid) {
            // Its worker was lost in mid-step, and no other may ever come.
            if force && run.holder()?.is_some_and(|now| now.is_between_slices) {
                run.withdraw()?;
            } else if began.elapsed() > TIME_TO_STOP {
                let cure =
                    if force { "killing its process loses nothing" } else { "--force gives its agents no grace" };
                return Err(Error::failed(format!("{holder} has not stopped yet"))
                    .with_hint(format!("the request stands, and {cure}")));
            }
            tokio::time::sleep(GLANCE).await;
        }
        self.status()
    }
}

/// A suspended process, as after Ctrl-Z, reads no request. To any other this signal means nothing.
#[cfg(unix)]
fn wake(holder: &lh_store::Holder) {
    use rustix::process::{Pid, Signal, kill_process};

    if let Some(pid) = holder.pid.and_then(|pid| Pid::from_raw(pid.try_into().ok()?)) {
        // If it is out of reach, the wait ends with an error that names it.
        let _ = kill_process(pid, Signal::CONT);
    }
}

fn approval(run: &Run, state: &RunState) -> Result<Command> {
    // Behind another answer, it would approve whatever comes next, unseen.
    let is_answer = |command: &Command| matches!(command, Command::Approve | Command::Message { .. });
    if run.letters()?.iter().any(|letter| is_answer(&letter.command)) {
        return Err(Error::refused(format!("an answer already waits in the inbox of run {}", run.id()))
            .with_hint("the run reads it once it is live; `resume` makes it so"));
    }
    let refusal = Error::refused(format!("nothing in run {} awaits approval", run.id()));
    match state.gate() {
        Some(Gate::Approval(_) | Gate::Stall(_) | Gate::Blocked { .. }) => Ok(Command::Approve),
        Some(gate @ Gate::Budget { .. }) => {
            let flag = gate.code().replace('_', "-");
            Err(refusal.with_hint(format!("{gate}; --{flag} gives a higher total")))
        }
        Some(gate) => Err(refusal.with_hint(format!("answer with --message; it waits at {gate}"))),
        None => Err(refusal.with_hint("an approval cannot be given in advance")),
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
