//! The writer epoch.
//!
//! A writer can be frozen between any check and its write, so checks alone fence nothing. Instead
//! each writer reaches the run folder through a link of its own: `fleet/epochs/EPOCH`.
//! Its successor replaces the link with a file, and from then on the system refuses every path that
//! the writer uses. The files that it may have open are replaced with copies.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use camino::{Utf8Path, Utf8PathBuf};

use crate::error::{Error, IoContext, Result};
use crate::run::names;
use crate::{disk, os};

/// What a closed link holds if its writer is known to be done. Any other has to stay closed for good.
const LEFT: &[u8] = b"left\n";
const EVICTED: &[u8] = b"evicted\n";

/// One writer's way to the run folder.
#[derive(Debug, Clone)]
pub(crate) struct Fence {
    pub(crate) epoch: u64,
    pub(crate) link: Utf8PathBuf,
    pub(crate) worker: String,
}

impl Fence {
    /// Opens the link of `epoch`, unless that or a later one has been opened before.
    pub(super) fn open(run_dir: &Utf8Path, epoch: u64, worker: &str) -> Result<Self> {
        let epochs = run_dir.join(names::EPOCHS);
        disk::make_dirs(&epochs)?;
        let fence = Self { epoch, link: epochs.join(epoch.to_string()), worker: worker.into() };
        match os::make_link(Path::new("../.."), fence.link.as_ref()) {
            Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => return Err(Error::superseded(epoch)),
            made => made.at("create", &fence.link)?,
        }
        // Of two that come at once, at least one sees the other.
        if links(run_dir)?.iter().any(|link| link.epoch > epoch) {
            fence.leave()?;
            return Err(Error::superseded(epoch));
        }
        Ok(fence)
    }

    /// If this succeeds, any successor will see all that was written before it.
    pub(crate) fn check(&self) -> Result<()> {
        match self.link.symlink_metadata().if_present("read", &self.link)? {
            Some(meta) if meta.is_symlink() => Ok(()),
            _ => Err(Error::superseded(self.epoch)),
        }
    }

    /// Closes the link, as its own writer.
    pub(super) fn leave(&self) -> Result<()> {
        disk::write_atomic(&self.link, LEFT)
    }
}

#[derive(Debug)]
pub(super) struct EpochLink {
    pub(super) epoch: u64,
    pub(super) is_open: bool,
    path: PathBuf,
}

impl EpochLink {
    pub(super) fn evict(&self) -> Result<()> {
        disk::write_durable(&self.path, EVICTED)
    }

    /// Removes it if no writer can come back to it. A later link must exist.
    pub(super) fn tidy(&self) {
        if fs::read(&self.path).is_ok_and(|content| content == LEFT) {
            drop(disk::remove_file(&self.path));
        }
    }
}

pub(super) fn links(run_dir: &Utf8Path) -> Result<Vec<EpochLink>> {
    let link =
        |path: PathBuf| Some(EpochLink { epoch: disk::name_of(&path).parse().ok()?, is_open: path.is_symlink(), path });
    Ok(disk::list(run_dir.join(names::EPOCHS))?.into_iter().filter_map(link).collect())
}

/// Whether a writer has come and not left.
pub(crate) fn has_writer(run_dir: &Utf8Path) -> Result<bool> {
    Ok(links(run_dir)?.iter().any(|link| link.is_open))
}

/// For a process that holds the run's lock and has no epoch. A lock on a network can lapse while
/// its holder lives.
pub(crate) fn evict_all(run_dir: &Utf8Path) -> Result<()> {
    let open = Vec::from_iter(links(run_dir)?.into_iter().filter(|link| link.is_open));
    open.iter().try_for_each(EpochLink::evict)?;
    if open.is_empty() { Ok(()) } else { renew_records(run_dir) }
}

/// Replaces each record that an evicted writer may have open.
pub(super) fn renew_records(run_dir: &Utf8Path) -> Result<()> {
    // The journal goes first, so that the archive holds every blob that it names.
    let records = [names::JOURNAL, names::BLOBS].map(|name| run_dir.join(name).into());
    records.into_iter().chain(disk::list(run_dir.join(names::EPISODES))?).try_for_each(|file| renew(&file))?;
    disk::sync_dir(run_dir)
}

/// Puts a copy in a file's place, so that no descriptor or lock of the old one reaches it.
pub(super) fn renew(file: &Path) -> Result<()> {
    let Some(mut old) = File::open(file).if_present("open", file)? else { return Ok(()) };
    let mut copy = disk::temp_file(file.with_file_name(""))?;
    io::copy(&mut old, copy.as_file_mut()).and_then(|_| copy.as_file().sync_data()).at("copy", file)?;
    copy.persist(file).map(drop).map_err(io::Error::from).at("replace", file)
}
