//! Where the workbench finds runs: in one runs root, or with each workspace under its root.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use lh_core::{RunId, Secrets};
use lh_project::Host;
use lh_project::web::{fault, records};
use lh_store::{Root, Run, Runs};
use lh_web::{Launcher, Records};
use parking_lot::Mutex;

use crate::error::{Error, Result};

pub(super) struct RunFinder {
    pub(super) host: Host,
    /// The real path of the workspace root.
    pub(super) root: Utf8PathBuf,
    /// The one runs root, if the user named one.
    runs_root: Option<Utf8PathBuf>,
    /// The workspaces below the root that are known to have runs of their own.
    below: Mutex<BTreeSet<Utf8PathBuf>>,
    secrets: Arc<Secrets>,
    pub(super) program: PathBuf,
}

impl RunFinder {
    pub(super) fn new(host: &Host, root: &Utf8Path, runs_root: Option<Utf8PathBuf>) -> Result<Self> {
        let program = host.program.clone().ok_or_else(|| Error::failed("cannot find this program's own file"))?;
        Ok(Self {
            root: Root::locate(root, host.home.as_deref())?.workspace().into(),
            runs_root,
            below: Mutex::default(),
            secrets: host.secrets().into(),
            program,
            host: host.clone(),
        })
    }

    /// The finder under `root` on which `runs` are found, for a process that knows more secrets than its environment.
    pub(super) fn holding(host: &Host, root: &Utf8Path, runs: &Runs, secrets: &Secrets) -> Result<Self> {
        let is_usual = Runs::new(root, &host.state_dir, None)?.dir() == runs.dir();
        let finder = Self::new(host, root, (!is_usual).then(|| runs.dir().into()))?;
        Ok(Self { secrets: secrets.clone().into(), ..finder })
    }

    /// The runs root of a workspace, spelt out so that no config file can move a run out of sight.
    pub(super) fn runs_root(&self, workspace: &Utf8Path) -> Utf8PathBuf {
        self.runs_root.clone().unwrap_or_else(|| workspace.join(".lh-harness").join("runs"))
    }

    pub(super) fn runs_of(&self, workspace: &Utf8Path) -> Result<Runs, lh_web::Error> {
        Runs::new(workspace, &self.host.state_dir, self.runs_root.as_deref()).map_err(fault)
    }

    /// One for each root, so that two workbenches never mistake each other's requests.
    pub(super) fn receipts_dir(&self) -> Utf8PathBuf {
        let mut hasher = DefaultHasher::new();
        (&self.root, &self.runs_root).hash(&mut hasher);
        self.host.state_dir.join("workbench").join(format!("{:016x}", hasher.finish()))
    }

    /// Adds workspaces to those that are searched, and gives them all, the root first.
    pub(super) fn learn(&self, found: impl IntoIterator<Item = Utf8PathBuf>) -> Vec<Utf8PathBuf> {
        let mut below = self.below.lock();
        if self.runs_root.is_none() {
            below.extend(found.into_iter().filter(|dir| dir.starts_with(&self.root) && *dir != self.root));
        }
        below.retain(|dir| dir.is_dir());
        [&self.root].into_iter().chain(&*below).cloned().collect()
    }

    fn search(&self) -> Result<Vec<Utf8PathBuf>, lh_web::Error> {
        let found = self.runs_root.is_none().then(|| lh_store::Runs::workspaces(&self.host.state_dir));
        Ok(self.learn(found.transpose().map_err(fault)?.unwrap_or_default()))
    }

    /// Where two workspaces have a run of this name, the first by path wins.
    pub(super) fn find(&self, id: &RunId) -> Result<Run, lh_web::Error> {
        let among = |workspaces: Vec<Utf8PathBuf>| {
            let opened = workspaces.iter().filter_map(|dir| Some(self.runs_of(dir).ok()?.open(Some(id))));
            opened.into_iter().find(|run| !matches!(run, Err(error) if error.kind() == lh_store::ErrorKind::NoSuchRun))
        };
        let found = match among(self.learn([])) {
            None => among(self.search()?),
            found => found,
        };
        found.ok_or_else(|| lh_web::Error::not_found(format!("there is no run {id}")))?.map_err(fault)
    }
}

impl lh_web::Host for RunFinder {
    fn runs(&self) -> Result<Vec<RunId>, lh_web::Error> {
        let mut ids = BTreeSet::new();
        for workspace in self.search()? {
            match self.runs_of(&workspace).and_then(|runs| runs.ids().map_err(fault)) {
                Ok(found) => ids.extend(found),
                Err(error) if workspace == self.root => return Err(error),
                // One project that cannot be read does not hide the others.
                Err(_) => {}
            }
        }
        Ok(ids.into_iter().collect())
    }

    fn open(&self, run: &RunId) -> Result<Box<dyn Records>, lh_web::Error> {
        Ok(records(self.find(run)?, &self.host, self.secrets.clone()))
    }

    fn launcher(&self) -> Option<&dyn Launcher> {
        Some(self)
    }
}
