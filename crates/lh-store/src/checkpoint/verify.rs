//! Testing a run's snapshots against their hashes.

use std::collections::HashSet;

use lh_core::{RunId, SnapshotId};

use super::series::{self, Series};
use super::{History, encoding};
use crate::error::{Error, Result};
use crate::objects::Oid;

impl History {
    /// The snapshots that `run` took, oldest first. They are known without its journal.
    pub fn taken_by(&self, run: &RunId) -> Result<Vec<SnapshotId>> {
        Ok(self.series(run)?.entries.iter().map(|entry| SnapshotId::new(entry.snapshot.to_string())).collect())
    }

    /// Reads every object that a restore of these snapshots of `run` would need, and gives how many there are.
    pub fn verify<'a>(&self, run: &RunId, snapshots: impl IntoIterator<Item = &'a SnapshotId>) -> Result<usize> {
        let (objects, series, mut needed) = (&*self.objects, self.series(run)?, HashSet::new());
        for id in snapshots {
            series.left_out_at(objects, id)?;
            let commit = Oid::parse(id.as_str()).ok_or_else(|| Error::no_such_snapshot(id))?;
            encoding::reach(objects, commit, &mut needed)?;
        }
        needed.iter().try_for_each(|id| objects.stream(*id, |_| ()))?;
        Ok(needed.len())
    }

    fn series(&self, run: &RunId) -> Result<Series> {
        Series::open(series::file_for(self.objects.dir(), run))
    }
}
