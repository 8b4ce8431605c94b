//! Telling a run's changes from those that the user made meanwhile.

use std::collections::{BTreeMap, BTreeSet};

use lh_core::workspace::Edit;
use lh_core::{RunId, SnapshotId};

use super::merge::{file_at, is_same, merge_entries};
use super::tree::Entry;
use super::vault::Vault;
use super::{History, compare};
use crate::error::Result;

/// The files that a run changed.
#[derive(Debug, Default)]
pub(crate) struct Parted {
    /// Each as it would be with the user's edits alone.
    pub(crate) users: BTreeMap<Vec<u8>, Option<Entry>>,
    /// Those in which the user edited what the run had written.
    pub(crate) mixed: BTreeSet<Vec<u8>>,
    /// The others that differ: they changed only while no executor ran.
    pub(crate) meanwhile: BTreeSet<Vec<u8>>,
}

impl History {
    /// `edits` are the user's, between the two snapshots.
    pub(crate) fn part(&self, run: &RunId, from: &SnapshotId, to: &SnapshotId, edits: &[Edit]) -> Result<Parted> {
        let (objects, start, end) = (&*self.objects, self.tree(from)?, self.tree(to)?);
        let (vault, differences) = (Vault::of(objects.dir(), run), compare::differences(objects, Some(&start), &end)?);
        let users = differences.iter().map(|it| (it.path.clone(), it.old.cloned())).collect();
        let mut parted = Parted { users, ..Parted::default() };
        for edit in edits {
            let (before, after) = (self.tree(&edit.before)?, self.tree(&edit.after)?);
            for path in &edit.paths {
                let Some(file) = parted.users.get_mut(path.as_bytes()) else { continue };
                let (old, new) = (file_at(objects, &before, path)?, file_at(objects, &after, path)?);
                match merge_entries(objects, &vault, old, file.as_ref(), new)? {
                    Some(merged) => *file = merged,
                    None => drop(parted.mixed.insert(path.as_bytes().to_vec())),
                }
            }
        }
        for difference in &differences {
            if parted.users.get(&difference.path).is_some_and(|file| is_same(file.as_ref(), difference.new)) {
                parted.users.remove(&difference.path);
                parted.meanwhile.insert(difference.path.clone());
            }
        }
        Ok(parted)
    }

    /// The files that held `text` in `from`, however they were saved, and that differ in `to`.
    pub(crate) fn changed_copies_of(&self, text: &str, from: &SnapshotId, to: &SnapshotId) -> Result<Vec<Vec<u8>>> {
        let (start, end, mut found) = (self.tree(from)?, self.tree(to)?, Vec::new());
        for difference in compare::differences(&self.objects, Some(&start), &end)? {
            let Some(id) = difference.old.and_then(Entry::blob) else { continue };
            let could_be = self.objects.size_of(id)? <= 4 * text.len() as u64 + 1024;
            if could_be && lh_core::text::decode(&self.objects.read(id)?).is_ok_and(|it| it.trim() == text.trim()) {
                found.push(difference.path);
            }
        }
        Ok(found)
    }
}
