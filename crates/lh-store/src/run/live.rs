//! A run that this process holds, and the ports that it writes through.

use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use lh_core::ports::{Inbox, Letter, Observer, Store};
use lh_core::{RunId, Secrets};

use super::inbox::FileInbox;
use super::store::FileStore;
use super::{FORMAT, Header, Run, names};
use crate::checkpoint::series;
use crate::error::{Error, IoContext, Result};
use crate::fleet::fence::{self, Fence};
use crate::lock::{Holder, Lock};
use crate::runs::{Location, gc};
use crate::views::Views;
use crate::{CheckpointOptions, Checkpoints, Root, disk};

/// A run and its workspace, locked until this and the ports that it gave out are dropped.
#[derive(derive_more::Debug)]
#[debug("LiveRun({:?})", run.dir())]
pub struct LiveRun {
    run: Run,
    store: FileStore,
    inbox: Arc<FileInbox>,
    views: OnceLock<Arc<Views>>,
    locks: Arc<[Lock]>,
}

impl LiveRun {
    pub(crate) fn start(location: &Location, id: &RunId, root: &Root, fence: Option<&Fence>) -> Result<Self> {
        let workspace_lock = lock_workspace(location, id, root, fence)?;
        location.create(root.dir())?;
        let (created, workspace) = (SystemTime::now().into(), location.workspace.clone());
        let header = Header { format: FORMAT, created, traits: location.traits(), workspace, root: root.clone() };
        let run = Run::new(location, id, header, fence);
        let check_is_free = || {
            let is_ours = run.path(names::HEADER).exists();
            let is_spare = |path: &std::path::PathBuf| {
                [names::LOCK, names::FLEET].contains(&disk::name_of(path))
                    || disk::name_of(path).starts_with(disk::TEMP_PREFIX)
                    || (disk::name_of(path) == names::JOURNAL
                        && path.symlink_metadata().is_ok_and(|meta| meta.is_file() && meta.len() == 0))
            };
            let is_free = if is_ours { run.is_blank() } else { disk::list(run.dir())?.iter().all(is_spare) };
            let is_folder = run.dir().symlink_metadata().map_or(true, |meta| meta.is_dir());
            if is_free && is_folder {
                return Ok(());
            }
            let hint = format!("choose another --run-id, or go on with `lh-harness resume {id}`");
            Err(Error::refused(format!("run {id} already exists in {}", location.dir), hint))
        };
        check_is_free()?;
        disk::make_dirs(run.dir())?;
        let run_lock = run.lock()?;
        check_is_free()?;

        // The user may have deleted an earlier run of this name by hand.
        disk::remove_file(series::file_for(location.checkpoints_dir().as_ref(), id))?;
        let header = serde_json::to_vec_pretty(&run.0.header).map_err(Into::into);
        // Readers know a run by its header, and then expect a journal.
        disk::open_or_create(run.path(names::JOURNAL))?;
        disk::write_durable(run.path(names::HEADER), &header.at("write", run.dir())?)?;
        disk::sync_dir(&location.dir)?;
        Self::hold(run, [run_lock, workspace_lock], Vec::new())
    }

    pub(crate) fn resume(run: &Run) -> Result<Self> {
        let inherited = run.letters()?;
        Self::hold(run.clone(), lock_both(run)?, inherited)
    }

    fn hold(run: Run, locks: [Lock; 2], inherited: Vec<Letter>) -> Result<Self> {
        let locks: Arc<[Lock]> = locks.into();
        match run.fence() {
            Some(fence) => fence.check()?,
            None => fence::evict_all(run.dir())?,
        }
        disk::make_dirs(run.path(names::INBOX))?;
        disk::make_dirs(run.path(names::EPISODES))?;
        let store = FileStore::open(&run, locks.clone())?;
        disk::sync_dir(run.dir())?;
        run.location().mend();
        let inbox = Arc::new(FileInbox::new(run.path(names::INBOX), inherited));
        Ok(Self { run, store, inbox, views: OnceLock::new(), locks })
    }

    /// Its records.
    pub fn run(&self) -> &Run {
        &self.run
    }

    /// The port for its journal, blobs and trajectories.
    pub fn store(&self) -> Arc<dyn Store> {
        Arc::new(self.store.clone())
    }

    /// The port for the commands that [`Run::send`] leaves.
    pub fn inbox(&self) -> Arc<dyn Inbox> {
        self.inbox.clone()
    }

    /// The observer that keeps the report and the other readable views current, adds lessons to
    /// `lessons.md`, and remakes the link to the runs. Put it before observers that read the report.
    ///
    /// `secrets` are masked in the rounds' diffs. Later calls return the same observer.
    pub fn views(&self, secrets: &Secrets) -> Arc<dyn Observer> {
        self.views.get_or_init(|| Arc::new(Views::start(&self.run, secrets, self.locks.clone()))).clone()
    }

    /// Opens its checkpoints. They never hold the runs root or the state folder.
    pub fn checkpoints(&self, options: &CheckpointOptions) -> Result<Checkpoints> {
        checkpoints(&self.run, options)
    }

    /// Removes the run if its journal is empty, as after a failure to set it up.
    pub fn discard_if_blank(self) -> Result<()> {
        let Self { run, store, views, locks, .. } = self;
        drop(views);
        if run.is_blank() {
            gc::remove_records(&run)?;
            drop((store, locks));
            gc::remove_folder(&run);
        }
        Ok(())
    }
}

pub(super) fn checkpoints(run: &Run, options: &CheckpointOptions) -> Result<Checkpoints> {
    let location = run.location();
    let options = location.keep_out_of(options);
    Ok(Checkpoints::open(&location.checkpoints_dir(), run.id(), run.root(), &options)?
        .behind(run.fence())
        .noting_keys_in(run))
}

/// The locks of a run that exists, and of its workspace.
pub(super) fn lock_both(run: &Run) -> Result<[Lock; 2]> {
    require_workspace(run)?;
    Ok([run.lock()?, lock_workspace(run.location(), run.id(), run.root(), run.fence())?])
}

pub(super) fn require_workspace(run: &Run) -> Result<()> {
    if !run.root().workspace().is_dir() {
        if crate::Checkout::of(run).is_ok_and(|checkout| checkout.is_some_and(|it| it.is_removed())) {
            let message = format!("the checkout of run {} was removed when its work was merged", run.id());
            return Err(Error::refused(message, format!("go on from there with `lh-harness run --like {}`", run.id())));
        }
        let message = format!("the workspace of run {}, {}, is gone", run.id(), run.root().workspace());
        return Err(Error::refused(message, "if it was moved, give this command there; or else start a new run"));
    }
    Ok(())
}

pub(super) fn lock_workspace(location: &Location, id: &RunId, root: &Root, fence: Option<&Fence>) -> Result<Lock> {
    Lock::take_workspace(&location.locks_dir(), root.dir(), &Holder::this_process(id, root, fence))
}
