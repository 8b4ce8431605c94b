//! The runs root: starting, finding and listing a workspace's runs.

pub(crate) mod gc;
pub(crate) mod lessons;
mod location;
mod owner;
mod summary;
mod totals;

use std::hash::{BuildHasher, RandomState};
use std::time::SystemTime;

use camino::{Utf8Path, Utf8PathBuf};
use lh_core::{RunId, Timestamp};

pub use gc::{Collected, Kept, Retention};
pub(crate) use location::{Location, Traits};
pub use summary::Summary;
pub use totals::Totals;

use crate::error::{Error, ErrorKind, Result};
use crate::{Git, LiveRun, Root, Run, disk};

/// The runs of one workspace.
#[derive(Debug, Clone)]
pub struct Runs {
    pub(crate) location: Location,
}

impl Runs {
    /// Every runs root that has been used with `state_dir`, once for each of its workspaces, even one that is gone.
    pub fn known(state_dir: &Utf8Path) -> Result<Vec<Self>> {
        Ok(Location::known(state_dir)?.into_iter().map(|location| Self { location }).collect())
    }

    /// Finds the runs of `workspace`, and writes nothing.
    ///
    /// `state_dir` is the harness's folder for this user, such as `~/.local/state/lh-harness`.
    /// Without a `runs_root`, or with the default one spelled out, runs are kept there, and
    /// `.lh-harness/runs` is a link to them. A real folder that was in that place first is used instead.
    pub fn new(workspace: &Utf8Path, state_dir: &Utf8Path, runs_root: Option<&Utf8Path>) -> Result<Self> {
        Ok(Self { location: Location::find(workspace, state_dir, runs_root)? })
    }

    /// Lets reports say what has become of a run's services. `find` gives the living processes of a tree.
    #[must_use]
    pub fn finding_processes(mut self, find: fn(&str) -> Vec<lh_core::machine::Process>) -> Self {
        self.location.find_processes = Some(find);
        self
    }

    /// The runs root, as a real path. It may not exist yet.
    pub fn dir(&self) -> &Utf8Path {
        &self.location.dir
    }

    /// The real path of the workspace whose runs these are.
    pub fn workspace(&self) -> &Utf8Path {
        &self.location.workspace
    }

    /// The `runs_root` with which [`Self::new`] finds these runs again.
    pub fn runs_root(&self) -> Utf8PathBuf {
        self.location.spelt()
    }

    /// The folders that a sandbox should keep from agents. They exist once a run is live.
    pub fn private_dirs(&self) -> Vec<Utf8PathBuf> {
        vec![self.location.dir.clone(), self.location.locks_dir()]
    }

    /// A name such as `20261225-093000-a1b2`, which sorts by time.
    pub fn new_id(&self) -> RunId {
        let now = Timestamp::from(SystemTime::now());
        let digits: String = now.to_string().chars().filter(char::is_ascii_digit).take(14).collect();
        let (date, time) = digits.split_at(8);
        let mut ids = (0..).filter_map(|attempt: u32| {
            let salt = RandomState::new().hash_one(attempt) as u16;
            format!("{date}-{time}-{salt:04x}").parse::<RunId>().ok()
        });
        ids.find(|id| !self.dir().join(id.as_str()).exists()).unwrap_or_default()
    }

    /// Makes a run that works in `root`, and locks both.
    pub fn start(&self, id: &RunId, root: &Root) -> Result<LiveRun> {
        LiveRun::start(&self.location, id, root, None)
    }

    /// Locks a run and its workspace again, and checks its journal's chain.
    pub fn resume(&self, run: &Run) -> Result<LiveRun> {
        LiveRun::resume(run)
    }

    /// Opens a run for reading: the one named, or else the latest that was started in this workspace.
    pub fn open(&self, id: Option<&RunId>) -> Result<Run> {
        let missing = || {
            let name = id.map(|id| format!("{id} ")).unwrap_or_default();
            Error::new(ErrorKind::NoSuchRun, format!("there is no run {name}in {}", self.dir()))
                .with_hint("`lh-harness list` shows the runs; --runs-root names another folder")
        };
        let Some(id) = id else {
            if let Some(run) = self.latest()? {
                return Ok(run);
            }
            let of_python = self.list()?.into_iter().find(|run| run.python);
            return self.open(Some(&of_python.ok_or_else(missing)?.id));
        };
        match Run::open(&self.location, id)? {
            Some(run) => Ok(run),
            None if Summary::of_python_run(&self.location, id).is_some() => Err(Error::refused(
                format!("run {id} was made by the Python tool, and has no journal"),
                format!("its files are in {}; start a new run to go on", self.dir().join(id.as_str())),
            )),
            None => Err(missing()),
        }
    }

    /// Every run in the runs root, the newest first. One that cannot be read says why.
    pub fn list(&self) -> Result<Vec<Summary>> {
        let summaries = self.ids()?.into_iter().filter_map(|id| Summary::of(&self.location, &id));
        let mut summaries: Vec<_> = summaries.collect();
        summaries.sort_by(|a, b| (b.created, &b.id).cmp(&(a.created, &a.id)));
        Ok(summaries)
    }

    /// What earlier runs have learned, as the user left it in `lessons.md`.
    pub fn lessons(&self) -> Result<Vec<String>> {
        lessons::read(self.dir())
    }

    /// Removes the runs that `retention` does not keep, and the checkpoints that only they needed.
    /// `git` gives the program for a user's root, and is called only for runs that have a checkout of their own.
    pub fn gc(&self, retention: &Retention, git: impl Fn(&Root) -> Git) -> Result<Collected> {
        gc::collect(&self.location, self.ids()?, retention, &git)
    }

    fn latest(&self) -> Result<Option<Run>> {
        let mut runs = Vec::new();
        for id in self.ids()? {
            // Guessing past a run that cannot be read could stop or roll back the wrong one.
            let run = Run::open(&self.location, &id)?;
            runs.extend(run.filter(|run| run.workspace() == self.location.workspace));
        }
        runs.sort_by(|a, b| (b.created(), b.id()).cmp(&(a.created(), a.id())));
        let is_live = |run: &Run| run.holder().is_ok_and(|holder| holder.is_some());
        Ok(runs.into_iter().find(|run| !run.is_blank() || is_live(run)))
    }

    /// The names of the folders in the runs root that could be runs. It opens none of them.
    pub fn ids(&self) -> Result<Vec<RunId>> {
        let folders = disk::list(self.dir())?.into_iter().filter(|path| path.is_dir() && !path.is_symlink());
        Ok(folders.filter_map(|path| disk::name_of(&path).parse().ok()).collect())
    }
}
