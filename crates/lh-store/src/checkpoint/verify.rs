//! Testing a run's snapshots against their hashes.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use lh_core::workspace::WorkPath;
use lh_core::{RunId, SnapshotId};

use super::engine::snapshot_id;
use super::inventory::Inventory;
use super::series::{self, LogEntry, Series};
use super::tree::{Folder, Node};
use super::vault::{Vault, Version};
use super::{History, encoding, paths};
use crate::error::{Error, ErrorKind, Result};
use crate::objects::{Objects, Oid};

impl History {
    /// The snapshots that `run` took, oldest first, each by its whole id and then by that of its work.
    /// They are known without its journal.
    pub fn taken_by(&self, run: &RunId) -> Result<Vec<SnapshotId>> {
        Ok(self.series(run)?.entries.iter().flat_map(LogEntry::ids).map(|id| SnapshotId::new(id.to_string())).collect())
    }

    /// Reads every object that a restore of these snapshots of `run` would need, and gives how many there are.
    pub fn verify<'a>(&self, run: &RunId, snapshots: impl IntoIterator<Item = &'a SnapshotId>) -> Result<usize> {
        let (objects, series, mut needed) = (&*self.objects, self.series(run)?, HashSet::new());
        for id in snapshots {
            series.left_out_at(objects, id)?;
            let commit = Oid::parse(id.as_str()).ok_or_else(|| Error::no_such_snapshot(id))?;
            let wholes = series.entries.iter().filter(|entry| entry.snapshot == commit).filter_map(|entry| entry.whole);
            wholes.chain([commit]).try_for_each(|id| encoding::reach(objects, id, &mut needed))?;
        }
        needed.iter().try_for_each(|id| objects.stream(*id, |_| ()))?;
        Ok(needed.len())
    }

    /// Tests the kept private files of the run's first and last snapshots, and of those that a restore saved.
    pub fn verify_private(&self, run: &RunId) -> Result<()> {
        let (objects, series) = (&*self.objects, self.series(run)?);
        let wholes = || series.entries.iter().filter_map(|entry| entry.whole);
        let saved = series.entries.iter().filter(|entry| entry.is_saved).filter_map(|entry| entry.whole);
        let ids: HashSet<_> = saved.chain(wholes().next()).chain(wholes().next_back()).collect();
        let (vault, mut seen, mut spoiled) = (Vault::of(objects.dir(), run), HashSet::new(), BTreeSet::new());
        // A file that is only linked changes with a rewrite in place, as the user was told at the start.
        let is_sound = |version: &Version| vault.only_links(version) || vault.intact(version).is_some();
        for id in ids {
            let Some(inventory) = Inventory::read(objects, &snapshot_id(id))? else { continue };
            inventory.private.each_leaf(objects, &[], &mut |folder, entry| {
                if matches!(&entry.node, Node::Kept(version) if seen.insert(*version) && !is_sound(version)) {
                    spoiled.insert(WorkPath::from(paths::join(folder, &entry.name)));
                }
            })?;
        }
        let Some(first) = spoiled.first() else { return Ok(()) };
        let count = spoiled.len();
        Err(Error::damaged(vault.dir(), format!("kept private files are missing or altered: {count}, such as {first}")))
    }

    fn series(&self, run: &RunId) -> Result<Series> {
        Series::open(series::file_for(self.objects.dir(), run))
    }
}

/// A snapshot's tree, unless a folder of it is damaged or missing. `cache` spares the test if it is that tree.
pub(super) fn readable(objects: &Objects, snapshot: Oid, cache: Option<&Arc<Folder>>) -> Result<Option<Arc<Folder>>> {
    let tree = encoding::read_snapshot(objects, &SnapshotId::new(snapshot.to_string())).and_then(|id| {
        match cache.filter(|cache| cache.id == id) {
            Some(cache) => Ok(cache.clone()),
            None => encoding::reach(objects, snapshot, &mut HashSet::new()).map(|()| Folder::stored(id)),
        }
    });
    match tree {
        Err(error) if matches!(error.kind(), ErrorKind::Damaged | ErrorKind::NoSuchSnapshot) => Ok(None),
        tree => tree.map(Some),
    }
}
