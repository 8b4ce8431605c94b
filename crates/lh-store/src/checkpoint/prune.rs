//! Removing the objects that no run needs.

use std::collections::HashSet;
use std::path::Path;

use super::series::{self, Series};
use super::{cache, encoding};
use crate::disk;
use crate::error::Result;
use crate::objects::Objects;

/// Keeps the snapshots of the runs that `is_kept` names, and returns the bytes that the rest took
/// up. `None` if the store is in use, and then nothing is removed.
pub(crate) fn prune(store: &Path, is_kept: impl Fn(&str) -> bool, dry_run: bool) -> Result<Option<u64>> {
    if !store.symlink_metadata().is_ok_and(|meta| meta.is_dir()) {
        return Ok(Some(0));
    }
    let Some(objects) = Objects::open_alone(store)? else { return Ok(None) };
    let (kept, mut stale): (Vec<_>, Vec<_>) =
        disk::list(series::dir(store))?.into_iter().partition(|file| is_kept(disk::name_of(file)));
    let mut needed = HashSet::new();
    for file in kept {
        for entry in Series::open(file)?.entries {
            encoding::reach(&objects, entry.snapshot, &mut needed)?;
            needed.extend(entry.left_out);
        }
    }
    let waste = objects.waste(&needed);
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
    objects.retain(&needed)?;
    Ok(Some(waste))
}
