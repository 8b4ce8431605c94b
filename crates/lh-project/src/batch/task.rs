//! One task of a batch: its settings, and its run in this process.

use std::sync::Arc;

use camino::Utf8Path;
use lh_core::RunId;
use lh_store::{Root, Runs};
use serde_json::Value;

use super::file::Entry;
use super::{Source, Step};
use crate::config::{Base, Config, Options, Origin, Place};
use crate::error::{Error, Result};
use crate::host::Host;
use crate::notice::Notice;
use crate::session::{self, Audience, Opening, preflight};
use crate::site::Enclosure;
use crate::supervisor::Supervisor;

#[derive(Debug, Clone)]
pub(crate) struct Task {
    pub(crate) id: RunId,
    pub(crate) goal: String,
    pub(crate) config: Config,
    /// What a worker clones to make its workspace.
    pub(crate) source: Option<Source>,
    /// Its line in the batch file.
    pub(crate) origin: Origin,
}

impl Task {
    /// An entry's keys beat the flags, which beat its workspace's config file. Its paths start at `dir`.
    pub(crate) fn new(host: &Host, entry: &Entry, dir: &Utf8Path, place: &Place, options: &Options) -> Result<Self> {
        let Entry { id, goal, mut keys, origin } = entry.clone();
        let source = Source::take(&mut keys, host, dir)?;
        let mut config = Config::for_task(place, options, keys, &origin, Base { host, dir })?;
        if let Some(source) = &source {
            let runs_root = config.place.runs_root.as_ref().ok_or_else(needs_workers)?;
            config.place.workspace = Some(source.folder(&host.path(runs_root), &id));
        }
        // In a folder that all tasks share, each would overwrite the others' copies.
        for (key, folder) in [("log_dir", &mut config.setup.log_dir), ("harness_dir", &mut config.setup.harness_dir)] {
            if let Some(shared) = folder.as_mut().filter(|_| entry.keys.get(key).is_none_or(Value::is_null)) {
                shared.push(id.as_str());
            }
        }
        let workspace = config.place.workspace(host);
        if source.is_none() && !workspace.is_dir() {
            return Err(Error::refused(format!("the workspace {workspace} is not a folder"))
                .with_hint("check its spelling, or create it; a relative path starts at the batch file's folder"));
        }
        Ok(Self { id, goal, config, source, origin })
    }

    pub(crate) fn root(&self, host: &Host) -> Result<Root> {
        self.config.place.root(host)
    }

    /// Those of the environment, and of its workspace if that is there yet.
    #[cfg(feature = "fleet")]
    pub(crate) fn secrets(&self, host: &Host) -> lh_core::Secrets {
        self.root(host).map_or_else(|_| host.secrets(), |root| crate::secrets::of_project(&host.secrets(), &root))
    }

    pub(super) fn runs(&self, host: &Host) -> Result<Runs> {
        // A workspace that is yet to be cloned has no say in where the runs are.
        let workspace = self.config.place.workspace.clone().filter(|_| self.source.is_none());
        Place { workspace, ..self.config.place.clone() }.runs(host)
    }

    /// Refuses what [`Self::perform`] would refuse, and makes nothing. It gives what the user would be told.
    pub(crate) fn rehearse(&self, host: &Host, step: &Step) -> Result<Vec<Notice>> {
        if self.source.is_some() {
            return Err(needs_workers());
        }
        let (mut config, root) = match step {
            Step::Done => return Ok(Vec::new()),
            Step::Busy(id, pid) => return Err(busy(id, *pid)),
            Step::Start(_) => (self.config.clone(), self.root(host)?),
            Step::Resume(id) => {
                let run = self.runs(host)?.open(Some(id))?;
                (self.config.continuing(run.state()?.settings())?, run.root().clone())
            }
        };
        config.place_protection(&root)?;
        let notices = preflight::check(host, &mut config, &*Enclosure::for_inspection(host, &root)?, &root)?;
        // Only these can be refused by a look at the files, which takes a walk of the whole tree.
        let has_file_settings = config.setup.git_branch.is_some() || !config.setup.excluded.is_empty();
        if has_file_settings && matches!(step, Step::Start(_)) {
            session::check_files(host, &config)?;
        }
        Ok(notices)
    }

    /// Starts or resumes its run, and drives that to its end. It blocks its thread now and then.
    pub(crate) async fn perform(&self, host: &Host, step: &Step, supervisor: Arc<dyn Supervisor>) -> Result<()> {
        let audience = Audience { place: &self.config.place, supervisor, worker: None };
        match step {
            Step::Done => Ok(()),
            Step::Busy(id, pid) => Err(busy(id, *pid)),
            Step::Start(id) => {
                session::start(host, self.config.clone(), Some(id.clone()), &self.goal, &audience).await.map(drop)
            }
            Step::Resume(id) => {
                let runs = self.runs(host)?;
                let live = session::take(host, &runs, &runs.open(Some(id))?, audience.place)?;
                let state = live.run().state()?;
                session::same_branch::check(host, live.run(), &state, None)?;
                let config = self.config.continuing(state.settings())?;
                drop(state);
                session::enter(host, &runs, &live, config, Opening::Resume { command: None }, &audience).await.map(drop)
            }
        }
    }
}

fn needs_workers() -> Error {
    Error::refused("`git` is cloned by workers, so it needs --temporal and --runs-root")
        .with_hint("for a local batch, clone it yourself and give `workspace`")
}

fn busy(id: &RunId, pid: Option<u32>) -> Error {
    let process = pid.map_or("another process".into(), |pid| format!("process {pid}"));
    Error::refused(format!("run {id} is still live in {process}"))
        .with_hint("the batch may be running already; wait for that process, or stop it")
}
