//! One slice of a run, on a worker.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use camino::Utf8PathBuf;
use lh_core::machine::Next;
use lh_core::ports::Command;
use lh_core::{Predecessor, RunId, Timestamp};
use lh_store::{Claim, Claimant, LiveRun, Root, Run, SharedRuns};
use lh_temporal::{Pause, Slice};
use serde::{Deserialize, Serialize};

use super::order::Order;
use super::{News, Tell};
use crate::config::file::FOLDER;
use crate::config::{Config, Place};
use crate::error::{Error, Result};
use crate::host::Host;
use crate::notice::Notice;
use crate::session::{self, Audience, Opening};
use crate::site::checkpoint_options;
use crate::supervisor::Listener;

/// Another worker may have the agent that this one lacks, or the storage may be back soon.
const TRIES_AT_AN_ERROR: u32 = 3;
/// A slice that ends every worker that takes it must not go round for ever.
const MOST_TRIES: u32 = 20;
const LONGEST_PATIENCE: Duration = Duration::from_secs(10);
const FENCE_GLANCE: Duration = Duration::from_millis(100);

/// What a worker is asked to do.
#[derive(Debug, Serialize, Deserialize)]
pub struct Request {
    /// The shared folder that holds the runs.
    pub runs_root: Utf8PathBuf,
    /// The worker's name.
    pub worker: String,
    /// What Temporal handed it.
    pub slice: Slice,
}

impl Request {
    /// Drives the slice. Dropping the future ends it with all its agents, and another worker takes the run over.
    pub async fn answer(&self, host: &Host, tell: Tell) -> Result<Pause> {
        let (runs, tell) = (&SharedRuns::open(&self.runs_root, &host.state_dir)?, &tell);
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
            return give_up(runs, id, &Error::failed(format!("{MOST_TRIES} tries at one slice came to nothing")), tell);
        }

        let patience = (slice.worker_timeout / 2).min(LONGEST_PATIENCE);
        let claim = match runs.claim(id, &Claimant { worker: self.worker.clone(), epoch: slice.epoch, patience }) {
            Err(error) if error.kind() == lh_store::ErrorKind::Busy => return Ok(Pause::Wait(patience)),
            claim => claim?,
        };
        if let Some(old) = claim.set_aside() {
            tell(News::Progress(format!("{id}: taken over; the lost worker's files are kept in {old}")));
        }
        let evicted = async {
            while !claim.is_lost() {
                tokio::time::sleep(FENCE_GLANCE).await;
            }
        };
        let driven = tokio::select! {
            driven = self.drive(host, runs, &claim, tell) => Some(driven),
            () = evicted => None,
        };
        let pause = match driven.filter(|_| !claim.is_lost()) {
            None => return Err(Error::cancelled("another worker has taken the run over")),
            Some(Err(error)) if slice.attempt >= TRIES_AT_AN_ERROR => give_up(runs, id, &error, tell),
            Some(driven) => driven,
        };
        claim.leave()?;
        pause
    }

    fn is_current(&self, runs: &SharedRuns) -> Result<bool> {
        Ok(runs.dispatched(&self.slice.job.run)?.is_some_and(|dispatch| dispatch.ticket == self.slice.job.ticket))
    }

    async fn drive(&self, host: &Host, runs: &SharedRuns, claim: &Claim, tell: &Tell) -> Result<Pause> {
        let job = &self.slice.job;
        // It may have been withdrawn while the claim waited.
        let Some(dispatch) = runs.dispatched(&job.run)?.filter(|dispatch| dispatch.ticket == job.ticket) else {
            return Ok(Pause::Ended);
        };
        let order = Order::of(&dispatch)?;
        if let Some(source) = &order.source
            && begun(runs, &job.run)?.is_none()
        {
            let git = host.git(&order.workspace);
            lh_store::clone_once(&git, &source.url, source.revision.as_deref(), &order.workspace)?;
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
        let (id, tell) = (job.run.clone(), tell.clone());
        let supervisor = Arc::new(Listener(move |notice: &Notice| {
            if notice.is_later_warning() {
                tell(News::Notice(id.clone(), notice.clone()));
            }
        }));
        let place = Place { workspace: None, runs_root: Some(self.runs_root.clone()) };
        let audience = Audience { place: &place, supervisor, worker: Some(&self.worker) };
        session::enter(host, &runs.runs(), &live, config, opening, &audience).await?;

        let state = live.run().state()?;
        Ok(match state.next() {
            Next::Wait(until) => Pause::Wait(until.since(Timestamp::from(SystemTime::now()))),
            Next::Poll(awaiting) => Pause::Wait(awaiting.pause(SystemTime::now().into())),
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
            true => (live, order.config()?, Opening::Resume { command: None }),
            false => (live, Config::saved(state.settings())?, Opening::Proceed(predecessor)),
        });
    }
    let mut config = order.config()?;
    config.place_protection(&Root::locate(&order.workspace, host.home.as_deref())?)?;
    let options = checkpoint_options(host, &runs.runs(), &config);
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

fn give_up(runs: &SharedRuns, id: &RunId, error: &Error, tell: &Tell) -> Result<Pause> {
    tell(News::GivenUp(error.clone().at(id)));
    let hint = error.hint().map(|hint| format!("\n{hint}")).unwrap_or_default();
    runs.refuse(id, &format!("{}{hint}", error.to_string().replace('\n', " ")))?;
    Ok(Pause::Ended)
}
