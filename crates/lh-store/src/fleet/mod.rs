//! A runs root that workers on several machines share.
//!
//! A run is *dispatched* from when it is handed to a scheduler until it ends, and counts as live
//! all that time. For each slice a worker takes a [`Claim`], which fences off those before it.

mod claim;
pub(crate) mod fence;
mod replace;

use std::fs;
use std::path::{Path, PathBuf};

use camino::{Utf8Path, Utf8PathBuf};
use lh_core::RunId;
use serde::{Deserialize, Serialize};

pub use claim::{Claim, Claimant};

use crate::error::{Error, IoContext, Result};
use crate::run::names;
use crate::runs::Location;
use crate::{Runs, disk};

const BELLS: &str = ".bells";

/// What the workers are asked to do with a run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Dispatch {
    /// Tells this hand-over of the run from any other.
    pub ticket: String,
    /// Whatever a worker needs to begin. The store does not read it.
    pub order: serde_json::Value,
}

/// Says that a dispatched run has a new letter, or was withdrawn, for a worker to pass on.
///
/// So whoever writes to a run needs the runs root, and no access to the scheduler.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Bell {
    /// The run.
    pub run: RunId,
    /// The ticket of its dispatch.
    pub ticket: String,
    #[serde(skip)]
    file: PathBuf,
}

impl Bell {
    /// Removes it, once it has been passed on.
    pub fn silence(&self) -> Result<()> {
        disk::remove_file(&self.file)
    }
}

/// The runs in a shared runs root, whatever their workspaces.
#[derive(Debug, Clone)]
pub struct SharedRuns {
    location: Location,
}

impl SharedRuns {
    /// Opens the runs root `dir`, and makes it if it is missing. `state_dir` is this machine's own.
    pub fn open(dir: &Utf8Path, state_dir: &Utf8Path) -> Result<Self> {
        Ok(Self { location: Location::shared(dir, state_dir)? })
    }

    /// The same runs, to read or list.
    pub fn runs(&self) -> Runs {
        Runs { location: self.location.clone() }
    }

    /// Hands a run over. It need not exist yet.
    pub fn dispatch(&self, id: &RunId, dispatch: &Dispatch) -> Result<()> {
        let dir = self.run_dir(id);
        let earlier = self.dispatched(id)?;
        disk::make_dirs(dir.join(names::FLEET))?;
        disk::remove_file(dir.join(names::REFUSAL))?;
        let json = serde_json::to_vec(dispatch).map_err(Into::into).at("write in", &dir)?;
        disk::write_durable(dir.join(names::DISPATCH), &json)?;
        earlier.map_or(Ok(()), |earlier| ring(&self.location, id, earlier.ticket))
    }

    /// The run's dispatch, until it ends or is withdrawn.
    pub fn dispatched(&self, id: &RunId) -> Result<Option<Dispatch>> {
        read_dispatch(self.run_dir(id).as_ref())
    }

    /// Like [`Self::dispatched`], without reading the order.
    pub fn is_dispatched(&self, id: &RunId) -> bool {
        self.run_dir(id).join(names::DISPATCH).exists()
    }

    /// Whether the run was ever dispatched here. If not, this is the wrong runs root.
    pub fn knows(&self, id: &RunId) -> bool {
        self.run_dir(id).join(names::FLEET).is_dir()
    }

    /// Takes a run back, so that no further slice begins.
    pub fn withdraw(&self, id: &RunId) -> Result<()> {
        withdraw(&self.location, id)
    }

    /// Withdraws a run that the workers cannot drive, and keeps the reason.
    pub fn refuse(&self, id: &RunId, reason: &str) -> Result<()> {
        disk::write_durable(self.run_dir(id).join(names::REFUSAL), reason.as_bytes())?;
        self.withdraw(id)
    }

    /// Why the workers gave the run up, if they did.
    pub fn refusal(&self, id: &RunId) -> Result<Option<String>> {
        read_refusal(&self.run_dir(id))
    }

    /// The bells that no worker has passed on yet.
    pub fn bells(&self) -> Result<Vec<Bell>> {
        let files = disk::list(self.location.dir.join(BELLS))?.into_iter();
        let read =
            |file: PathBuf| Some(Bell { file: file.clone(), ..serde_json::from_slice(&fs::read(file).ok()?).ok()? });
        Ok(files.filter(|file| !disk::name_of(file).starts_with(disk::TEMP_PREFIX)).filter_map(read).collect())
    }

    /// Becomes the run's one writer. See [`Claim`].
    ///
    /// # Errors
    ///
    /// [`Superseded`](crate::ErrorKind::Superseded) if a later epoch has been claimed, and [`Busy`](crate::ErrorKind::Busy) if the run's
    /// holder shows signs of life.
    pub fn claim(&self, id: &RunId, claimant: &Claimant) -> Result<Claim> {
        Claim::take(&self.location, id, claimant)
    }

    fn run_dir(&self, id: &RunId) -> Utf8PathBuf {
        self.location.dir.join(id.as_str())
    }
}

fn read_dispatch(run_dir: &Path) -> Result<Option<Dispatch>> {
    let file = run_dir.join(names::DISPATCH);
    let json = fs::read(&file).if_present("read", &file)?;
    json.map(|json| serde_json::from_slice(&json).map_err(|error| Error::damaged(&file, error))).transpose()
}

pub(crate) fn read_refusal(run_dir: &Utf8Path) -> Result<Option<String>> {
    let file = run_dir.join(names::REFUSAL);
    Ok(fs::read(&file).if_present("read", &file)?.map(|bytes| lh_core::text::decode_lossy(&bytes)))
}

pub(crate) fn withdraw(location: &Location, id: &RunId) -> Result<()> {
    let dir = location.dir.join(id.as_str());
    let Some(dispatch) = read_dispatch(dir.as_ref())? else { return Ok(()) };
    disk::remove_file(dir.join(names::DISPATCH))?;
    ring(location, id, dispatch.ticket)
}

pub(crate) fn ring_if_dispatched(location: &Location, id: &RunId) -> Result<()> {
    let dispatch = read_dispatch(location.dir.join(id.as_str()).as_ref())?;
    dispatch.map_or(Ok(()), |dispatch| ring(location, id, dispatch.ticket))
}

fn ring(location: &Location, id: &RunId, ticket: String) -> Result<()> {
    let dir = location.dir.join(BELLS);
    disk::make_dirs(&dir)?;
    // Each has a name of its own, or silencing one could swallow the next.
    let file = dir.join(format!("{:016x}", std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), id)));
    let bell = Bell { run: id.clone(), ticket, file: PathBuf::new() };
    disk::write_atomic(&file, &serde_json::to_vec(&bell).map_err(Into::into).at("write", &file)?)
}
