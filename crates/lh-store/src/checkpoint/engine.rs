//! Taking and restoring snapshots, one at a time.

use std::path::PathBuf;
use std::sync::Arc;

use lh_core::workspace::{Class, Restored, Scope, Snapshot, WorkPath};
use lh_core::{SnapshotId, Timestamp};

use super::content::Sink;
use super::paths::PathSet;
use super::plan::{Action, Planner};
use super::policy::Policy;
use super::scan::{Held, Scan, Scanned};
use super::series::{self, LogEntry, Series};
use super::tree::{Folder, Node};
use super::{RestorePreview, apply, cache, compare, encoding, fingerprint, generated, paths};
use crate::error::Result;
use crate::fleet::fence::Fence;
use crate::objects::{Batch, Objects};
use crate::os;
use crate::repo::Repo;

/// Stamps are saved once they spare a new process this many reads.
const EFFORT_WORTH_SAVING: u64 = 500;

/// Its methods must be called inside a thread pool.
pub(super) struct Engine {
    pub(super) objects: Arc<Objects>,
    pub(super) policy: Policy,
    series: Series,
    cache_file: PathBuf,
    /// The last scan, with its stamps.
    cache: Option<Arc<Folder>>,
    unsaved_effort: u64,
    /// What the snapshot just taken left out, which spares a fingerprint its own scan.
    left_out: Option<PathSet>,
    /// Counts fingerprints where there is too much to walk.
    blind_fingerprint: u64,
    pub(super) fence: Option<Fence>,
}

impl Engine {
    pub(super) fn new(objects: Arc<Objects>, policy: Policy, series: Series, cache_file: PathBuf) -> Self {
        let blind_fingerprint = Timestamp::from(std::time::SystemTime::now()).unix_millis();
        Self {
            objects,
            policy,
            series,
            cache_file,
            cache: None,
            unsaved_effort: 0,
            left_out: None,
            blind_fingerprint,
            fence: None,
        }
    }

    pub(super) fn snapshot(&mut self) -> Result<Snapshot> {
        let (snapshot, scanned) = self.take(None, true)?;
        self.left_out = Some(scanned.left_out);
        Ok(snapshot)
    }

    pub(super) fn restore(&mut self, to: &SnapshotId, scope: &Scope) -> Result<Restored> {
        let (wanted, spared) = self.target(to)?;
        let objects = self.objects.clone();
        let planner = Planner::new(&objects, scope, &spared);
        let mut opened_up = PathSet::default();
        let (saved, outcome) = loop {
            let (snapshot, saved) = self.take(Some(&wanted), true)?;
            let mut plan = planner.plan(&saved.root, &wanted)?;
            // What an agent made unreadable has to be saved before it can be undone.
            plan.closed.retain(|path| !opened_up.contains(path) && apply::make_readable(&self.policy.root, path));
            if plan.closed.is_empty() {
                plan.clean_up(saved.half_restored);
                break (snapshot, apply::apply(&objects, &self.policy.root, &plan, self.fence.as_ref())?);
            }
            opened_up.extend(plan.closed);
        };
        // After a whole restore, what was ignored then is ignored again.
        let (now, _) = self.take(Some(&wanted), *scope != Scope::ALL)?;
        let mut restored = Restored::new(saved.id, now, outcome.reverted);
        (restored.left, restored.lost) = (outcome.left, outcome.lost);
        Ok(restored)
    }

    pub(super) fn preview(&mut self, to: &SnapshotId, scope: &Scope) -> Result<RestorePreview> {
        let (wanted, spared) = self.target(to)?;
        let (_, saved) = self.take(Some(&wanted), true)?;
        let plan = Planner::new(&self.objects, scope, &spared).plan(&saved.root, &wanted)?;
        let mut preview =
            RestorePreview { left: plan.left.clone(), lost: plan.lost.clone(), ..RestorePreview::default() };
        for step in plan.steps() {
            match step.action {
                Action::Write { .. } => preview.written.push(step.path.clone().into()),
                Action::Remove(_) => preview.removed.push(step.path.clone().into()),
                _ => {}
            }
        }
        for paths in [&mut preview.written, &mut preview.removed, &mut preview.left] {
            paths.sort_unstable();
        }
        Ok(preview)
    }

    pub(super) fn ignored_fingerprint(&mut self) -> Result<u64> {
        if self.policy.protected_only {
            // Anything may have changed, so no two answers are the same.
            self.blind_fingerprint += 1;
            return Ok(self.blind_fingerprint);
        }
        let left_out = match self.left_out.take() {
            Some(left_out) => left_out,
            None => self.take(None, true)?.1.left_out,
        };
        fingerprint::of(&self.policy, &left_out)
    }

    pub(super) fn unstored_protected(&mut self) -> Result<Vec<WorkPath>> {
        let mut found = Vec::new();
        if !self.policy.guarded.is_empty() {
            self.take(None, true)?.1.root.walk(&[], &mut |path, entry| {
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
        let scanned = self.take(None, true)?.1;
        let root = &self.policy.root;
        let mut found = Vec::new();
        for path in scanned.left_out.iter().filter(|path| !path.ends_with(b"/")) {
            let above = std::iter::successors(Some(path), |path| Some(paths::split(path).0));
            let generated = above.take_while(|path| !path.is_empty());
            let class = generated.filter_map(|path| generated::class_of(&root.join(os::path(path)))).last();
            found.push((path.to_vec().into(), class.unwrap_or(Class::Private)));
        }
        scanned.root.walk(&[], &mut |path, entry| {
            found.extend(matches!(entry.node, Node::TooLarge(_)).then(|| (path.to_vec().into(), Class::Private)));
            Ok(())
        })?;
        found.extend(root.join(".git").exists().then(|| (".git".into(), Class::History)));
        found.sort_unstable();
        Ok(found)
    }

    pub(super) fn modified_after(&mut self, moment: Timestamp) -> Result<Vec<WorkPath>> {
        let mut found = Vec::new();
        self.take(None, true)?.1.root.walk(&[], &mut |path, entry| {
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

    fn target(&mut self, id: &SnapshotId) -> Result<(Arc<Folder>, PathSet)> {
        self.series.catch_up()?;
        let spared = self.series.left_out_at(&self.objects, id)?;
        Ok((Folder::stored(encoding::read_snapshot(&self.objects, id)?), spared))
    }

    /// Takes a snapshot that holds the paths of `also`, and those of the last one if asked.
    fn take(&mut self, also: Option<&Folder>, holds_last: bool) -> Result<(Snapshot, Scanned)> {
        self.left_out = None;
        if self.cache.is_none() {
            self.cache = cache::load(&self.objects, &self.cache_file);
        }
        let last = self.last()?;
        let objects = &*self.objects;
        let batch = Batch::new(objects);
        let mut scan = Scan::new(&self.policy, Sink::Store(&batch));
        let trees = last.as_deref().filter(|_| holds_last).into_iter().chain(also).collect();
        scan.held = Some(Held { objects, trees, dropped: &self.series.dropped });
        scan.pinned = self.series.pinned.as_ref();
        scan.cache = self.cache.as_ref();
        let mut scanned = scan.run()?;

        let id = encoding::write_snapshot(scanned.root.id, &|kind, bytes| batch.add(kind, bytes))?;
        let left_out = series::store_left_out(&batch, &scanned.left_out)?;
        batch.commit()?;
        let mut dropped = Vec::new();
        if let Some(last) = &last {
            let differences = compare::differences(objects, Some(last), &scanned.root)?.into_iter();
            let gone = differences.filter(|d| d.new.is_none() && !scanned.left_out.covers(&d.path));
            dropped.extend(gone.filter(|d| !self.series.dropped.contains(&d.path)).map(|d| d.path.into()));
        }
        self.fence.iter().try_for_each(Fence::check)?;
        self.series.record(LogEntry { snapshot: id, left_out }, dropped, std::mem::take(&mut scanned.outer_rules))?;

        self.cache = Some(scanned.root.clone());
        self.unsaved_effort += scanned.effort;
        if self.unsaved_effort >= EFFORT_WORTH_SAVING {
            self.unsaved_effort = 0;
            if let Err(error) = cache::save(objects, &self.cache_file, id, &scanned.root) {
                tracing::warn!(%error, "file stamps were not saved");
            }
        }
        let mut snapshot = Snapshot::new(SnapshotId::new(id.to_string()), None);
        if let Some(repo) = Repo::at(&self.policy.root) {
            self.policy.reader.note_head(&repo, &mut snapshot);
        }
        Ok((snapshot, scanned))
    }

    /// The last snapshot of this run, unless it is damaged: that must not bar the way back to an earlier one.
    fn last(&mut self) -> Result<Option<Arc<Folder>>> {
        self.series.catch_up()?;
        let Some(entry) = self.series.entries.last() else { return Ok(None) };
        super::verify::readable(&self.objects, entry.snapshot, self.cache.as_ref())
    }
}
