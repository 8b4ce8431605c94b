//! Checkpoints of a workspace in a private git object store.

mod apply;
pub(crate) mod bring;
mod cache;
pub(crate) mod compare;
pub(crate) mod content;
mod copies;
mod databases;
mod dates;
mod dependencies;
mod discard;
mod encoding;
mod engine;
mod fingerprint;
mod gaps;
mod generated;
mod gitignore;
mod guarded;
mod hunks;
mod inventory;
pub(crate) mod keys;
mod lanes;
mod likeness;
pub(crate) mod merge;
mod moves;
mod options;
mod originals;
mod outer_rules;
mod packages;
mod parting;
mod patch;
pub(crate) mod paths;
mod plan;
pub(crate) mod policy;
mod private;
pub(crate) mod prune;
mod restore;
mod review;
mod root;
pub(crate) mod scan;
pub(crate) mod series;
mod side_effects;
mod stamp;
pub(crate) mod tree;
mod vault;
mod verify;
mod whole;

use std::io::Write;
use std::ops::RangeInclusive;
use std::sync::{Arc, OnceLock};

use camino::{Utf8Path, Utf8PathBuf};
use lh_core::workspace::{
    Change, Class, Edit, Originals, PathFilter, Restored, Scope, SideEffect, Snapshot, WorkPath, Workspace,
};
use lh_core::{PortError, RunId, Secrets, SnapshotId, Timestamp, async_trait};
use parking_lot::Mutex;

pub use bring::Merged;
pub use generated::class_of as generated_class;
pub(crate) use generated::class_of_ignored;
pub use lanes::LaneCheckpoints;
pub use options::CheckpointOptions;
pub use patch::Patch;
pub use root::Root;
pub(crate) use stamp::Stamp;

use self::engine::Engine;
use self::inventory::Inventory;
use self::policy::Policy;
use self::series::Series;
use self::tree::Folder;
use self::vault::Vault;
use crate::error::Result;
use crate::fleet::fence::Fence;
use crate::objects::Objects;
use crate::parallel::{self, blocking};

/// The snapshots of one run: the [`Workspace`] port on real files. Clones share their state.
#[derive(Clone, derive_more::Debug)]
pub struct Checkpoints(#[debug(skip)] Arc<Shared>);

struct Shared {
    root: std::path::PathBuf,
    temp: Option<Utf8PathBuf>,
    notes: Vec<String>,
    history: History,
    pool: rayon_core::ThreadPool,
    engine: Mutex<Engine>,
    /// It is told where keys lie.
    run: OnceLock<crate::Run>,
}

/// Reads snapshots. It needs no workspace, and works while a run is live.
#[derive(Clone, derive_more::Debug)]
#[debug("History({:?})", objects.dir())]
pub struct History {
    pub(crate) objects: Arc<Objects>,
}

/// What a restore would do.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct RestorePreview {
    /// Files that would be put back.
    pub written: Vec<WorkPath>,
    /// Files that would be removed, after being saved.
    pub removed: Vec<WorkPath>,
    /// Files that differ and would stay: not stored, or ignored when the snapshot was taken.
    pub left: Vec<WorkPath>,
    /// Files that are gone and would not come back, because they were not stored.
    pub lost: Vec<WorkPath>,
}

impl Checkpoints {
    /// Opens the checkpoints that `run` takes of `root`, in a store that is made if it is missing.
    ///
    /// Any number of runs and processes can share one store.
    pub fn open(store: &Utf8Path, run: &RunId, root: &Root, options: &CheckpointOptions) -> Result<Self> {
        let policy = Policy::new(root, &options.clone().private(store))?;
        let history = History::open(store)?;
        let series = Series::open(series::file_for(store.as_ref(), run))?;
        let cache_file = cache::file_for(&history.objects, root.dir());
        let notes = root.limitation().map(str::to_owned).into_iter().chain(policy.notes.clone());
        let notes = notes.collect();
        let vault = Vault::of(store.as_ref(), run);
        let engine = Mutex::new(Engine::new(history.objects.clone(), policy, vault, series, cache_file));
        let pool = parallel::pool()?;
        let (root, temp) = (root.dir().into(), options.temp.clone());
        Ok(Self(Arc::new(Shared { root, temp, notes, history, pool, engine, run: OnceLock::new() })))
    }

    /// Takes and restores nothing once another worker has the run.
    pub(crate) fn behind(self, fence: Option<&Fence>) -> Self {
        self.0.engine.lock().fence = fence.cloned();
        self
    }

    pub(crate) fn noting_keys_in(self, run: &crate::Run) -> Self {
        self.0.run.get_or_init(|| run.clone());
        self
    }

    /// Sentences for the user at the start of a run: a limit on what is held, or a needless exclusion.
    pub fn notes(&self) -> &[String] {
        &self.0.notes
    }

    /// Takes the first snapshot of a run that is about to start, which the next [`Workspace::snapshot`] gives.
    /// It returns sentences for the user that name what a rollback could not bring back.
    pub async fn begin(&self) -> Result<Vec<String>> {
        self.with_engine(Engine::begin).await
    }

    /// Reads the snapshots in this store.
    pub fn history(&self) -> &History {
        &self.0.history
    }

    /// [`Workspace::snapshot`], for a thread that may block.
    pub fn snapshot_blocking(&self) -> Result<Snapshot> {
        let engine = &mut *self.0.engine.lock();
        self.0.pool.install(|| engine.snapshot())
    }

    /// What [`Workspace::restore`] would do. It takes a snapshot, and changes no file.
    pub async fn preview(&self, to: &SnapshotId, scope: &Scope) -> Result<RestorePreview> {
        let (to, scope) = (to.clone(), scope.clone());
        self.with_engine(move |engine| engine.preview(&to, &scope)).await
    }

    /// The protected files that no restore could put back, for a sandbox to make read-only.
    pub async fn unstored_protected(&self) -> Result<Vec<WorkPath>> {
        self.with_engine(Engine::unstored_protected).await
    }

    /// All that is not [`Class::Work`], sorted by path. It takes a snapshot.
    ///
    /// Each path is a file or a whole folder, and none lies in another. The harness's own folders are not listed.
    pub async fn classes(&self) -> Result<Vec<(WorkPath, Class)>> {
        self.with_engine(Engine::classes).await
    }

    async fn with_engine<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Engine) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let shared = self.0.clone();
        blocking(move || {
            let engine = &mut *shared.engine.lock();
            shared.pool.install(|| work(engine))
        })
        .await
    }
}

#[async_trait]
impl Workspace for Checkpoints {
    async fn snapshot(&self) -> Result<Snapshot, PortError> {
        Ok(self.with_engine(|engine| engine.ahead.take().map_or_else(|| engine.snapshot(), Ok)).await?)
    }

    async fn changes(&self, from: &SnapshotId, to: &SnapshotId) -> Result<Vec<Change>, PortError> {
        let (history, from, to) = (self.history().clone(), from.clone(), to.clone());
        Ok(blocking(move || history.changes(&from, &to)).await?)
    }

    async fn new_keys(
        &self,
        from: &SnapshotId,
        to: &SnapshotId,
        secrets: &Secrets,
    ) -> Result<Vec<WorkPath>, PortError> {
        let (shared, from, to, secrets) = (self.0.clone(), from.clone(), to.clone(), secrets.clone());
        Ok(blocking(move || shared.history.new_keys(&from, &to, &secrets, shared.run.get())).await?)
    }

    async fn originals(
        &self,
        from: &SnapshotId,
        to: &SnapshotId,
        secrets: &Secrets,
    ) -> Result<Option<Originals>, PortError> {
        let Some(temp) = self.0.temp.clone() else { return Ok(None) };
        let (history, from, to, secrets) = (self.history().clone(), from.clone(), to.clone(), secrets.clone());
        Ok(blocking(move || history.originals((&from, &to), &secrets, &temp)).await?)
    }

    async fn restore(&self, to: &SnapshotId, scope: &Scope) -> Result<Restored, PortError> {
        let (to, scope) = (to.clone(), scope.clone());
        Ok(self.with_engine(move |engine| engine.restore(&to, &scope)).await?)
    }

    async fn merge(&self, onto: &SnapshotId, edits: &[Edit], restored: Restored) -> Result<Restored, PortError> {
        let (onto, edits) = (onto.clone(), edits.to_vec());
        Ok(self.with_engine(move |engine| engine.merge(&onto, &edits, restored)).await?)
    }

    async fn held(&self, id: &SnapshotId, paths: &[WorkPath]) -> Result<Vec<WorkPath>, PortError> {
        let (history, id, paths) = (self.history().clone(), id.clone(), paths.to_vec());
        Ok(blocking(move || history.held(&id, paths)).await?)
    }

    async fn holds_any(&self, id: &SnapshotId, wanted: PathFilter) -> Result<bool, PortError> {
        let (history, id) = (self.history().clone(), id.clone());
        Ok(blocking(move || history.tree(&id)?.holds_any(&history.objects, b"", &|path| wanted(&path.into()))).await?)
    }

    async fn modified_after(&self, moment: Timestamp) -> Result<Vec<WorkPath>, PortError> {
        Ok(self.with_engine(move |engine| engine.modified_after(moment)).await?)
    }

    async fn side_effects(
        &self,
        from: &SnapshotId,
        to: &SnapshotId,
        executor_started: Option<Timestamp>,
    ) -> Result<Vec<SideEffect>, PortError> {
        let (from, to) = (from.clone(), to.clone());
        Ok(self.with_engine(move |engine| engine.side_effects(&from, &to, executor_started)).await?)
    }

    async fn statuses(&self, paths: &[WorkPath]) -> Result<Vec<Option<u64>>, PortError> {
        let (shared, paths) = (self.0.clone(), paths.to_vec());
        let status = move |path: &WorkPath| match path.as_bytes().strip_suffix(b"/") {
            Some(package) => packages::is_stray(&shared.root, package).then_some(0),
            None => dependencies::status(&shared.root, path.as_bytes()),
        };
        Ok(blocking(move || Ok(paths.iter().map(status).collect())).await?)
    }

    async fn keys_outside_work(&self, secrets: &Secrets) -> Result<Vec<WorkPath>, PortError> {
        let secrets = secrets.clone();
        Ok(self.with_engine(move |engine| engine.keys_outside_work(&secrets)).await?)
    }

    async fn discard_output(
        &self,
        times: &[RangeInclusive<Timestamp>],
        restored: Restored,
    ) -> Result<Restored, PortError> {
        let times = times.to_vec();
        Ok(self.with_engine(move |engine| engine.discard_output(&times, restored)).await?)
    }

    async fn keep_only(&self, needed: &[SnapshotId]) -> Result<(), PortError> {
        let needed = needed.to_vec();
        Ok(self.with_engine(move |engine| engine.keep_only(&needed)).await?)
    }

    async fn ignored_fingerprint(&self) -> Result<u64, PortError> {
        Ok(self.with_engine(Engine::ignored_fingerprint).await?)
    }
}

impl History {
    /// Opens a checkpoint store, making it if it is missing.
    pub fn open(store: &Utf8Path) -> Result<Self> {
        Ok(Self { objects: Arc::new(Objects::open(store.as_ref())?) })
    }

    /// The files and links that differ, sorted by path. Secret-looking files have no hunks.
    pub fn changes(&self, from: &SnapshotId, to: &SnapshotId) -> Result<Vec<Change>> {
        let (from, to) = (self.tree(from)?, self.tree(to)?);
        patch::changes(&self.objects, &compare::differences(&self.objects, Some(&from), &to)?)
    }

    /// Writes a patch in git's format, with paths from the root.
    pub fn write_patch(&self, from: &SnapshotId, to: &SnapshotId, patch: Patch, out: &mut dyn Write) -> Result<()> {
        let (from, to) = (self.tree(from)?, self.tree(to)?);
        let differences = compare::differences(&self.objects, Some(&from), &to)?;
        patch::write(&self.objects, &differences, patch, out)
    }

    pub(crate) fn tree(&self, id: &SnapshotId) -> Result<Arc<Folder>> {
        encoding::read_snapshot(&self.objects, id).map(Folder::stored)
    }

    fn held(&self, id: &SnapshotId, paths: Vec<WorkPath>) -> Result<Vec<WorkPath>> {
        let (root, objects) = (self.tree(id)?, &self.objects);
        let has_files = |folder: &Folder| folder.holds_any(objects, b"", &|_| true);
        let (mut held, inventory) = (Vec::new(), Inventory::read(objects, id)?);
        for path in paths {
            let private = inventory.as_ref().map(|it| it.private.lookup(objects, path.as_bytes())).transpose()?;
            let is_held = match root.lookup(objects, path.as_bytes())? {
                Some(entry) => entry.folder().map_or(Ok(true), has_files)?,
                None => paths::parts(path.as_bytes()).next().is_none() && has_files(&root)?,
            };
            held.extend((is_held || private.flatten().is_some()).then_some(path));
        }
        Ok(held)
    }
}
