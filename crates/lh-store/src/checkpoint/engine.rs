//! Taking snapshots, one at a time, and telling what is in them.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::Arc;

use lh_core::workspace::{Class, Restored, SideEffect, Snapshot, WorkPath};
use lh_core::{Secrets, SnapshotId, Timestamp};

use super::content::Sink;
use super::copies::{self, Copies};
use super::discard::Discard;
use super::inventory::{Inventory, Repositories};
use super::policy::Policy;
use super::private::{self, Walked};
use super::scan::{Held, Scan, Scanned};
use super::series::{self, LogEntry, Series};
use super::side_effects::{Comparison, Own, Side};
use super::tree::{Entry, Folder, Node};
use super::vault::Vault;
use super::{History, cache, compare, encoding, fingerprint, gaps, keys, paths};
use crate::error::Result;
use crate::fleet::fence::Fence;
use crate::git::Repository;
use crate::objects::{Batch, Objects, Oid};
use crate::repo::Repo;
use crate::{os, parallel};

/// Stamps are saved once they spare a new process this many reads.
const EFFORT_WORTH_SAVING: u64 = 500;

/// Its methods must be called inside a thread pool.
pub(super) struct Engine {
    pub(super) objects: Arc<Objects>,
    pub(super) policy: Policy,
    pub(super) vault: Vault,
    pub(super) series: Series,
    cache_file: PathBuf,
    /// The last scan, with its stamps.
    cache: Option<Arc<Folder>>,
    unsaved_effort: u64,
    /// That of the run's first whole snapshot, and of its last.
    pub(super) first: Option<Inventory>,
    inventory: Option<Inventory>,
    /// Whether the vault may have versions that nothing needs.
    has_spare: bool,
    /// Counts fingerprints where there is too much to walk.
    blind_fingerprint: u64,
    /// The snapshot that [`Self::begin`] took, until the run asks for it.
    pub(super) ahead: Option<Snapshot>,
    pub(super) fence: Option<Fence>,
}

/// A snapshot that was just taken. Where only protected files are held, it has no inventory.
pub(super) struct Taken {
    pub(super) snapshot: Snapshot,
    pub(super) scanned: Scanned,
    pub(super) inventory: Option<Inventory>,
}

impl Engine {
    pub(super) fn new(
        objects: Arc<Objects>,
        policy: Policy,
        vault: Vault,
        series: Series,
        cache_file: PathBuf,
    ) -> Self {
        let blind_fingerprint = Timestamp::from(std::time::SystemTime::now()).unix_millis();
        Self {
            objects,
            policy,
            vault,
            series,
            cache_file,
            cache: None,
            unsaved_effort: 0,
            first: None,
            inventory: None,
            has_spare: true,
            blind_fingerprint,
            ahead: None,
            fence: None,
        }
    }

    pub(super) fn snapshot(&mut self) -> Result<Snapshot> {
        Ok(self.take(None, true)?.snapshot)
    }

    pub(super) fn ignored_fingerprint(&mut self) -> Result<u64> {
        if self.policy.protected_only {
            // Anything may have changed, so no two answers are the same.
            self.blind_fingerprint += 1;
            return Ok(self.blind_fingerprint);
        }
        if self.inventory.is_none() {
            self.snapshot()?;
        }
        let outputs = self.inventory.as_ref().map(|it| it.generated(&self.objects, Class::Output)).transpose()?;
        fingerprint::of(&self.policy, &outputs.unwrap_or_default())
    }

    pub(super) fn side_effects(
        &mut self,
        from: &SnapshotId,
        to: &SnapshotId,
        executor_started: Option<Timestamp>,
    ) -> Result<Vec<SideEffect>> {
        let (Some(then), Some(now)) = (self.inventory_of(from)?, self.inventory_of(to)?) else { return Ok(Vec::new()) };
        let [before, after] = [from, to].map(|id| encoding::read_snapshot(&self.objects, id).map(Folder::stored));
        let (before, after) = (before?, after?);
        let sides = (Side { work: &before, inventory: &then }, Side { work: &after, inventory: &now });
        let comparison = self.comparison(sides.0, sides.1);
        let mut effects = comparison.side_effects(executor_started)?;
        if let Some(first) = executor_started.and_then(|_| self.first_work()) {
            effects.extend(comparison.uncommitted_removals(&first)?);
        }
        Ok(effects)
    }

    pub(super) fn comparison<'a>(&'a self, then: Side<'a>, now: Side<'a>) -> Comparison<'a> {
        Comparison { objects: &self.objects, policy: &self.policy, vault: &self.vault, then, now }
    }

    /// Frees the private files of all snapshots but these, the first, the last, and those that a restore saved.
    pub(super) fn keep_only(&mut self, needed: &[SnapshotId]) -> Result<()> {
        let Some(last) = self.inventory.clone().filter(|_| self.has_spare) else { return Ok(()) };
        let first = self.series.entries.iter().find_map(|entry| entry.whole);
        let saved = self.series.entries.iter().filter(|entry| entry.is_saved).filter_map(|entry| entry.whole);
        let ids: HashSet<_> = saved.chain(first).map(snapshot_id).chain(needed.iter().cloned()).collect();
        let version = |entry: &Entry| if let Node::Kept(version) = entry.node { Some(version) } else { None };
        let mut versions = HashSet::new();
        last.private.each_leaf(&self.objects, &[], &mut |_, entry| versions.extend(version(entry)))?;
        let present = versions.len();
        for id in &ids {
            let Some(inventory) = self.inventory_of(id)? else { continue };
            let differences = compare::differences(&self.objects, Some(&inventory.private), &last.private)?;
            versions.extend(differences.iter().filter_map(|difference| version(difference.old?)));
        }
        self.fence.iter().try_for_each(Fence::check)?;
        self.vault.retain(&versions)?;
        self.has_spare = versions.len() > present;
        Ok(())
    }

    pub(super) fn begin(&mut self) -> Result<Vec<String>> {
        let Taken { snapshot, inventory, .. } = self.take(None, true)?;
        self.ahead = Some(snapshot);
        inventory.map_or(Ok(Vec::new()), |inventory| gaps::of(&self.objects, &self.vault, &inventory))
    }

    pub(super) fn unstored_protected(&mut self) -> Result<Vec<WorkPath>> {
        let mut found = Vec::new();
        if !self.policy.guarded.is_empty() {
            self.take(None, true)?.scanned.root.walk(&[], &mut |path, entry| {
                let is_unstored = matches!(entry.node, Node::TooLarge(_) | Node::Unreadable(_));
                if is_unstored && self.policy.guarded.covers(path) {
                    found.push(path.to_vec().into());
                }
                Ok(())
            })?;
        }
        Ok(found)
    }

    pub(super) fn classes(&mut self) -> Result<Vec<(WorkPath, Class)>> {
        let Taken { scanned, inventory, .. } = self.take(None, true)?;
        Ok(inventory.map(|inventory| inventory.classes(&scanned.root)).unwrap_or_default())
    }

    pub(super) fn modified_after(&mut self, moment: Timestamp) -> Result<Vec<WorkPath>> {
        let mut found = Vec::new();
        self.take(None, true)?.scanned.root.walk(&[], &mut |path, entry| {
            if entry.folder().is_none()
                && let Ok(meta) = self.policy.root.join(os::path(path)).symlink_metadata()
                && os::status(&meta).changed.as_millis() > moment.unix_millis().into()
            {
                found.push(WorkPath::from(path.to_vec()));
            }
            Ok(())
        })?;
        found.sort_unstable();
        Ok(found)
    }

    /// That of a whole snapshot. The last one's is in memory already.
    pub(super) fn inventory_of(&self, id: &SnapshotId) -> Result<Option<Inventory>> {
        let mut inventory = Inventory::read(&self.objects, id)?;
        for (read, last) in inventory.iter_mut().zip(&self.inventory).filter(|(a, b)| a.private == b.private) {
            read.private = last.private.clone();
        }
        Ok(inventory)
    }

    /// Takes a snapshot that holds the paths of `also`, and those of the last one if asked.
    pub(super) fn take(&mut self, also: Option<&Folder>, holds_last: bool) -> Result<Taken> {
        self.ahead = None;
        if self.cache.is_none() {
            self.cache = cache::load(&self.objects, &self.cache_file);
        }
        let last = self.last()?;
        self.read_inventories();
        let objects = &*self.objects;
        let batch = Batch::new(objects);
        let mut scan = Scan::new(&self.policy, Sink::Store(&batch));
        let trees = last.as_deref().filter(|_| holds_last).into_iter().chain(also).collect();
        scan.held = Some(Held { objects, trees, dropped: &self.series.dropped });
        scan.pinned = self.series.pinned.as_ref();
        scan.cache = self.cache.as_ref();
        scan.private = self.first.as_ref().map(|first| &*first.private);
        let copies = self.copies()?;
        scan.copies = copies.as_ref();
        let mut scanned = scan.run()?;
        copies.map(Copies::save).transpose()?;
        let inventory = (!self.policy.protected_only).then(|| self.take_inventory(&batch, &mut scanned)).transpose()?;

        let put = |kind, bytes: &[u8]| batch.add(kind, bytes);
        let id = encoding::write_snapshot(scanned.root.id, None, &put)?;
        let whole = inventory.as_ref().map(|inventory| inventory.write(scanned.root.id, &put)).transpose()?;
        let left_out = series::store_left_out(&batch, &scanned.left_out)?;
        batch.commit()?;
        let mut dropped = Vec::new();
        if let Some(last) = &last {
            let differences = compare::differences(objects, Some(last), &scanned.root)?.into_iter();
            let gone = differences.filter(|d| d.new.is_none() && !scanned.left_out.covers(&d.path));
            dropped.extend(gone.filter(|d| !self.series.dropped.contains(&d.path)).map(|d| d.path.into()));
        }
        self.fence.iter().try_for_each(Fence::check)?;
        let entry = LogEntry { snapshot: id, whole, left_out, is_saved: false };
        self.series.record(entry, dropped, std::mem::take(&mut scanned.outer_rules))?;

        self.cache = Some(scanned.root.clone());
        self.has_spare |= self.inventory.iter().zip(&inventory).any(|(old, new)| old.private != new.private);
        self.inventory.clone_from(&inventory);
        self.unsaved_effort += scanned.effort;
        if self.unsaved_effort >= EFFORT_WORTH_SAVING {
            self.unsaved_effort = 0;
            if let Err(error) = cache::save(objects, &self.cache_file, id, &scanned.root) {
                tracing::warn!(%error, "file stamps were not saved");
            }
        }
        let mut snapshot = Snapshot::new(snapshot_id(id), None);
        snapshot.whole = whole.map(snapshot_id);
        if let Some(repo) = Repo::at(&self.policy.root) {
            self.policy.reader.note_head(&repo, &mut snapshot);
        }
        Ok(Taken { snapshot, scanned, inventory })
    }

    pub(super) fn read_inventories(&mut self) {
        let wholes = || self.series.entries.iter().filter_map(|entry| entry.whole.map(snapshot_id));
        for (known, id) in [(&mut self.first, wholes().next()), (&mut self.inventory, wholes().next_back())] {
            if let (None, Some(id)) = (&known, id) {
                // Damage to one must not bar the way back to another.
                let is_readable = |it: &Inventory| it.private.each_leaf(&self.objects, &[], &mut |_, _| ()).is_ok();
                *known = Inventory::read(&self.objects, &id).ok().flatten().filter(is_readable);
            }
        }
    }

    pub(super) fn copies(&self) -> Result<Option<Copies<'_>>> {
        let (Some(first), Some(work)) = (&self.first, self.first_work()) else { return Ok(None) };
        let last = self.inventory.as_ref().unwrap_or(first);
        Copies::new(&self.objects, &self.vault, work, &first.private, &last.private).map(Some)
    }

    fn first_work(&self) -> Option<Arc<Folder>> {
        let id = snapshot_id(self.series.entries.first()?.snapshot);
        encoding::read_snapshot(&self.objects, &id).ok().map(Folder::stored)
    }

    /// Takes away the output that was written within `times`, going by the classes of the last snapshot.
    pub(super) fn discard_output(
        &mut self,
        times: &[RangeInclusive<Timestamp>],
        mut restored: Restored,
    ) -> Result<Restored> {
        let (Some(inventory), Some(work)) = (&self.inventory, &self.cache) else { return Ok(restored) };
        self.fence.iter().try_for_each(Fence::check)?;
        let aside = self.vault.dir().join(format!("output-{:.12}", restored.saved));
        let discard = Discard { objects: &self.objects, policy: &self.policy, work, times, aside: &aside };
        restored.has_discarded = discard.among(&inventory.generated(&self.objects, Class::Output)?)?;
        restored.output_kept_in = aside.exists().then(|| aside.display().to_string());
        Ok(restored)
    }

    /// The files with a new key in the commits that the run made, each as `COMMIT:PATH`, and its copies of private
    /// files that have one.
    pub(super) fn keys_outside_work(&self, secrets: &Secrets) -> Result<Vec<WorkPath>> {
        let (Some(first), Some(now), Some(work)) = (&self.first, &self.inventory, self.first_work()) else {
            return Ok(Vec::new());
        };
        let (own, mut found) = (Own::read(&self.vault), BTreeMap::<WorkPath, BTreeSet<_>>::new());
        let mut search = |name: &[u8], text: &[u8]| {
            for range in keys::keys_in(text, secrets) {
                found.entry(name.to_vec().into()).or_default().insert(text[range].to_vec());
            }
        };
        for path in copies::listed(&self.vault).iter().filter(|path| !path.looks_secret()).map(WorkPath::as_bytes) {
            if let Some(entry @ Entry { node: Node::Kept(version), .. }) = now.private.lookup(&self.objects, path)?
                && own.has_file(path, entry)
            {
                search(path, &self.vault.read(version).unwrap_or_default());
            }
        }
        for (git_dir, refs) in now.repositories.iter() {
            let then = first.repositories.get(git_dir);
            // The commits of a repository that was cloned into the folder are not the run's.
            let Some(refs) = refs.as_ref().filter(|_| then.is_some() || git_dir.as_bytes() == private::GIT) else {
                continue;
            };
            let dir = self.policy.root.join(os::path(paths::split(git_dir.as_bytes()).0));
            let then = then.cloned().flatten().unwrap_or_default();
            let repository = Repository::new(&self.policy.reader.git, dir);
            repository.each_added_text(&then, refs, own.commits(), self.objects.dir(), &mut search);
        }
        History { objects: self.objects.clone() }.with_new_keys(found, &work, secrets)
    }

    fn take_inventory(&self, batch: &Batch<'_>, scanned: &mut Scanned) -> Result<Inventory> {
        let (objects, last) = (&*self.objects, self.inventory.as_ref());
        let Walked { root, repositories, half_restored } =
            private::walk(&self.policy, (objects, batch), &self.vault, scanned, last.map(|last| &last.private))?;
        scanned.half_restored.extend(half_restored);
        let read = |git_dir: &Vec<u8>| {
            let (name, folder) =
                (WorkPath::from(git_dir.clone()), root.lookup(objects, git_dir)?.and_then(Entry::folder));
            if let Some(last) = last.filter(|_| folder.is_some())
                && last.private.lookup(objects, git_dir)?.and_then(Entry::folder) == folder
                && let Some(refs) = last.repositories.get(&name)
            {
                return Ok(Some((name, refs.clone())));
            }
            let dir = self.policy.root.join(os::path(paths::split(git_dir).0));
            Ok(Repository::new(&self.policy.reader.git, dir).refs().ok().map(|refs| (name, refs)))
        };
        let repositories: Repositories = parallel::try_map(&repositories, 1, &read)?.into_iter().flatten().collect();
        let (private_dates, work_dates) = (root.dates, scanned.root.dates);
        Ok(Inventory { private: root, private_dates, work_dates, repositories: repositories.into() })
    }

    /// The last snapshot of this run, unless it is damaged: that must not bar the way back to an earlier one.
    pub(super) fn last(&mut self) -> Result<Option<Arc<Folder>>> {
        self.series.catch_up()?;
        let Some(entry) = self.series.entries.last() else { return Ok(None) };
        super::verify::readable(&self.objects, entry.snapshot, self.cache.as_ref())
    }
}

pub(super) fn snapshot_id(id: Oid) -> SnapshotId {
    SnapshotId::new(id.to_string())
}
