//! Becoming a run's writer, whatever became of the last one.

use std::fs::File;
use std::time::{Duration, Instant};

use camino::{Utf8Path, Utf8PathBuf};
use lh_core::RunId;

use super::fence::{self, EpochLink, Fence};
use super::replace;
use crate::checkpoint::series;
use crate::error::{Error, ErrorKind, Result};
use crate::lock::{self, Lock};
use crate::run::heartbeat::Heartbeat;
use crate::run::names;
use crate::runs::Location;
use crate::{LiveRun, Root, Run, disk};

/// Who asks for a run.
#[derive(Debug, Clone)]
pub struct Claimant {
    /// Its name, for people.
    pub worker: String,
    /// The scheduler gives each try at a slice a higher one than the last.
    pub epoch: u64,
    /// How long a writer that has not left must be silent before it is evicted. A live one gives a
    /// sign twice a second.
    pub patience: Duration,
}

/// The right to write one run, until a claim with a higher epoch is taken.
///
/// A writer that did not [leave](Self::leave) is evicted by the next. It can then change none of the
/// run's records, even if it was frozen in mid-write with its locks held. The workspace is set aside
/// and a copy takes its place, so the agents that it left running are not in its successor's files.
#[derive(derive_more::Debug)]
#[debug("Claim({fence:?})")]
pub struct Claim {
    location: Location,
    id: RunId,
    fence: Fence,
    is_takeover: bool,
    set_aside: Option<Utf8PathBuf>,
    _pulse: Heartbeat,
}

impl Claim {
    pub(super) fn take(location: &Location, id: &RunId, claimant: &Claimant) -> Result<Self> {
        let (dir, epoch) = (location.dir.join(id.as_str()), claimant.epoch);
        let links = fence::links(&dir)?;
        if links.iter().any(|link| link.epoch >= epoch) {
            return Err(Error::superseded(epoch));
        }
        let holder = lock::holder_of(dir.join(names::LOCK).as_ref())?;
        // A process with no epoch cannot be fenced off. One that has only just locked has no name yet.
        let is_local = holder.as_ref().is_some_and(|holder| holder.pid.is_some());
        // The scheduler also gives up on workers that it merely cannot hear, as when it was down itself.
        if is_local || (links.iter().any(|link| link.is_open) && has_pulse(&dir, claimant.patience)) {
            let holder = holder.map_or("another worker".into(), |holder| holder.to_string());
            return Err(Error::busy(dir, holder));
        }

        let fence = Fence::open(&dir, epoch, &claimant.worker)?;
        let pulse = Heartbeat::start(fence.link.join(names::PULSE).as_ref())?;
        let earlier = fence::links(&dir)?.into_iter().filter(|link| link.epoch < epoch);
        let (open, closed): (Vec<_>, Vec<_>) = earlier.partition(|link| link.is_open);
        closed.iter().for_each(EpochLink::tidy);
        let (location, id, is_takeover) = (location.clone(), id.clone(), !open.is_empty());
        let mut claim = Self { location, id, fence, is_takeover, set_aside: None, _pulse: pulse };
        if is_takeover {
            // On an error this link stays open, and so the next claim starts over.
            open.iter().try_for_each(EpochLink::evict)?;
            claim.take_over(holder.is_some())?;
        }
        Ok(claim)
    }

    fn take_over(&mut self, was_locked: bool) -> Result<()> {
        fence::renew_records(&self.fence.link)?;
        self.fence.check()?;
        fence::renew(&series::file_for(self.location.checkpoints_dir().as_ref(), &self.id))?;
        if let Some(run) = Run::open(&self.location, &self.id)? {
            match replace::with_copy(run.root(), &self.location, &self.fence) {
                Ok(old) => self.set_aside = Some(old),
                // A process that has let go of its locks has died, and its agents with it.
                Err(error) if !was_locked && run.root().dir().is_dir() => {
                    tracing::warn!(%error, "the workspace stays in place");
                }
                Err(error) => return Err(error),
            }
        }
        self.fence.check()?;
        Lock::forget(self.location.dir.join(self.id.as_str()).join(names::LOCK).as_ref());
        disk::remove_file(self.fence.link.join(names::LOCK))
    }

    /// Whether the last writer had not left, and was evicted.
    pub fn is_takeover(&self) -> bool {
        self.is_takeover
    }

    /// Where the workspace of the evicted writer now is. It stays if anything more is written there.
    pub fn set_aside(&self) -> Option<&Utf8Path> {
        self.set_aside.as_deref()
    }

    /// Whether this writer has been evicted in its turn. It should then end at once.
    pub fn is_lost(&self) -> bool {
        self.fence.check().is_err_and(|error| error.kind() == ErrorKind::Superseded)
    }

    /// Makes the run, to work in `root`, and locks both.
    pub fn start(&self, root: &Root) -> Result<LiveRun> {
        let location = self.location.for_workspace(root.workspace());
        LiveRun::start(&location, &self.id, root, Some(&self.fence))
    }

    /// Locks the run and its workspace.
    pub fn resume(&self, run: &Run) -> Result<LiveRun> {
        LiveRun::resume(&run.behind(&self.fence))
    }

    /// Ends the dispatch with this `ticket`, since the run has ended, and removes what was set aside needlessly.
    pub fn finish(&self, ticket: &str) -> Result<()> {
        self.fence.check()?;
        if let Some(run) = Run::open(&self.location, &self.id)?
            && let Err(error) = replace::remove_unchanged(run.root())
        {
            tracing::warn!(%error, "a workspace that was set aside stays");
        }
        match super::read_dispatch(self.fence.link.as_ref())? {
            Some(dispatch) if dispatch.ticket == ticket => disk::remove_file(self.fence.link.join(names::DISPATCH)),
            _ => self.fence.check(),
        }
    }

    /// Says that this writer is done, and that no process of the run is left. Drop its [`LiveRun`] first.
    pub fn leave(self) -> Result<()> {
        self.fence.leave()
    }
}

/// Looks for a change, since the clocks of two machines cannot be compared.
fn has_pulse(run_dir: &Utf8Path, patience: Duration) -> bool {
    // Opening it gets past what a network file system has cached.
    let beat = || File::open(run_dir.join(names::PULSE)).and_then(|file| file.metadata()?.modified()).ok();
    let (first, began) = (beat(), Instant::now());
    while began.elapsed() < patience {
        std::thread::sleep(Duration::from_millis(50));
        if beat() != first {
            return true;
        }
    }
    false
}
