//! One slice of a run, in a process of its own.
//!
//! So a run that crashes or hangs costs its worker nothing, and an evicted one ends with all its
//! agents. The worker writes a [`Request`] to stdin and keeps it open; the [`Pause`] goes to stdout.

use std::io::Read;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use camino::Utf8PathBuf;
use lh_core::journal::Entry;
use lh_core::machine::{Next, RunState};
use lh_core::ports::{Command, Observer};
use lh_core::{Handle, Predecessor, RunId, Timestamp, async_trait};
use lh_store::{Claim, Claimant, Git, LiveRun, Root, Run, SharedRuns};
use lh_temporal::{Pause, Slice};
use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;

use super::order::Order;
use crate::config::Config;
use crate::config::file::FOLDER;
use crate::console::{Line, Painter};
use crate::error::{Error, Exit, Result};
use crate::host::Host;
use crate::output;
use crate::place::Place;
use crate::wiring::{self, Audience, Opening, Overseer};

/// Another worker may have the agent that this one lacks, or the storage may be back soon.
const TRIES_AT_AN_ERROR: u32 = 3;
/// A slice that ends every worker that takes it must not go round for ever.
const MOST_TRIES: u32 = 20;
const LONGEST_PATIENCE: Duration = Duration::from_secs(10);
const FENCE_GLANCE: Duration = Duration::from_millis(100);

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Request {
    pub(super) runs_root: Utf8PathBuf,
    pub(super) worker: String,
    pub(super) slice: Slice,
}

pub(crate) async fn drive_slice(host: &Host) -> Result<Exit> {
    let mut line = String::new();
    std::io::stdin().read_line(&mut line)?;
    let request: Request = serde_json::from_str(&line).map_err(|error| {
        Error::refused(format!("cannot read the request: {error}")).with_hint("only `lh-harness worker` runs this")
    })?;
    let (worker_is_there, worker_is_gone) = oneshot::channel::<()>();
    std::thread::spawn(move || drop((std::io::stdin().read(&mut [0]), worker_is_there)));

    let runs = SharedRuns::open(&request.runs_root, &host.state_dir)?;
    let pause = tokio::select! {
        pause = request.answer(host, &runs) => pause,
        _ = worker_is_gone => Err(Error::cancelled("its worker is gone")),
    };
    output::json(&pause.map_err(|error| error.at(&request.slice.job.run))?)?;
    Ok(Exit::Success)
}

impl Request {
    async fn answer(&self, host: &Host, runs: &SharedRuns) -> Result<Pause> {
        let (slice, id) = (&self.slice, &self.slice.job.run);
        if !runs.knows(id) && slice.attempt <= MOST_TRIES {
            return Err(Error::failed(format!("the run is not in {}", self.runs_root)).with_hint(
                "the workers of a task queue and its batches need the same --runs-root, on shared storage",
            ));
        }
        if slice.stop && self.is_current(runs)? {
            stop(runs, id)?;
        }
        if !self.is_current(runs)? {
            return Ok(Pause::Ended);
        }
        if slice.attempt > MOST_TRIES {
            return give_up(runs, id, &Error::failed(format!("{MOST_TRIES} tries at one slice came to nothing")));
        }

        let patience = (slice.worker_timeout / 2).min(LONGEST_PATIENCE);
        let claim = match runs.claim(id, &Claimant { worker: self.worker.clone(), epoch: slice.epoch, patience }) {
            Err(error) if error.kind() == lh_store::ErrorKind::Busy => return Ok(Pause::Wait(patience)),
            claim => claim?,
        };
        if let Some(old) = claim.set_aside() {
            output::note(format!("{id}: taken over; the lost worker's files are kept in {old}"));
        }
        let evicted = async {
            while !claim.is_lost() {
                tokio::time::sleep(FENCE_GLANCE).await;
            }
        };
        let driven = tokio::select! {
            driven = self.drive(host, runs, &claim) => Some(driven),
            () = evicted => None,
        };
        let pause = match driven.filter(|_| !claim.is_lost()) {
            None => return Err(Error::cancelled("another worker has taken the run over")),
            Some(Err(error)) if slice.attempt >= TRIES_AT_AN_ERROR => give_up(runs, id, &error),
            Some(driven) => driven,
        };
        claim.leave()?;
        pause
    }

    fn is_current(&self, runs: &SharedRuns) -> Result<bool> {
        Ok(runs.dispatched(&self.slice.job.run)?.is_some_and(|dispatch| dispatch.ticket == self.slice.job.ticket))
    }

    async fn drive(&self, host: &Host, runs: &SharedRuns, claim: &Claim) -> Result<Pause> {
        let job = &self.slice.job;
        // It may have been withdrawn while the claim waited.
        let Some(dispatch) = runs.dispatched(&job.run)?.filter(|dispatch| dispatch.ticket == job.ticket) else {
            return Ok(Pause::Ended);
        };
        let order = Order::of(&dispatch)?;
        if let Some(source) = &order.source
            && begun(runs, &job.run)?.is_none()
        {
            lh_store::clone_once(&Git::default(), &source.url, source.revision.as_deref(), &order.workspace)?;
            // That can take minutes.
            if !self.is_current(runs)? {
                return Ok(Pause::Ended);
            }
        }
        let (live, config, opening) = open(host, runs, claim, &job.run, &order)?;
        // Whoever withdrew it just then found no run to write to.
        if runs.dispatched(&job.run)?.is_none() {
            stop(runs, &job.run)?;
        }
        let overseer = Arc::new(Shift { run: job.run.clone(), worker: self.worker.clone() });
        let place = Place { workspace: None, runs_root: Some(self.runs_root.clone()) };
        let audience = Audience::Overseen { place, overseer };
        wiring::enter(host, &runs.runs(), &live, config, opening, &audience).await?;

        let state = live.run().state()?;
        Ok(match state.next() {
            Next::Wait(until) => Pause::Wait(until.since(Timestamp::from(SystemTime::now()))),
            Next::Gate(_) => Pause::Gate,
            Next::Ended(_) => {
                // The empty folder that the sandbox shielded.
                drop(std::fs::remove_dir(live.run().root().workspace().join(FOLDER)));
                // A run that is locked and not dispatched would pass for a local one.
                drop(live);
                claim.finish(&job.ticket)?;
                Pause::Ended
            }
            _ => Pause::Round,
        })
    }
}

/// Locks the run, or makes it, and works out how to enter the loop.
fn open(
    host: &Host,
    runs: &SharedRuns,
    claim: &Claim,
    id: &RunId,
    order: &Order,
) -> Result<(LiveRun, Config, Opening)> {
    if let Some(run) = begun(runs, id)? {
        let live = claim.resume(&run)?;
        let state = live.run().state()?;
        let predecessor = if claim.is_takeover() { Predecessor::Lost } else { Predecessor::Left };
        return Ok(match state.seq() == order.at_seq {
            true => (live, order.config()?, Opening::Resume { letter: None }),
            false => (live, Config::saved(state.settings())?, Opening::Proceed(predecessor)),
        });
    }
    let mut config = order.config()?;
    config.place_protection(&Root::locate(&order.workspace, host.home.as_deref())?)?;
    let options = wiring::checkpoint_options(host, &runs.runs(), &config);
    let live = claim.start(&Root::choose(&order.workspace, host.home.as_deref(), &options)?)?;
    Ok((live, config, Opening::Start { id: id.clone(), goal: order.goal.clone() }))
}

/// The run, once its journal has an entry.
fn begun(runs: &SharedRuns, id: &RunId) -> Result<Option<Run>> {
    Ok(existing(runs, id)?.filter(|run| run.entries().is_ok_and(|mut entries| entries.next().is_some())))
}

/// The run, unless no worker has begun it.
pub(super) fn existing(runs: &SharedRuns, id: &RunId) -> Result<Option<Run>> {
    match runs.runs().open(Some(id)) {
        Err(error) if error.kind() == lh_store::ErrorKind::NoSuchRun => Ok(None),
        opened => Ok(Some(opened?)),
    }
}

/// Asks a dispatched run to stop, or withdraws one that has not begun.
pub(super) fn stop(runs: &SharedRuns, id: &RunId) -> Result<()> {
    if existing(runs, id)?.is_none() {
        runs.withdraw(id)?;
    }
    // A worker may have begun it just then.
    let Some(run) = existing(runs, id)? else { return Ok(()) };
    if !run.letters()?.iter().any(|letter| matches!(letter.command, Command::Stop { .. })) {
        run.send(&Command::stop())?;
    }
    Ok(())
}

fn give_up(runs: &SharedRuns, id: &RunId, error: &Error) -> Result<Pause> {
    error.clone().at(id).report();
    let hint = error.hint().map(|hint| format!("\n{hint}")).unwrap_or_default();
    runs.refuse(id, &format!("{}{hint}", error.to_string().replace('\n', " ")))?;
    Ok(Pause::Ended)
}

/// A run's time on this worker. Its warnings go to the worker's stderr.
#[derive(Debug)]
struct Shift {
    run: RunId,
    worker: String,
}

#[async_trait]
impl Observer for Shift {
    async fn entry(&self, _: &Entry, _: &RunState) {}
}

impl Overseer for Shift {
    fn attach(&self, _: Handle) {}

    fn worker(&self) -> Option<&str> {
        Some(&self.worker)
    }

    fn warn(&self, lines: &[Line]) {
        let painted = Painter::default().paint(lines, "");
        painted.lines().for_each(|line| output::note(format!("{}: {}", self.run, line.trim_start())));
    }
}
