//! The record of a run's own checkout: where it came from, and what it held at its start.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};
use lh_core::workspace::WorkPath;
use lh_core::{RunId, Timestamp};
use serde::{Deserialize, Serialize};

use super::merging::Merging;
use super::{Git, unmerged};
use crate::error::{Error, IoContext, Result};
use crate::repo::Repo;
use crate::run::names;
use crate::runs::Location;
use crate::{Root, Run, Runs, disk};

/// A file in the folder of a checkout that is being made. Its maker keeps it locked.
const MAKING: &str = "making";
/// A checkout is made before its run, which begins within this time or never.
const HEAD_START: Duration = Duration::from_hours(1);

/// A copy of a workspace's root for one run. `lh-sandbox` makes its files.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Checkout {
    pub(super) source: Root,
    pub(super) root: Root,
    /// The files as they were when the run began.
    pub(super) start: Vec<(WorkPath, String)>,
    /// The commits that its refs named then.
    pub(super) commits: BTreeSet<String>,
    /// The way from its folder to its root. It is empty in format 1.
    #[serde(default)]
    inner: Utf8PathBuf,
    /// When it was ready. In format 1 it has no such time, and began with no ignored file.
    #[serde(default)]
    pub(super) made: Option<Timestamp>,
    /// The merges into the user's root that have not been undone, oldest first.
    #[serde(default)]
    pub(super) merges: Vec<Merging>,
    /// Whether the last that happened to them was an undo.
    #[serde(default)]
    pub(super) is_undone: bool,
    #[serde(skip)]
    folder: Utf8PathBuf,
}

/// The folder of a checkout that is being made. Unless it is finished it is removed, after a crash too.
#[derive(Debug)]
pub struct CheckoutDraft {
    source: Root,
    folder: Utf8PathBuf,
    _lock: File,
}

impl Checkout {
    /// Where the checkout of a run belongs: in the state folder, outside the runs root.
    pub fn dir_for(runs: &Runs, id: &RunId) -> Utf8PathBuf {
        runs.location.checkout_dir(id)
    }

    /// The checkout of `run`, if it has or had one.
    pub fn of(run: &Run) -> Result<Option<Self>> {
        let follow = |it: Self| Self { source: it.source.following(it.source.workspace(), run.workspace()), ..it };
        Ok(Self::open(&run.location().checkout_dir(run.id()))?.map(follow))
    }

    /// Claims the new folder `dir` for a copy of `source`. It must be outside the runs root, which agents cannot read.
    pub fn begin(source: &Root, dir: &Utf8Path) -> Result<CheckoutDraft> {
        let folder = disk::resolve(dir);
        let refuse =
            |why: &str, hint: &str| Err(Error::refused(format!("cannot make a checkout at {folder}: {why}"), hint));
        if let Some(limitation) = source.limitation() {
            return refuse(limitation, "start in a project's folder, or leave out --worktree");
        }
        if folder.starts_with(source.dir()) {
            return refuse("it would be inside the workspace", "keep the state folder elsewhere");
        }
        let parent = folder.parent().unwrap_or(&folder);
        remove_drafts(parent.as_ref())?;
        if folder.symlink_metadata().is_ok() || record_of(&folder).exists() {
            return refuse("it exists", "resume its run, or choose another run id");
        }
        disk::make_dirs(parent)?;
        // It gets its name once it is locked.
        let draft = disk::temp_dir(parent)?;
        let lock = disk::open_or_create(draft.path().join(MAKING))?;
        lock.lock().at("lock", draft.path())?;
        fs::rename(draft.path(), &folder).at("create", &folder)?;
        Ok(CheckoutDraft { source: source.clone(), folder, _lock: lock })
    }

    /// The checkout that was finished in `dir`, if there is one.
    pub fn open(dir: &Utf8Path) -> Result<Option<Self>> {
        let file = record_of(dir);
        let Some(record) = fs::read(&file).if_present("read", &file)? else { return Ok(None) };
        let mut checkout: Self = serde_json::from_slice(&record).map_err(|error| Error::damaged(&file, error))?;
        // Only the folder beside the record is ours to remove, whatever the record says.
        checkout.folder = disk::resolve(dir.parent().unwrap_or(dir)).join(dir.file_name().unwrap_or_default());
        let inner = checkout.inner.components().filter(|part| matches!(part, Utf8Component::Normal(_)));
        checkout.root = checkout.source.moved_to(&checkout.folder.components().chain(inner).collect::<Utf8PathBuf>());
        Ok(Some(checkout))
    }

    /// The folder that holds all of it.
    pub fn folder(&self) -> &Utf8Path {
        &self.folder
    }

    /// The copy, with the folder in which agents work.
    pub fn root(&self) -> &Root {
        &self.root
    }

    /// The user's own root.
    pub fn source(&self) -> &Root {
        &self.source
    }

    /// The work files that it began with.
    pub fn files(&self) -> impl Iterator<Item = &WorkPath> {
        self.start.iter().map(|(path, _)| path)
    }

    /// Whether its files were removed after a merge.
    pub fn is_removed(&self) -> bool {
        (self.is_undone || !self.merges.is_empty()) && !self.root.dir().exists()
    }

    pub(super) fn save(&self) -> Result<()> {
        let record = serde_json::to_vec(self).map_err(Into::into).at("write", &self.folder)?;
        disk::write_durable(record_of(&self.folder), &record)
    }

    /// Removes its files, whatever they hold, and keeps its record.
    pub(super) fn remove_files(&self) -> Result<()> {
        // Half of a copy would look like work that removed the rest.
        if self.root.dir() != self.folder {
            fs::rename(self.root.dir(), self.folder.join("removed")).if_present("remove", self.root.dir())?;
        }
        disk::remove_tree(self.folder.as_ref())
    }

    /// Removes the checkout, whatever it holds.
    pub fn discard(self) -> Result<()> {
        self.remove_files()?;
        disk::remove_file(record_of(&self.folder))
    }
}

impl CheckoutDraft {
    /// Where its files are to go, at any depth.
    pub fn folder(&self) -> &Utf8Path {
        &self.folder
    }

    /// Takes the copy at `files` as it now is for the start, and cuts its repository's ties to others.
    pub fn finish(self, git: &Git, files: &Utf8Path) -> Result<Checkout> {
        let outside = |_| Error::refused(format!("{files} is not in {}", self.folder), "make the copy there");
        let (inner, root) = (files.strip_prefix(&self.folder).map_err(outside)?.into(), self.source.moved_to(files));
        disk::make_dirs(root.workspace())?;
        if Repo::at(files.as_ref()).is_some() {
            // A push from here must reach none of the user's repositories, and no command their other worktrees.
            // The remotes' branches stay, since checks compare with `origin/main`.
            disk::remove_tree(files.join(".git/worktrees").as_ref())?;
            let urls = ["config", "--local", "--name-only", "--get-regexp", r"^remote\..*\.url$"];
            let urls = git.call(files, &urls).query_text()?.unwrap_or_default();
            for remote in BTreeSet::from_iter(urls.lines().filter_map(|key| key.strip_suffix(".url"))) {
                git.call(files, &["config", "--local", "--remove-section", remote]).bytes()?;
            }
        }
        let checkout = Checkout {
            start: unmerged::digests(&unmerged::scan(&root)?)?.into_iter().collect(),
            commits: unmerged::commits(git, files)?,
            source: self.source.clone(),
            root,
            inner,
            made: Some(SystemTime::now().into()),
            merges: Vec::new(),
            is_undone: false,
            folder: self.folder.clone(),
        };
        checkout.save().map(|()| checkout)
    }
}

impl Drop for CheckoutDraft {
    fn drop(&mut self) {
        if !record_of(&self.folder).exists() {
            drop(remove_draft(self.folder.as_ref()));
        }
    }
}

fn record_of(dir: &Utf8Path) -> Utf8PathBuf {
    format!("{dir}.json").into()
}

/// Removes those whose maker has died. No agent has worked in them.
fn remove_drafts(parent: &Path) -> Result<()> {
    let is_abandoned = |folder: &&PathBuf| {
        let lock = File::open(folder.join(MAKING)).ok().filter(|file| file.try_lock().is_ok());
        let is_named = !disk::name_of(folder).starts_with(disk::TEMP_PREFIX);
        lock.is_some() && is_named && Utf8Path::from_path(folder).is_some_and(|folder| !record_of(folder).exists())
    };
    disk::list(parent)?.iter().filter(is_abandoned).try_for_each(|folder| remove_draft(folder))
}

/// The lock goes last, so that a removal which is cut short is taken up again.
fn remove_draft(folder: &Path) -> Result<()> {
    let folders = disk::list(folder)?.into_iter().filter(|path| path.is_dir() && !path.is_symlink());
    folders.chain([folder.to_owned()]).try_for_each(|path| disk::remove_tree(&path))
}

/// Removes the checkouts that have no run and no work of their own.
pub(crate) fn remove_orphans(location: &Location, git: &dyn Fn(&Root) -> Git) -> Result<()> {
    let parent = location.checkouts_dir();
    remove_drafts(parent.as_ref())?;
    for record in disk::list(&parent)? {
        let Some(name) = disk::name_of(&record).strip_suffix(".json") else { continue };
        let has_run = location.dir.join(name).join(names::HEADER).try_exists().unwrap_or(true);
        let age = record.metadata().and_then(|meta| meta.modified()).ok().and_then(|time| time.elapsed().ok());
        if !has_run
            && age.is_some_and(|age| age > HEAD_START)
            && let Ok(Some(checkout)) = Checkout::open(&parent.join(name))
            && checkout.unmerged(&git(checkout.source())).is_ok_and(|work| work.is_empty())
        {
            checkout.discard()?;
        }
    }
    Ok(())
}
