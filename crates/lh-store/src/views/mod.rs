//! The readable views of a run, written by a thread that follows its journal.
//!
//! The run waits for that thread only when someone is about to look: at a start, a gate, a wait and
//! an ending. In between, pages that grow with the run are rewritten at intervals that grow with
//! their cost, so the time per round stays flat.

mod episode;
mod ledgers;
pub(crate) mod markdown;
mod prompts;
mod story;
mod usage;
mod writer;

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use lh_core::journal::{Entry, Event};
use lh_core::machine::RunState;
use lh_core::ports::Observer;
use lh_core::{Secrets, async_trait};
use tokio::sync::oneshot;

use self::writer::Writer;
use crate::Run;
use crate::error::{IoContext, Result};
use crate::lock::Lock;

const SHORTEST_INTERVAL: Duration = Duration::from_millis(250);
/// Rewriting takes at most one part in this many of the run's time.
const INTERVAL_PER_COST: u32 = 50;

/// Says that the journal has grown.
struct Nudge {
    /// It shares its parts with the driver's, where a replay would double the run's memory.
    state: RunState,
    /// The way to answer, if the run waits for the views.
    done: Option<oneshot::Sender<()>>,
}

pub(crate) struct Views {
    run: Run,
    worker: Option<(Sender<Nudge>, JoinHandle<()>)>,
    _locks: Arc<[Lock]>,
}

impl Views {
    pub(crate) fn start(run: &Run, secrets: &Secrets, locks: Arc<[Lock]>) -> Self {
        let start = || {
            let writer = Writer::new(run, Writer::last_round_on_disk(run), secrets)?;
            let (nudges, nudged) = mpsc::channel();
            let thread = std::thread::Builder::new().name("lh-views".into());
            let thread = thread.spawn(move || follow(writer, &nudged));
            Result::<_>::Ok((nudges, thread.at("start the views of", run.dir())?))
        };
        let worker = start().inspect_err(|error| tracing::warn!(%error, "no views will be written"));
        Self { run: run.clone(), worker: worker.ok(), _locks: locks }
    }
}

#[async_trait]
impl Observer for Views {
    async fn entry(&self, entry: &Entry, state: &RunState) {
        let Some((nudges, _)) = &self.worker else { return };
        let has = |is: fn(&Event) -> bool| entry.events.iter().any(is);
        if has(|event| matches!(event, Event::EpisodeEnded { .. } | Event::Checked { .. } | Event::Ended(_))) {
            self.run.location().mend();
        }
        let (done, is_done) = oneshot::channel();
        if nudges.send(Nudge { state: state.clone(), done: has(is_looked_at).then_some(done) }).is_ok() {
            drop(is_done.await);
        }
    }
}

impl Drop for Views {
    fn drop(&mut self) {
        if let Some((nudges, thread)) = self.worker.take() {
            drop(nudges);
            drop(thread.join());
        }
        self.run.location().mend();
    }
}

fn is_looked_at(event: &Event) -> bool {
    matches!(
        event,
        Event::Started { .. }
            | Event::Resumed { .. }
            | Event::WaitStarted(_)
            | Event::WaitEnded { .. }
            | Event::AwaitStarted(_)
            | Event::AwaitEnded { .. }
            | Event::GateOpened(_)
            | Event::GateClosed { .. }
            | Event::Ended(_)
            | Event::Replied { .. }
    )
}

fn follow(mut writer: Writer, nudged: &Receiver<Nudge>) {
    let warn = |result: Result<()>| {
        if let Err(error) = result {
            tracing::warn!(%error, "a readable view was not written");
        }
    };
    let (mut due, mut is_stale, mut was_nudged) = (Instant::now(), false, false);
    loop {
        let patience = if is_stale { due.saturating_duration_since(Instant::now()) } else { Duration::MAX };
        let nudge = nudged.recv_timeout(patience);
        let is_last = matches!(nudge, Err(RecvTimeoutError::Disconnected));
        let mut waiting = Vec::new();
        for nudge in nudge.into_iter().chain(nudged.try_iter()) {
            was_nudged = true;
            warn(writer.catch_up(Some(nudge.state)));
            waiting.extend(nudge.done);
        }
        if is_last && !was_nudged {
            // This process added nothing, but may find the views of one that died.
            warn(writer.catch_up(None));
        }
        let now = Instant::now();
        is_stale = waiting.is_empty() && !is_last && now < due;
        if !is_stale {
            warn(writer.flush());
            due = Instant::now() + SHORTEST_INTERVAL.max(now.elapsed() * INTERVAL_PER_COST);
        }
        // Dropping a sender wakes whoever waits for it.
        drop(waiting);
        if is_last {
            return;
        }
    }
}

pub(crate) fn rebuild(run: &Run, first_round: u32, secrets: &Secrets) -> Result<()> {
    let mut writer = Writer::new(run, first_round, secrets)?;
    writer.catch_up(None).and(writer.flush())
}
