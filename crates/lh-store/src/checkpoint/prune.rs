//! Removing the objects that no run needs.

use std::collections::HashSet;
use std::path::Path;

use super::series::{self, Series};
use super::{cache, encoding, vault};
use crate::error::Result;
use crate::objects::Objects;
use crate::{disk, os};

/// Keeps the snapshots of the runs that `is_kept` names, and returns the bytes that the rest took
/// up. `None` if the store is in use, and then nothing is removed.
pub(crate) fn prune(store: &Path, is_kept: impl Fn(&str) -> bool, dry_run: bool) -> Result<Option<u64>> {
    if !store.symlink_metadata().is_ok_and(|meta| meta.is_dir()) {
        return Ok(Some(0));
    }
    let Some(objects) = Objects::open_alone(store)? else { return Ok(None) };
    let (kept, mut stale): (Vec<_>, Vec<_>) =
        disk::list(series::dir(store))?.into_iter().partition(|file| is_kept(series::run_of(file)));
    let mut needed = HashSet::new();
    for file in kept {
        let series = Series::open(file)?;
        series.aside.iter().try_for_each(|id| encoding::reach(&objects, *id, &mut needed))?;
        for entry in series.entries {
            entry.ids().try_for_each(|id| encoding::reach(&objects, id, &mut needed))?;
            needed.extend(entry.left_out);
        }
    }
    let mut vaults = disk::list(vault::dir(store))?;
    vaults.retain(|dir| !is_kept(disk::name_of(dir)));
    let files = vaults.iter().flat_map(disk::list).flatten().flat_map(|file| file.metadata());
    // A file that has another name frees nothing.
    let waste = objects.waste(&needed) + files.filter(|meta| !os::is_shared(meta)).map(|meta| meta.len()).sum::<u64>();
    if dry_run {
        return Ok(Some(waste));
    }
    // Stamps vouch for stored content, so they must be gone for good before it goes.
    let is_stale = |file: &_| cache::read(file).is_none_or(|(snapshot, _)| !needed.contains(&snapshot));
    stale.extend(disk::list(cache::dir(&objects))?.into_iter().filter(|file| is_stale(file.as_path())));
    stale.iter().try_for_each(disk::remove_file)?;
    for dir in [series::dir(store), cache::dir(&objects)].iter().filter(|dir| dir.exists()) {
        disk::sync_dir(dir)?;
    }
    vaults.iter().try_for_each(|dir| disk::remove_tree(dir))?;
    objects.retain(&needed)?;
    Ok(Some(waste))
}
