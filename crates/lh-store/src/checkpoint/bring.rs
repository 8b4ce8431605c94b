//! Merging the change between two snapshots into another folder than the one that they are of.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use lh_core::workspace::WorkPath;
use lh_core::{RunId, SnapshotId};

use super::content::Sink;
use super::engine::snapshot_id;
use super::merge::{MAX_MERGED, file_at, is_same, merge_entries, missing_folders};
use super::paths::{self, PathSet};
use super::plan::{Action, Plan, Step};
use super::policy::Policy;
use super::scan::{Held, Scan};
use super::series::{self, LogEntry, Series};
use super::tree::{Entry, Folder, Node};
use super::vault::Vault;
use super::{CheckpointOptions, History, Root, apply, compare, encoding};
use crate::error::Result;
use crate::objects::{Batch, Kind};
use crate::{os, parallel};

/// What a merge did to the user's files, or would do. Paths are sorted, and start at the root.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Merged {
    /// The files that were made or changed.
    pub written: Vec<WorkPath>,
    /// The files that were removed.
    pub removed: Vec<WorkPath>,
    /// The files that both sides changed in one place, which stay as the user has them. Each has the new file that
    /// holds the other version, unless that was a removal.
    pub conflicts: Vec<(WorkPath, Option<WorkPath>)>,
    /// The files that could not be brought: too large for a snapshot, or with something in their way.
    pub left: Vec<WorkPath>,
}

/// A folder that gets changes. Its snapshots last as long as the run.
pub(crate) struct Recipient {
    history: History,
    vault: Vault,
    series: Series,
    policy: Policy,
    /// Where the changes were made, and where they go.
    folders: [Utf8PathBuf; 2],
}

/// A merge that has changed no file yet.
pub(crate) struct Proposal {
    pub(crate) before: SnapshotId,
    pub(crate) merged: Merged,
    /// What each path is to have, and what it has.
    files: BTreeMap<WorkPath, [Option<Entry>; 2]>,
    theirs: Arc<Folder>,
}

impl Proposal {
    pub(crate) fn paths(&self) -> impl Iterator<Item = &WorkPath> {
        self.files.keys()
    }
}

impl Recipient {
    pub(crate) fn open(
        store: &Utf8Path,
        run: &RunId,
        [copy, root]: [&Root; 2],
        options: &CheckpointOptions,
    ) -> Result<Self> {
        Ok(Self {
            history: History::open(store)?,
            vault: Vault::of(store.as_ref(), run),
            series: Series::open(series::file_for_merges(store.as_ref(), run))?,
            policy: Policy::new(root, options)?,
            folders: [copy, root].map(|it| it.dir().to_owned()),
        })
    }

    /// The same text or link with this folder's path for the copy's, which will soon lead nowhere.
    fn relocated(&self, entry: Option<&Entry>) -> Result<Option<Entry>> {
        let (objects, [copy, own]) = (&*self.history.objects, &self.folders);
        let mut entry = entry.cloned();
        if let Some(Entry { node: Node::File(id) | Node::Link(id), .. }) = &mut entry
            && objects.size_of(*id)? <= MAX_MERGED
            && let Ok(text) = String::from_utf8(objects.read(*id)?)
            && text.contains(copy.as_str())
            && !text.contains('\0')
        {
            let batch = Batch::new(objects);
            *id = batch.add(Kind::Blob, text.replace(copy.as_str(), own.as_str()).as_bytes())?;
            batch.commit()?;
        }
        Ok(entry)
    }

    /// Stores its work files, and those at `paths` even if they are ignored there.
    fn store(&mut self, paths: &PathSet) -> Result<(SnapshotId, Arc<Folder>)> {
        let (objects, batch) = (&*self.history.objects, Batch::new(&self.history.objects));
        let mut scan = Scan::new(&self.policy, Sink::Store(&batch));
        scan.held = Some(Held { objects, trees: Vec::new(), dropped: paths });
        let root = parallel::pool()?.install(|| scan.run())?.root;
        let snapshot = encoding::write_snapshot(root.id, None, &|kind, bytes| batch.add(kind, bytes))?;
        batch.commit()?;
        let entry = LogEntry { snapshot, whole: None, left_out: None, is_saved: false };
        self.series.record(entry, Vec::new(), Default::default())?;
        Ok((snapshot_id(snapshot), root))
    }

    /// Works out how it takes the change from `base` to `theirs`, at the paths that it `takes`.
    pub(crate) fn propose(
        &mut self,
        base: &SnapshotId,
        theirs: &SnapshotId,
        takes: impl Fn(&WorkPath) -> bool,
    ) -> Result<Proposal> {
        let (objects, base, theirs) =
            (self.history.objects.clone(), self.history.tree(base)?, self.history.tree(theirs)?);
        let changed =
            compare::differences(&objects, Some(&base), &theirs)?.into_iter().map(|it| WorkPath::from(it.path));
        let changed = BTreeSet::from_iter(changed.filter(takes));
        let (before, ours) = self.store(&changed.iter().map(|path| path.as_bytes().to_vec()).collect())?;

        let (mut merged, mut files) = (Merged::default(), BTreeMap::new());
        for path in &changed {
            let [old, own, new] = [&base, &ours, &theirs].map(|tree| file_at(&objects, tree, path));
            let (old, own, new) = (self.relocated(old?)?, own?, self.relocated(new?)?);
            let (old, new) = (old.as_ref(), new.as_ref());
            match merge_entries(&objects, &self.vault, old, own, new)? {
                _ if new.is_some_and(|new| new.blob().is_none()) => merged.left.push(path.clone()),
                Some(wanted) if is_same(wanted.as_ref(), own) => {}
                Some(wanted) => {
                    if wanted.is_some() { &mut merged.written } else { &mut merged.removed }.push(path.clone());
                    files.insert(path.clone(), [wanted, own.cloned()]);
                }
                None => {
                    let beside = new.map(|_| self.free_name(path, &changed));
                    files.extend(beside.clone().map(|beside| (beside, [new.cloned(), None])));
                    merged.conflicts.push((path.clone(), beside));
                }
            }
        }
        Ok(Proposal { before, merged, files, theirs })
    }

    /// `PATH.conflict`, with a number if that is taken.
    fn free_name(&self, path: &WorkPath, taken: &BTreeSet<WorkPath>) -> WorkPath {
        let mut name = [path.as_bytes(), b".conflict"].concat();
        for number in 2.. {
            if self.policy.root.join(os::path(&name)).symlink_metadata().is_err()
                && !taken.contains(&name.clone().into())
            {
                break;
            }
            name = [path.as_bytes(), format!(".conflict-{number}").as_bytes()].concat();
        }
        name.into()
    }

    /// Changes the files, but for any that has changed since the proposal. It gives the snapshot afterwards.
    pub(crate) fn carry_out(&mut self, proposal: Proposal) -> Result<(Merged, SnapshotId)> {
        let Proposal { mut merged, files, theirs, .. } = proposal;
        let (objects, root) = (&*self.history.objects, &self.policy.root);
        let (mut plan, mut emptied) = (Plan::default(), BTreeSet::new());
        for (path, [wanted, saved]) in &files {
            let step = |action| Step { path: path.as_bytes().to_vec(), action };
            if let Some(wanted) = wanted {
                plan.additions.extend(missing_folders(objects, root, &theirs, path)?);
                plan.additions.push(step(Action::Write { wanted, saved: saved.as_ref() }));
                continue;
            }
            plan.removals.extend(saved.as_ref().map(|saved| step(Action::Remove(saved))));
            let mut folder = paths::split(path.as_bytes()).0;
            while !folder.is_empty() && theirs.lookup(objects, folder)?.and_then(Entry::folder).is_none() {
                emptied.insert(folder);
                folder = paths::split(folder).0;
            }
        }
        // The deepest go first, and only if they are empty.
        let emptied = emptied.into_iter().rev();
        plan.removals.extend(emptied.map(|folder| Step { path: folder.to_vec(), action: Action::RemoveFolder }));
        let left = apply::apply(objects, &self.vault, root, &plan, None)?.left;

        let is_left = |path: &WorkPath| left.binary_search(path).is_ok();
        let failed = merged.conflicts.extract_if(.., |(_, beside)| beside.as_ref().is_some_and(is_left));
        merged.left.extend(failed.map(|(path, _)| path));
        for paths in [&mut merged.written, &mut merged.removed] {
            merged.left.extend(paths.extract_if(.., |path| is_left(path)));
        }
        merged.left.sort_unstable();
        Ok((merged, self.store(&files.keys().map(|path| path.as_bytes().to_vec()).collect())?.0))
    }
}
