//! Storing the files of lanes, and merging their work into the workspace.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use lh_core::SnapshotId;
use lh_core::ports::{LaneWork, Merge};
use lh_core::workspace::{Scope, WorkPath};
use parking_lot::Mutex;

use super::compare::{self, Pair};
use super::content::Sink;
use super::engine::{Engine, snapshot_id};
use super::merge::{MAX_MERGED, is_same, merge_entries};
use super::paths::{self, PathSet};
use super::plan::Planner;
use super::policy::Policy;
use super::scan::{Held, Scan};
use super::tree::{Entry, Folder, Node};
use super::{CheckpointOptions, Checkpoints, Patch, Root, apply, encoding};
use crate::error::Result;
use crate::fleet::fence::Fence;
use crate::objects::Batch;

/// The snapshots of a run's lanes. They lie in the store of its [`Checkpoints`], and last as long as the run.
#[derive(Debug, Clone)]
pub struct LaneCheckpoints {
    checkpoints: Checkpoints,
    root: Root,
    options: CheckpointOptions,
    /// All lanes lie in it.
    folder: Utf8PathBuf,
    /// The last scan of each, with its stamps.
    scans: Arc<Mutex<BTreeMap<Utf8PathBuf, Arc<Folder>>>>,
}

impl Checkpoints {
    /// For lanes that lie in `folder`, and are copies of the `root` that these checkpoints were opened with.
    pub fn of_lanes(&self, folder: &Utf8Path, root: &Root, options: &CheckpointOptions) -> LaneCheckpoints {
        let (checkpoints, root, options) = (self.clone(), root.clone(), options.clone());
        LaneCheckpoints { checkpoints, root, options, folder: folder.into(), scans: Arc::default() }
    }
}

impl LaneCheckpoints {
    /// Stores the work in the copy at `dir`. What `base`, or else the workspace, holds stays held.
    pub async fn snapshot(&self, dir: &Utf8Path, base: Option<&SnapshotId>) -> Result<SnapshotId> {
        let (this, dir, base) = (self.clone(), dir.to_owned(), base.cloned());
        let take = move |engine: &mut Engine| {
            let policy = Policy::new(&this.root.moved_to(&dir), &this.options)?;
            let cache = this.scans.lock().get(&dir).cloned();
            let (id, scanned) = engine.take_aside(&policy, base.as_ref(), cache.as_ref())?;
            this.scans.lock().insert(dir, scanned);
            Ok(id)
        };
        self.checkpoints.with_engine(take).await
    }

    /// As [`Lanes::fitting`](lh_core::ports::Lanes::fitting).
    pub async fn fitting(&self, onto: &SnapshotId, works: &[LaneWork]) -> Result<usize> {
        let (folder, onto, works) = (self.folder.clone(), onto.clone(), works.to_vec());
        self.checkpoints.with_engine(move |engine| Ok(engine.combine(&onto, &works, &folder)?.fitting)).await
    }

    /// As [`Lanes::merge`](lh_core::ports::Lanes::merge), but it writes no patch.
    pub async fn merge(&self, onto: &SnapshotId, works: &[LaneWork]) -> Result<Merge> {
        let (folder, onto, works) = (self.folder.clone(), onto.clone(), works.to_vec());
        self.checkpoints.with_engine(move |engine| engine.merge_lanes(&onto, &works, &folder)).await
    }

    /// Writes what was done in a lane, for `git apply`.
    pub fn write_patch(&self, work: &LaneWork, out: &mut dyn Write) -> Result<()> {
        self.checkpoints.history().write_patch(&work.base, &work.result, Patch::Whole, out)
    }
}

/// A tree with as many works as fit.
struct Combined {
    tree: Arc<Folder>,
    fitting: usize,
    /// Those of the first work that does not.
    conflicts: Vec<WorkPath>,
}

impl Engine {
    fn stored(&self, id: &SnapshotId) -> Result<Arc<Folder>> {
        encoding::read_snapshot(&self.objects, id).map(Folder::stored)
    }

    /// Scans another folder by the workspace's rules, so that what is private there is private here.
    fn take_aside(
        &mut self,
        policy: &Policy,
        base: Option<&SnapshotId>,
        cache: Option<&Arc<Folder>>,
    ) -> Result<(SnapshotId, Arc<Folder>)> {
        let held = match base {
            Some(base) => Some(self.stored(base)?),
            None => self.last()?,
        };
        self.read_inventories();
        let (objects, copies) = (&*self.objects, self.copies()?);
        let batch = Batch::new(objects);
        let mut scan = Scan::new(policy, Sink::Store(&batch));
        scan.held = Some(Held { objects, trees: held.as_deref().into_iter().collect(), dropped: &self.series.dropped });
        (scan.pinned, scan.cache, scan.copies) = (self.series.pinned.as_ref(), cache, copies.as_ref());
        scan.private = self.first.as_ref().map(|first| &*first.private);
        let root = scan.run()?.root;
        let id = encoding::write_snapshot(root.id, None, &|kind, bytes| batch.add(kind, bytes))?;
        batch.commit()?;
        drop(copies);
        self.fence.iter().try_for_each(Fence::check)?;
        self.series.keep_aside(id)?;
        Ok((snapshot_id(id), root))
    }

    /// The result depends on stored snapshots alone, so it is the same after a crash.
    fn combine(&self, onto: &SnapshotId, works: &[LaneWork], lanes: &Utf8Path) -> Result<Combined> {
        let batch = Batch::new(&self.objects);
        let mut combined = Combined { tree: self.stored(onto)?, fitting: 0, conflicts: Vec::new() };
        for LaneWork { base, result } in works {
            let (base, result) = (self.stored(base)?, self.stored(result)?);
            combined.conflicts = self.bound_to_lane(&base, &result, lanes)?;
            let sides = [Some(&*base), Some(&*combined.tree), Some(&*result)];
            let tree = self.merge_folders(&batch, &[], sides, &mut combined.conflicts)?;
            if !combined.conflicts.is_empty() {
                break;
            }
            (combined.tree, combined.fitting) = (tree, combined.fitting + 1);
        }
        batch.commit()?;
        Ok(combined)
    }

    /// The files that no snapshot holds, and those that name the lane: checks would pass until it is removed.
    fn bound_to_lane(&self, base: &Folder, result: &Folder, lanes: &Utf8Path) -> Result<Vec<WorkPath>> {
        let mentions = |entry: Option<&Entry>| -> Result<usize> {
            match entry.and_then(Entry::blob) {
                Some(id) if self.objects.size_of(id)? <= MAX_MERGED => {
                    Ok(String::from_utf8_lossy(&self.objects.read(id)?).matches(lanes.as_str()).count())
                }
                _ => Ok(0),
            }
        };
        let mut found = Vec::new();
        for change in compare::differences(&self.objects, Some(base), result)? {
            let is_stored = change.old.into_iter().chain(change.new).all(|entry| entry.blob().is_some());
            let count = mentions(change.new)?;
            if !is_stored || (count > 0 && count > mentions(change.old)?) {
                found.push(change.path.into());
            }
        }
        Ok(found)
    }

    /// `ours`, with the changes from `base` to `theirs`.
    fn merge_folders(
        &self,
        batch: &Batch<'_>,
        path: &[u8],
        [base, ours, theirs]: [Option<&Folder>; 3],
        conflicts: &mut Vec<WorkPath>,
    ) -> Result<Arc<Folder>> {
        let own = ours.map(|folder| folder.entries(&self.objects)).transpose()?.unwrap_or_default();
        let mut entries = BTreeMap::from_iter(own.iter().map(|entry| (&*entry.name, entry.clone())));
        for Pair { name, old, new } in compare::pairs(&self.objects, base, theirs)? {
            let (path, own) = (paths::join(path, name), entries.remove(name));
            let sides = [old, own.as_ref(), new];
            let merged = match own.as_ref().or(new) {
                Some(model)
                    if !is_same(old, own.as_ref()) && sides.iter().flatten().all(|it| it.folder().is_some()) =>
                {
                    let folder = self.merge_folders(batch, &path, sides.map(|it| it?.folder()), conflicts)?;
                    let is_wanted = !folder.loaded().is_empty() || old.is_none() || (own.is_some() && new.is_some());
                    Some(is_wanted.then(|| Entry::new(name, model.mode, Node::Folder(folder))))
                }
                _ => merge_entries(&self.objects, &self.vault, old, own.as_ref(), new)?,
            };
            conflicts.extend(merged.is_none().then(|| path.into()));
            entries.extend(merged.flatten().map(|entry| (name, entry)));
        }
        let entries = Vec::from_iter(entries.into_values());
        Ok(Folder::new(encoding::write_folder(&entries, &|kind, bytes| batch.add(kind, bytes))?, entries))
    }

    fn merge_lanes(&mut self, onto: &SnapshotId, works: &[LaneWork], lanes: &Utf8Path) -> Result<Merge> {
        let Combined { tree, fitting, conflicts } = self.combine(onto, works, lanes)?;
        if fitting < works.len() {
            return Ok(Merge::Conflict { paths: conflicts, patch: None });
        }
        let (before, spared) = (self.stored(onto)?, PathSet::default());
        let plan = Planner::new(&self.objects, &Scope::ALL, &spared).plan(&before, &tree)?;
        apply::apply(&self.objects, &self.vault, &self.policy.root, &plan, self.fence.as_ref())?;
        let now = self.take(None, true)?.scanned.root;
        let edited = compare::differences(&self.objects, Some(&tree), &now)?;
        Ok(Merge::Done { edited: edited.into_iter().map(|change| change.path.into()).collect() })
    }
}
