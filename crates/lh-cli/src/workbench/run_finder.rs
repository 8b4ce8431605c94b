//! Where the workbench finds runs: in one runs root, or wherever the workspaces under its root keep them.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use lh_core::{RunId, Secrets};
use lh_project::config::{Options, Place};
use lh_project::web::{fault, records};
use lh_project::{Host, Project};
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
    /// The run at each address. It keeps that for as long as it exists, so that no order reaches a namesake.
    addresses: Mutex<BTreeMap<RunId, (Runs, RunId)>>,
    secrets: Arc<Secrets>,
    pub(super) program: PathBuf,
}

impl RunFinder {
    pub(super) fn new(host: &Host, root: &Utf8Path, runs_root: Option<Utf8PathBuf>) -> Result<Self> {
        let program = host.program.clone().ok_or_else(|| Error::failed("cannot find this program's own file"))?;
        Ok(Self {
            root: Root::locate(root, host.home.as_deref())?.workspace().into(),
            runs_root,
            addresses: Mutex::default(),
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

    /// This machine, as a command for `workspace` sees it. It stands there, so that no other folder's config applies,
    /// unless that of the server's folder is for this very workspace.
    pub(super) fn host_for(&self, workspace: &Utf8Path) -> Host {
        let mut host = self.host.clone();
        let named = Project::new(host.clone(), Place::default(), Options::default()).place().workspace(&host);
        if named.canonicalize().ok() != workspace.canonicalize().ok() {
            host.current_dir = workspace.into();
        }
        host
    }

    /// The project in `workspace`, as a run that is started here finds it.
    pub(super) fn project(&self, workspace: &Utf8Path, options: Options) -> Project {
        let place = Place { workspace: Some(workspace.into()), runs_root: self.runs_root.clone() };
        Project::new(self.host_for(workspace), place, options)
    }

    /// One for each root, so that two workbenches never mistake each other's requests.
    pub(super) fn receipts_dir(&self) -> Utf8PathBuf {
        self.host.state_dir.join("workbench").join(format!("{:016x}", hash((&self.root, &self.runs_root))))
    }

    /// The runs roots to search, the root's own first.
    fn roots(&self) -> Result<Vec<Runs>, lh_web::Error> {
        let state_dir = &self.host.state_dir;
        let mut roots = vec![Runs::new(&self.root, state_dir, self.runs_root.as_deref()).map_err(fault)?];
        if self.runs_root.is_none() {
            roots.extend(self.project(&self.root, Options::default()).runs());
            let mut known = Runs::known(state_dir).map_err(fault)?;
            known.retain(|runs| runs.workspace().starts_with(&self.root));
            known.sort_by(|a, b| a.workspace().cmp(b.workspace()));
            roots.append(&mut known);
        }
        let mut seen = BTreeSet::new();
        roots.retain(|runs| seen.insert(runs.dir().to_owned()));
        Ok(roots)
    }

    /// The address of every run: its name, or if that is taken, its name and a few digits.
    fn search(&self) -> Result<Vec<RunId>, lh_web::Error> {
        let (mut addresses, mut listed) = (self.addresses.lock(), Vec::new());
        addresses.retain(|_, (runs, id)| runs.dir().join(id.as_str()).exists());
        for (index, runs) in self.roots()?.into_iter().enumerate() {
            // One project that cannot be read does not hide the others.
            let ids = runs.ids().or_else(|error| if index == 0 { Err(fault(error)) } else { Ok(Vec::new()) })?;
            // A runs root may serve folders outside the root too.
            let is_under_root =
                |id: &RunId| runs.open(Some(id)).map_or(true, |run| run.workspace().starts_with(&self.root));
            for id in ids.into_iter().filter(|id| index == 0 || is_under_root(id)) {
                let (long, run) = (long_address(&runs, &id), (runs.clone(), id.clone()));
                let is_first = addresses.get(&id).is_none_or(|(first, _)| first.dir() == runs.dir());
                if is_first {
                    addresses.insert(id.clone(), run.clone());
                }
                addresses.insert(long.clone(), run);
                listed.push(if is_first { id } else { long });
            }
        }
        Ok(listed)
    }

    /// The address of a run that has just begun.
    pub(super) fn address_of(&self, runs: &Runs, id: RunId) -> Result<RunId, lh_web::Error> {
        let long = long_address(runs, &id);
        Ok(if self.search()?.contains(&long) { long } else { id })
    }

    /// The run at this address, and the runs among which it is kept.
    pub(super) fn find(&self, address: &RunId) -> Result<(Run, Runs), lh_web::Error> {
        let known = || {
            let (runs, id) = self.addresses.lock().get(address)?.clone();
            match runs.open(Some(&id)) {
                Err(error) if error.kind() == lh_store::ErrorKind::NoSuchRun => None,
                opened => Some(opened.map(|run| (run, runs))),
            }
        };
        let found = match known() {
            None => self.search().map(|_| known())?,
            found => found,
        };
        found.ok_or_else(|| lh_web::Error::not_found(format!("there is no run {address}")))?.map_err(fault)
    }
}

fn long_address(runs: &Runs, id: &RunId) -> RunId {
    // However its letters are encoded, this much of a name leaves room for the digits.
    format!("{id:.28}.{:08x}", hash((runs.dir(), id)) >> 32).parse().unwrap_or_default()
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl lh_web::Host for RunFinder {
    fn runs(&self) -> Result<Vec<RunId>, lh_web::Error> {
        self.search()
    }

    fn open(&self, run: &RunId) -> Result<Box<dyn Records>, lh_web::Error> {
        Ok(records(self.find(run)?.0, &self.host, self.secrets.clone()))
    }

    fn launcher(&self) -> Option<&dyn Launcher> {
        Some(self)
    }
}
