//! The async driver. It holds no policy: it asks the machine what is next, and does it through ports.

mod builder;
mod checks;
mod clock;
mod closures;
mod desk;
mod effects;
mod episode;
mod handle;
mod lanes;
mod meter;
mod polling;
mod recheck;
mod recorder;
mod restoring;
mod runtime;
mod slices;

use std::collections::BTreeMap;
use std::future::Future;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::mpsc::UnboundedReceiver;
use tracing::{Instrument, Span, info_span};

pub use builder::HarnessBuilder;
pub use clock::SystemClock;
pub use closures::{agent_fn, observer_fn, prober_fn};
pub use handle::Handle;
pub use runtime::block_on;
pub use slices::Predecessor;

use crate::agent::Agent;
use crate::check::{Check, Prober, Suite};
use crate::desk::Desk;
use crate::journal::End;
use crate::machine::{Input, Next, Rejected, RollbackTarget, RunState};
use crate::ports::{Clock, Command, Inbox, Lanes, Letter, Observer, Store};
use crate::settings::{Environment, Settings};
use crate::workspace::Workspace;
use crate::{Cancel, PortError, RunId, Secrets};

/// A run that could not begin, or whose journal could not be written. Any other fault ends the run
/// as [`End::Failed`], from which it can be resumed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RunError {
    /// The request does not fit the run. Nothing was changed.
    #[error(transparent)]
    Rejected(#[from] Rejected),
    /// The store failed. What it had stored is whole, and can be resumed.
    #[error(transparent)]
    Store(#[from] PortError),
    /// [`block_on`] had no runtime to use. Nothing was changed.
    #[error("cannot start an async runtime: {0}")]
    Runtime(#[source] std::io::Error),
}

impl RunError {
    /// What the user can do about it.
    pub fn hint(&self) -> Option<&str> {
        match self {
            Self::Rejected(reason) => reason.hint(),
            Self::Store(error) => error.hint(),
            Self::Runtime(_) => Some("in async code, await the run instead"),
        }
    }
}

/// One run, wired to its ports. See the crate's documentation for an example.
pub struct Harness {
    ports: Arc<Ports>,
    environment: Option<Environment>,
    handle: Handle,
    commands: UnboundedReceiver<Command>,
    state: RunState,
    /// The cancellation of the effect in flight.
    cancel: Cancel,
    /// A stop that waits for the effect in flight to wind down.
    stop: Option<Command>,
    round_span: (u32, Span),
    crew: lanes::Crew,
    /// Whether an effect is in flight.
    is_performing: bool,
    slice: Option<slices::Slice>,
    /// Whether this process has looked for the project's suites.
    has_found_suites: bool,
}

struct Ports {
    store: Arc<dyn Store>,
    workspace: Arc<dyn Workspace>,
    prober: Arc<dyn Prober>,
    /// The checks that have passed by themselves, but not beside others.
    loners: Mutex<Vec<Check>>,
    /// By name. The empty name is the default agent.
    agents: BTreeMap<String, Arc<dyn Agent>>,
    clock: Arc<dyn Clock>,
    inbox: Option<Arc<dyn Inbox>>,
    desk: Option<Arc<dyn Desk>>,
    lanes: Option<Arc<dyn Lanes>>,
    meter: Mutex<meter::Meter>,
    observers: Vec<Arc<dyn Observer>>,
    suites: Option<Box<dyn Fn() -> Vec<Suite> + Send + Sync>>,
    attended: Box<dyn Fn() -> bool + Send + Sync>,
    secrets: Secrets,
}

impl std::fmt::Debug for Harness {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Harness").field("run", self.state.id()).finish_non_exhaustive()
    }
}

/// Rebuilds a run's state from its journal. It changes nothing, so it is safe beside a live run.
///
/// # Errors
///
/// If the journal cannot be read.
pub async fn load(store: &dyn Store) -> Result<RunState, PortError> {
    let mut state = RunState::default();
    store.replay(&mut |entry| state.apply(&entry)).await?;
    Ok(state)
}

impl Harness {
    /// A way to steer or stop the run from elsewhere in the program.
    pub fn handle(&self) -> Handle {
        self.handle.clone()
    }

    /// Begins a run, and drives it to its end.
    ///
    /// # Errors
    ///
    /// If the goal is empty, the settings are invalid, the store holds a run, or the store fails.
    pub async fn start(mut self, run: RunId, goal: &str, settings: Settings) -> Result<RunState, RunError> {
        self.state = load(&*self.ports.store).await?;
        let (goal, environment) =
            (self.ports.secrets.mask(goal).into_owned(), self.environment.take().unwrap_or_default());
        self.commit(Input::Start { run, goal, settings: settings.into(), environment: environment.into() }).await?;
        self.drive().await
    }

    /// Continues the stored run, with new settings or else its saved ones, and drives it to its end.
    ///
    /// # Errors
    ///
    /// If the store holds no run, the settings are invalid, or the store fails.
    pub async fn resume(mut self, settings: Option<Settings>) -> Result<RunState, RunError> {
        let interrupted = self.take_up().await?;
        let environment = self.environment.take().map(Box::new);
        // What waits in the inbox was sent before any gate that the resume itself opens.
        let seen = self.state.gate_number();
        self.commit(Input::Resume { settings: settings.map(Box::new), environment, interrupted }).await?;
        self.read_commands_for(seen, None).await?;
        self.drive().await
    }

    /// Restores an earlier state of the stored run's workspace, after saving what is there.
    ///
    /// # Errors
    ///
    /// If the run has no such state, or the store fails.
    pub async fn roll_back(mut self, target: RollbackTarget) -> Result<RunState, RunError> {
        let interrupted = self.take_up().await?;
        self.commit(Input::Rollback { target, interrupted }).await?;
        self.drive().await
    }

    async fn take_up(&mut self) -> Result<Option<Box<crate::machine::EpisodeResult>>, RunError> {
        self.state = load(&*self.ports.store).await?;
        for letter in self.letters().await? {
            let is_inherited = self.ports.inbox.as_ref().is_some_and(|inbox| inbox.is_inherited(&letter));
            if is_inherited && matches!(letter.command, Command::Stop { .. } | Command::Leave) {
                self.acknowledge(&letter).await?;
            }
        }
        Ok(self.ports.interrupted(&self.state).await)
    }

    async fn drive(mut self) -> Result<RunState, RunError> {
        let span = info_span!("run", id = %self.state.id());
        // A debug build copies this large future into each caller's frame, which overflows a thread's usual stack.
        let driven = Box::pin(self.turn_until_ended()).instrument(span).await;
        self.crew.dismiss().await;
        self.ports.let_go(&self.state).await;
        driven.map(|()| self.state)
    }

    async fn turn_until_ended(&mut self) -> Result<(), RunError> {
        self.recover_lanes().await?;
        loop {
            self.cancel = Cancel::default();
            // Before the letters, whose entries would count the time in the queue, and after, since one may bring work.
            self.take_place().await?;
            self.read_commands(None).await?;
            self.commit_stop().await?;
            self.take_reports().await?;
            self.take_place().await?;
            let next = self.state.next();
            if self.pauses_before(&next) {
                return Ok(());
            }
            self.fill_lanes();
            match if self.is_held_up(&next) { Next::Lanes } else { next } {
                Next::Effect(effect) => {
                    let span = self.span_of_round();
                    self.is_performing = true;
                    self.perform(effect).instrument(span).await?;
                    self.is_performing = false;
                }
                Next::Lanes => drop(self.until_command(std::future::pending()).await?),
                Next::Wait(until) => {
                    let ports = self.ports.clone();
                    if self.until_command(ports.clock.sleep_until(until)).await? {
                        self.commit(Input::Woke).await?;
                    }
                }
                Next::Poll(awaiting) => {
                    if self.poll(&awaiting).await? {
                        return Ok(());
                    }
                }
                Next::Gate(_) => self.wait_at_gate().await?,
                Next::Ended(_) => return Ok(()),
                Next::Start | Next::Running(_) => return Err(Rejected::Unexpected.into()),
            }
        }
    }

    async fn wait_at_gate(&mut self) -> Result<(), RunError> {
        // Whoever attends may go away, so that is asked again now and then.
        const GLANCE: std::time::Duration = std::time::Duration::from_secs(1);
        let ports = self.ports.clone();
        let (now, is_attended) = (ports.clock.now(), (ports.attended)());
        match self.state.assumes_at() {
            // A terminal or a page that is open does not show that anyone is at it.
            Some(due) if is_attended && now < due => self.until_command(ports.clock.sleep_until(now + GLANCE)).await,
            None if is_attended || self.slice.is_some() => self.until_command(tokio::time::sleep(GLANCE)).await,
            // The lanes' work is paid for, and the resume can use it.
            None if self.crew.is_busy() => self.until_command(std::future::pending()).await,
            _ => return self.commit(Input::Command { command: Command::Leave, letter: None }).await,
        }
        .map(drop)
    }

    fn span_of_round(&mut self) -> Span {
        let round = self.state.rounds_run();
        if self.round_span.0 != round || self.round_span.1.is_none() {
            self.round_span = (round, info_span!("round", round));
        }
        self.round_span.1.clone()
    }

    /// Decides, stores, and only then applies.
    async fn commit(&mut self, input: Input) -> Result<(), RunError> {
        let entry = self.state.decide(input, self.ports.clock.now())?;
        self.ports.store.append(&entry).await?;
        self.state.apply(&entry);
        self.ports.meter.lock().follow(&self.state);
        self.crew.follow(&self.state);
        for observer in &self.ports.observers {
            observer.entry(&entry, &self.state).await;
        }
        Ok(())
    }

    /// Runs `effect` to its end while commands are still heard. A stop cancels it.
    async fn attend<T>(&mut self, effect: impl Future<Output = T>) -> Result<T, RunError> {
        let mut effect = std::pin::pin!(effect);
        loop {
            let mut output = None;
            self.until_command(async { output = Some(effect.as_mut().await) }).await?;
            // What was said during the effect comes before its result.
            self.read_commands(None).await?;
            if let Some(output) = output {
                return Ok(output);
            }
        }
    }

    /// Whether `event` came before a command might have, or news of a lane.
    async fn until_command(&mut self, event: impl Future<Output = ()>) -> Result<bool, RunError> {
        let ports = self.ports.clone();
        let listens = self.listens();
        let arrival = async {
            match &ports.inbox {
                Some(inbox) if listens => inbox.arrival().await,
                _ => std::future::pending().await,
            }
        };
        let command = tokio::select! {
            biased;
            () = event => return Ok(true),
            command = self.commands.recv() => command,
            () = arrival => None,
            (lane, report) = self.crew.report() => return self.take_report(lane, report).await.map(|()| false),
        };
        if command.is_some() {
            self.read_commands(command).await?;
        }
        Ok(false)
    }

    /// Letters for a run that has ended unfinished stay in the inbox, for its resume.
    fn listens(&self) -> bool {
        self.state.end().is_none_or(|end| *end == End::Complete)
    }

    async fn read_commands(&mut self, first: Option<Command>) -> Result<(), RunError> {
        self.read_commands_for(self.state.gate_number(), first).await
    }

    /// One answer can open the next gate. Those who sent these can have `seen` only the one before.
    async fn read_commands_for(&mut self, seen: Option<u32>, first: Option<Command>) -> Result<(), RunError> {
        let waiting = std::iter::from_fn(|| self.commands.try_recv().ok());
        let commands: Vec<_> = first.into_iter().chain(waiting).collect();
        let letters = self.letters().await?;
        for command in commands {
            if !self.state.would_approve_other_than(seen, &command) {
                self.obey(command, None).await?;
            }
        }
        for letter in letters {
            if self.listens() {
                if !self.state.would_approve_other_than(seen, &letter.command) {
                    self.obey(letter.command.clone(), Some(letter.id.clone())).await?;
                }
                self.acknowledge(&letter).await?;
            }
        }
        Ok(())
    }

    async fn obey(&mut self, mut command: Command, letter: Option<String>) -> Result<(), RunError> {
        match &mut command {
            Command::Stop { force } => {
                if *force {
                    self.cancel.force()
                } else {
                    self.cancel.request()
                }
                self.crew.stop(*force);
                self.stop = Some(command);
                return Ok(());
            }
            Command::Message { text } => self.ports.secrets.refresh().scrub(text),
            _ => {}
        }
        self.commit_command(command, letter).await
    }

    async fn commit_stop(&mut self) -> Result<(), RunError> {
        match self.stop.take() {
            Some(stop) => self.commit_command(stop, None).await,
            None => Ok(()),
        }
    }

    /// A command that no longer fits, such as an approval with no gate, is dropped.
    async fn commit_command(&mut self, command: Command, letter: Option<String>) -> Result<(), RunError> {
        match self.commit(Input::Command { command, letter }).await {
            Err(RunError::Rejected(reason)) => {
                tracing::debug!(%reason, "command dropped");
                Ok(())
            }
            result => result,
        }
    }

    async fn letters(&self) -> Result<Vec<Letter>, PortError> {
        match &self.ports.inbox {
            Some(inbox) => inbox.letters().await,
            None => Ok(Vec::new()),
        }
    }

    async fn acknowledge(&self, letter: &Letter) -> Result<(), PortError> {
        match &self.ports.inbox {
            Some(inbox) => inbox.acknowledge(letter).await,
            None => Ok(()),
        }
    }
}
