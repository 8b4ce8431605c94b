//! Runs the process of one episode: its time limits, its cancellation and its leftovers.

mod leftovers;
mod watchdog;

use std::pin::pin;
use std::time::Duration;

use lh_core::Cancel;
use lh_core::agent::{Ending, Episode, Limit, Limits, Outcome, Stream};
use lh_core::workspace::WorkPath;
use lh_sandbox::{Event, Exit, Launch, Process, Sandbox, View};
use tokio::time::{Instant, sleep};

pub(crate) use leftovers::Leftovers;
pub(crate) use watchdog::Watchdog;

use crate::{Error, environment};

/// How long a CLI may take to exit by itself after its terminal event.
const EXIT_GRACE: Duration = Duration::from_secs(3);
/// How long a CLI gets to wind up after an interrupt, before its whole tree is ended.
const INTERRUPT_GRACE: Duration = Duration::from_secs(2);
/// How often a reader may look at anything other than the process's output.
const POLL: Duration = Duration::from_millis(500);

/// Makes sense of what one process writes.
pub trait Reader: Send {
    /// Is called once the process has started, before any output.
    fn attach(&mut self, _process: &mut Process) {}

    /// Takes the next piece of output.
    fn output(&mut self, stream: Stream, bytes: &[u8]);

    /// Is called now and then, also while the process is silent.
    fn poll(&mut self) {}

    /// What the output so far says.
    fn phase(&self) -> Phase {
        Phase::Working
    }

    /// Whether the process reports what it used when it is interrupted.
    fn reports_when_interrupted(&self) -> bool {
        false
    }

    /// Asks the main process alone to wind up.
    fn interrupt(&mut self, process: &Process) {
        process.interrupt();
    }

    /// Decides how the episode ended. Later output can add to its usage, and no more.
    fn ending(&mut self, stop: Stop) -> Ending;

    /// The outcome, once there will be no more output.
    fn outcome(self, ending: Ending) -> Outcome;
}

/// Where an episode stands, as far as its output shows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Phase {
    /// More output is due.
    Working,
    /// A tool is running, so silence is no fault.
    InTool,
    /// The terminal event has come, and the exit is due.
    Ended,
    /// The process would go on retrying what cannot succeed.
    Hopeless,
}

/// Why the runner stopped following a process.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stop {
    /// The main process has exited.
    Exited(Exit),
    /// The output has settled the matter, though the process is still there.
    Settled,
    /// This limit was reached.
    TimedOut(Limit),
    /// The episode was cancelled.
    Cancelled,
}

/// Runs episodes in one sandbox, and holds what executors leave running.
#[derive(Debug)]
pub struct Runner {
    pub(crate) sandbox: Sandbox,
    pub(crate) leftovers: Leftovers,
}

impl Runner {
    pub(crate) fn new(sandbox: Sandbox) -> Self {
        Self { sandbox, leftovers: Leftovers::default() }
    }

    /// The sandbox in which it starts processes.
    pub fn sandbox(&self) -> &Sandbox {
        &self.sandbox
    }

    /// Runs `launch` with the access and variables of `episode`, under `limits`.
    ///
    /// It ends the whole tree of processes, but for what a finished executor left running.
    pub async fn run(
        &self,
        launch: Launch,
        episode: &Episode,
        limits: Limits,
        mut reader: impl Reader,
        cancel: &Cancel,
    ) -> Outcome {
        if cancel.is_requested() {
            return Outcome::ended(Ending::Interrupted);
        }
        let mut process = match self.sandbox.spawn(environment::for_episode(launch, episode)) {
            Ok(process) => process,
            Err(error) => return Outcome::ended(Error::from(error).into()),
        };
        reader.attach(&mut process);
        let stop = follow(&mut process, &mut reader, limits, cancel).await;
        let mut ending = reader.ending(stop);
        if let Ending::Setup { hint: Some(hint), .. } = &mut ending
            && !self.sandbox.workdir().as_str().is_ascii()
        {
            hint.push_str(". The workspace's path is not ASCII, which some agents cannot handle: try another folder");
        }

        let may_stay = ending == Ending::Finished && episode.role.is_executor();
        let mut exited = matches!(stop, Stop::Exited(_));
        if !exited && (may_stay || reader.reports_when_interrupted()) {
            exited = interrupt(&mut process, &mut reader, cancel).await;
        }
        // A CLI that is still there could go on spending, so it is never kept as a leftover.
        if !(may_stay && exited)
            && let Err(error) = end_tree(&mut process, &mut reader, cancel).await
        {
            tracing::warn!(%error, "an episode's processes could not be ended");
        }

        let touched = if episode.access.frozen { touched_in(&process.view(), &mut ending).await } else { Vec::new() };
        let mut outcome = reader.outcome(ending);
        outcome.touched = touched;
        self.leftovers.keep(episode.id, process.tree(), &mut outcome);
        outcome
    }
}

/// What a frozen episode changed in its overlay.
pub(crate) async fn touched_in(view: &View, ending: &mut Ending) -> Vec<WorkPath> {
    match view.touched().await {
        Ok(paths) => return paths,
        // An audit that may have changed the work must not count.
        Err(error) if *ending == Ending::Finished => *ending = Ending::failed(error.to_string()),
        Err(error) => tracing::warn!(%error, "an episode's overlay could not be read"),
    }
    Vec::new()
}

async fn follow(process: &mut Process, reader: &mut impl Reader, limits: Limits, cancel: &Cancel) -> Stop {
    let mut watchdog = Watchdog::start(limits);
    let mut polled = Instant::now();
    let mut ended: Option<Instant> = None;
    loop {
        let phase = reader.phase();
        ended = (phase == Phase::Ended).then(|| ended.unwrap_or_else(Instant::now));
        let (left, stop) = match (phase, ended) {
            (Phase::Hopeless, _) => return Stop::Settled,
            (_, Some(ended)) => (EXIT_GRACE.saturating_sub(ended.elapsed()), Stop::Settled),
            (_, None) => {
                let (left, limit) = watchdog.nearest(phase == Phase::InTool);
                (left, Stop::TimedOut(limit))
            }
        };
        if left.is_zero() {
            return stop;
        }
        tokio::select! {
            biased;
            () = cancel.requested() => return Stop::Cancelled,
            event = process.next() => match event {
                Event::Exited(exit) => return Stop::Exited(exit),
                Event::Output(stream, bytes) => {
                    // A CLI that is stuck may well go on logging.
                    if stream == Stream::Stdout {
                        watchdog.heard();
                    }
                    reader.output(stream, &bytes);
                }
                _ => {}
            },
            () = sleep(left.min(POLL)) => {}
        }
        if polled.elapsed() >= POLL {
            polled = Instant::now();
            reader.poll();
        }
    }
}

/// Interrupts the main process alone, and tells whether it then exited.
async fn interrupt(process: &mut Process, reader: &mut impl Reader, cancel: &Cancel) -> bool {
    reader.interrupt(process);
    tokio::select! {
        biased;
        () = cancel.forced() => false,
        () = sleep(INTERRUPT_GRACE) => false,
        () = read_to_exit(process, reader) => true,
    }
}

/// Reads on while the tree is ended, so that no process is stuck on a full pipe.
async fn end_tree(process: &mut Process, reader: &mut impl Reader, cancel: &Cancel) -> Result<(), lh_sandbox::Error> {
    let tree = process.tree();
    let mut stopping = pin!(tree.stop(cancel));
    tokio::select! {
        stopped = &mut stopping => stopped?,
        () = read_to_exit(process, reader) => return stopping.await,
    }
    read_to_exit(process, reader).await;
    Ok(())
}

async fn read_to_exit(process: &mut Process, reader: &mut impl Reader) {
    process.wait(|stream, bytes| reader.output(stream, bytes)).await;
}
