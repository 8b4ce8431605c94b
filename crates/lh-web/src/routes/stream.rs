//! Live updates, as server-sent events.
//!
//! Each update is the run as it stands, so a slow or returning reader is never owed a backlog.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::State;
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use futures_util::{StreamExt, stream};
use lh_core::{RunId, Timestamp};
use serde::Deserialize;
use tokio::sync::watch;

use super::extract::{Options, Params};
use super::{Refusal, Shared, blocking};
use crate::error::Result;
use crate::open_runs::OpenRun;
use crate::present;
use crate::server::Seat;
use crate::view::Update;

const POLL: Duration = Duration::from_millis(200);
/// A look that took long is followed by a pause this many times as long, to leave the run its CPU.
const REST_FACTOR: u32 = 10;
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

#[derive(Deserialize)]
pub(super) struct Since {
    after: Option<u64>,
}

pub(super) async fn stream(
    State(workbench): Shared,
    Params(id): Params<RunId>,
    Options(Since { after }): Options<Since>,
) -> Result<impl IntoResponse, Refusal> {
    let (first, watcher) = blocking(move || {
        let mut watcher = Watcher {
            run: workbench.open_runs.run(&id)?,
            seq: after,
            shown: None,
            followed: BTreeMap::new(),
            serving: workbench.serving.clone(),
            pause: POLL,
            _seat: workbench.audience.join(&id),
        };
        Ok((watcher.look()?, watcher))
    })
    .await?;
    let later = stream::unfold(Some(watcher), async |watcher| Some(watcher?.next().await));
    let updates = stream::iter(first).chain(later.flat_map(stream::iter));
    Ok(Sse::new(updates.map(event)).keep_alive(KeepAlive::default()))
}

fn event(update: Update) -> Result<Event, axum::Error> {
    match &update {
        Update::Run { run, .. } => Event::default().id(run.seq.to_string()).json_data(&update),
        _ => Event::default().json_data(&update),
    }
}

/// What one reader has been told.
struct Watcher {
    run: Arc<OpenRun>,
    seq: Option<u64>,
    shown: Option<Version>,
    /// The episodes in flight, and how many activities of each were sent.
    followed: BTreeMap<u32, usize>,
    serving: watch::Receiver<()>,
    pause: Duration,
    _seat: Seat,
}

/// A summary is the same for as long as this is.
#[derive(PartialEq)]
struct Version {
    seq: u64,
    live: bool,
    waiting: usize,
    stop_asked: Option<Timestamp>,
    has_lost_checkout: bool,
}

impl Watcher {
    /// What is new after a pause, and the watcher itself unless the stream ends there.
    async fn next(mut self) -> (Vec<Update>, Option<Self>) {
        let goes_on = tokio::time::timeout(self.pause, self.serving.changed()).await.is_err();
        let looked = blocking(move || {
            let started = Instant::now();
            let updates = self.look()?;
            self.pause = (started.elapsed() * REST_FACTOR).clamp(POLL, LONGEST_PAUSE);
            Ok((updates, goes_on.then_some(self)))
        });
        looked.await.unwrap_or_else(|error| (vec![Update::Problem(error.into())], None))
    }

    fn look(&mut self) -> Result<Vec<Update>> {
        let mut updates = Vec::new();
        let run = self.run.read()?;
        let (seq, live, stop_asked) = (run.state.seq(), run.live, run.stop_asked);
        let has_lost_checkout = self.run.has_lost_checkout();
        let version = Some(Version { seq, live, waiting: run.waiting.len(), stop_asked, has_lost_checkout });
        if version != self.shown {
            let changed_from_round = match self.seq.replace(seq) {
                // The reader knew another run of this name.
                Some(known) if known > seq => Some(1),
                known => known.and_then(|known| run.changed_since(known)),
            };
            updates.push(Update::Run { run: present::summary(&run).into(), changed_from_round });
            self.shown = version;
        }
        let running = Vec::from_iter(run.state.in_flight().filter(|_| live).map(|running| running.episode.0));
        drop(run);

        let sent_before = std::mem::take(&mut self.followed);
        for episode in running {
            let mut items = present::activities(&self.run, episode)?;
            self.followed.insert(episode, items.len());
            let offset = sent_before.get(&episode).map_or(0, |sent| *sent).min(items.len());
            if offset < items.len() {
                updates.push(Update::Activity { episode, offset, items: items.split_off(offset) });
            }
        }
        Ok(updates)
    }
}
