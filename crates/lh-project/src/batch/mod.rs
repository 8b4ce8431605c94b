//! Many tasks from one file.
//!
//! A batch keeps no state of its own. A task's run bears its id, so where the batch stands is read
//! from the runs' journals, and holds after any crash. Only `local` knows who runs what, and when.

mod bill;
mod csv;
mod faults;
mod file;
mod local;
mod needed;
mod source;
mod summary;
mod survey;
mod task;

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};

pub use self::bill::Bill;
pub(crate) use self::faults::Faults;
pub use self::local::{Limits, News, Plan, Running};
pub(crate) use self::source::Source;
pub use self::summary::{Row, Summary};
pub(crate) use self::survey::{Listing, Step, Survey};
pub(crate) use self::task::Task;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::host::Host;
use crate::project::Project;
use crate::trust::Consent;

/// The tasks of a batch file.
#[derive(Debug)]
pub struct Batch {
    pub(crate) host: Host,
    pub(crate) tasks: Vec<Task>,
}

impl Batch {
    /// Reads a batch file. A line beats what was set on `project`, which beats the config files.
    /// The error has every [fault](Error::faults) of the file, not only the first.
    pub fn load(project: &Project, path: impl AsRef<Utf8Path>) -> Result<Self> {
        let (batch, consents) = Self::read(project, path.as_ref())?;
        consents.iter().try_for_each(|consent| consent.require(&batch.host))?;
        Ok(batch)
    }

    /// The consents without which [`Self::load`] refuses: for the file itself, and for its workspaces' configs.
    pub fn missing_consent(project: &Project, path: impl AsRef<Utf8Path>) -> Result<Vec<Consent>> {
        let (batch, mut consents) = Self::read(project, path.as_ref())?;
        consents.retain(|consent| consent.is_missing(&batch.host));
        Ok(consents)
    }

    fn read(project: &Project, path: &Utf8Path) -> Result<(Self, Vec<Consent>)> {
        let Project { host, place, options, .. } = project;
        // A bad option is no fault of any line.
        Config::default().apply_options(options, host)?;
        let mut faults = Faults::default();
        let (entries, dir) = file::read(host, path, &mut faults)?;
        let (mut tasks, mut claims) = (Vec::new(), Claims::default());
        for entry in &entries {
            let task = Task::new(host, entry, &dir, place, options).and_then(|task| claims.add(host, task));
            tasks.extend(faults.keep(&entry.origin, task));
        }
        faults.refuse()?;
        // It steers the next invocation, so agents may no more change it than a config file.
        let real = host.path(path).canonicalize_utf8().ok().filter(|real| real.is_file());
        tasks.iter_mut().for_each(|task| task.config.setup.batch_file.clone_from(&real));
        let demands = tasks.iter_mut().flat_map(|task| std::mem::take(&mut task.config.demands)).collect();
        let own = Consent::new(host, &host.path(path), ("batch", path), demands);
        let of_configs = tasks.iter_mut().filter_map(|task| task.config.consent.take());
        let consents = BTreeMap::from_iter(of_configs.chain([own]).map(|consent| (consent.file.clone(), consent)));
        Ok((Self { host: host.clone(), tasks }, consents.into_values().collect()))
    }
}

/// The folders that tasks write, and the branches that they publish, each with its task.
#[derive(Default)]
struct Claims {
    /// With whether its checkpoints cover the folders in it.
    folders: BTreeMap<Utf8PathBuf, (String, bool)>,
    /// By repository. A branch's name is a path to git.
    branches: BTreeMap<Utf8PathBuf, BTreeMap<Utf8PathBuf, String>>,
}

impl Claims {
    /// Two runs in one tree would check, and roll back, each other's work.
    fn add(&mut self, host: &Host, task: Task) -> Result<Task> {
        if task.source.is_some() {
            return Ok(task);
        }
        let root = task.root(host)?;
        let (dir, covers) = (root.dir(), root.limitation().is_none());
        let name = format!("`{}` ({})", task.id, task.origin);
        if let Some(branch) = &task.config.setup.git_branch {
            self.add_branch(dir, branch, &name)?;
        }
        if task.config.setup.worktree {
            return Ok(task);
        }
        let clash = nested(&self.folders, dir).find(|(theirs, (_, cover))| *theirs == dir || (covers && *cover));
        if let Some((theirs, (other, _))) = clash {
            let shared = if dir.starts_with(theirs) { theirs } else { dir };
            let what = if shared == root.workspace() { "the workspace" } else { "the project" };
            return Err(Error::refused(format!("`{}` shares {what} {shared} with {other}", task.id))
                .with_hint("give each task a `workspace` of its own, or a checkout of its own with --worktree"));
        }
        self.folders.insert(dir.into(), (name, covers));
        Ok(task)
    }

    /// Git cannot hold both `fix` and `fix/dates`, and would say so only once the work is paid for.
    fn add_branch(&mut self, repo: &Utf8Path, branch: &str, task: &str) -> Result<()> {
        let branches = self.branches.entry(repo.into()).or_default();
        if let Some((theirs, other)) = nested(branches, branch.into()).next() {
            let clash = if theirs == branch { " too".into() } else { format!(", which rules out {branch}") };
            return Err(Error::refused(format!("{other} publishes the branch {theirs}{clash}"))
                .with_hint("give each task a `git_branch` of its own"));
        }
        branches.insert(branch.into(), task.into());
        Ok(())
    }
}

/// The claims at `path`, above it and below it.
fn nested<'a, T>(
    claims: &'a BTreeMap<Utf8PathBuf, T>,
    path: &'a Utf8Path,
) -> impl Iterator<Item = (&'a Utf8PathBuf, &'a T)> {
    let above = path.ancestors().filter_map(|above| claims.get_key_value(above));
    above.chain(claims.range(path.to_owned()..).take_while(move |(below, _)| below.starts_with(path)))
}
