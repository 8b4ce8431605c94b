//! Locks that end with their process, name their holder, and can be probed without being taken.

use std::collections::BTreeMap;
use std::fmt;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use camino::{Utf8Path, Utf8PathBuf};
use lh_core::RunId;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::error::{Error, IoContext, Result};
use crate::fleet::fence::Fence;
use crate::{Root, disk, os};

/// The locks of this process, by real path. The system does not tell one thread's from another's,
/// and would release one if its file were opened and closed for a probe.
static HELD: Mutex<BTreeMap<PathBuf, (File, Holder)>> = Mutex::new(BTreeMap::new());

/// The process that holds a run or a workspace. The fields are empty for an instant after it starts.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Holder {
    /// Its run.
    pub run: Option<RunId>,
    /// Its id, in its own namespace. A worker gives none, since it may be on another machine.
    pub pid: Option<u32>,
    /// The worker that it belongs to, if the run was dispatched.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worker: Option<String>,
    /// No process has the run at the moment: it is dispatched, and waits for a worker, a time or an answer.
    #[serde(skip)]
    pub is_between_slices: bool,
    /// A worker's way to the run folder.
    #[serde(default, rename = "door", skip_serializing_if = "Option::is_none")]
    link: Option<Utf8PathBuf>,
    /// The folder that its checkpoints cover, with all the folders in it.
    covers: Option<Utf8PathBuf>,
}

impl Holder {
    pub(crate) fn this_process(run: &RunId, root: &Root, fence: Option<&Fence>) -> Self {
        let covers = root.limitation().is_none().then(|| root.dir().to_owned());
        let (worker, link) = fence.map(|fence| (fence.worker.clone(), fence.link.clone())).unzip();
        let pid = fence.is_none().then(std::process::id);
        Self { run: Some(run.clone()), pid, worker, is_between_slices: false, link, covers }
    }

    pub(crate) fn between_slices(run: &RunId) -> Self {
        Self { run: Some(run.clone()), is_between_slices: true, ..Self::default() }
    }

    /// Whether it is a worker that lost its run to another, and so holds its locks in vain.
    fn is_evicted(&self) -> bool {
        self.link.as_ref().is_some_and(|link| link.is_file())
    }
}

impl fmt::Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.run, self.pid, &self.worker) {
            (Some(run), Some(pid), _) => write!(f, "run {run} (process {pid})"),
            (Some(run), None, Some(worker)) => write!(f, "run {run} (worker {worker})"),
            (Some(run), None, None) => write!(f, "run {run}"),
            _ => f.write_str("a run that is just starting"),
        }
    }
}

#[derive(Debug)]
pub(crate) struct Lock(PathBuf, Holder);

impl Lock {
    /// Takes the lock `file`, whose folder must be a real path. `what` names it in an error.
    pub(crate) fn take(file: &Path, holder: &Holder, what: &str) -> Result<Self> {
        let mut held = HELD.lock();
        if let Some((_, other)) = held.get(file) {
            return Err(Error::busy(what, other));
        }
        outwait_the_dead(file);
        let Some(mut open) = os::try_lock(file).at("lock", file)? else {
            return Err(Error::busy(what, read_holder(file)));
        };
        // On a full disk the holder stays unnamed, so that `gc` can still take locks.
        let record = serde_json::to_vec(holder).unwrap_or_default();
        drop(open.set_len(0).and_then(|()| open.write_all(&record)));
        held.insert(file.into(), (open, holder.clone()));
        Ok(Self(file.into(), holder.clone()))
    }

    /// Forgets that this process holds `file`, which is about to be taken from an evicted holder.
    pub(crate) fn forget(file: &Path) {
        HELD.lock().remove(file);
    }

    /// Takes the lock of a workspace. A run in a folder above or below it would undo its work in a
    /// rollback, so that counts as holding it too.
    pub(crate) fn take_workspace(locks: &Utf8Path, root: &Utf8Path, holder: &Holder) -> Result<Self> {
        disk::make_dirs(locks)?;
        let locks = disk::real_path(locks)?;
        let what = format!("the workspace {root}");
        let file = locks.join(disk::key_for(root));
        if holder_of(file.as_ref())?.is_some_and(|other| other.is_evicted()) {
            Self::forget(file.as_ref());
            disk::remove_file(&file)?;
        }
        let taken = Self::take(file.as_ref(), holder, &what)?;
        for file in disk::list(&locks)?.iter().filter(|file| **file != taken.0) {
            if let Some(other) = holder_of(file)?
                && let (Some(ours), Some(theirs)) = (&holder.covers, &other.covers)
                && (ours.starts_with(theirs) || theirs.starts_with(ours))
            {
                return Err(Error::busy(&what, format!("{other} in {theirs}")));
            }
        }
        Ok(taken)
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let mut held = HELD.lock();
        if held.get(&self.0).is_some_and(|(_, holder)| *holder == self.1) {
            // The name may be a successor's by now.
            if !self.1.is_evicted() {
                drop(fs::remove_file(&self.0));
            }
            held.remove(&self.0);
        }
    }
}

/// Who holds the lock `file`. Asking changes nothing.
pub(crate) fn holder_of(file: &Path) -> Result<Option<Holder>> {
    let held = HELD.lock();
    if let Some((_, holder)) = held.get(file) {
        return Ok(Some(holder.clone()));
    }
    outwait_the_dead(file);
    let is_locked = os::is_locked(file).if_present("probe", file)?.unwrap_or(false);
    Ok(is_locked.then(|| read_holder(file)))
}

/// Signals the other process that holds the lock `file`, and says whether there is one.
pub(crate) fn signal_holder(file: &Path, signal: os::Signal) -> bool {
    let held = HELD.lock();
    !held.contains_key(file) && read_holder(file).pid.is_some_and(|pid| os::signal_locker(file, pid, signal))
}

/// A killed holder's lock lasts until each helper that shared its descriptors has ended too, which
/// takes a moment. The wait is bounded, since a holder in another namespace looks dead from here.
fn outwait_the_dead(file: &Path) {
    let began = Instant::now();
    while began.elapsed() < Duration::from_secs(2)
        && os::is_locked(file).unwrap_or(false)
        && read_holder(file).pid.is_some_and(os::is_gone)
    {
        std::thread::sleep(Duration::from_millis(5));
    }
}

fn read_holder(file: &Path) -> Holder {
    fs::read(file).ok().and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default()
}
