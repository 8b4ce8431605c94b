//! Choosing the folder that checkpoints cover.

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::CheckpointOptions;
use super::content::{Budget, Sink};
use super::policy::Policy;
use super::scan::Scan;
use crate::error::{Error, Result};
use crate::repo::Repo;
use crate::{disk, parallel};

/// The folder that checkpoints cover: the workspace, or the top level of its repository.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Root {
    dir: Utf8PathBuf,
    workspace: Utf8PathBuf,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    limitation: Option<String>,
}

impl Root {
    /// Finds the root for `workspace`, and walks it once to see whether it is too large to store.
    pub fn choose(workspace: &Utf8Path, home: Option<&Utf8Path>, options: &CheckpointOptions) -> Result<Self> {
        let mut root = Self::locate(workspace, home)?;
        let budget = Budget::new(options.max_files, options.max_bytes);
        let policy = Policy::new(&root, options)?;
        if root.limitation.is_none() {
            parallel::pool()?.install(|| Scan::new(&policy, Sink::Count(&budget)).run())?;
            if let Some(excess) = budget.excess() {
                root.limit(&format!("has {excess} that nothing ignores"));
            }
        }
        Ok(root)
    }

    /// Like [`Self::choose`], but without the walk, so no tree counts as too large.
    pub fn locate(workspace: &Utf8Path, home: Option<&Utf8Path>) -> Result<Self> {
        let workspace = Self::real_workspace(workspace)?;
        let home = home.map(disk::resolve);
        let is_too_wide =
            |dir: &Utf8Path| dir.parent().is_none() || home.as_ref().is_some_and(|home| home.starts_with(dir));
        let mut candidates = workspace.ancestors().take_while(|dir| !is_too_wide(dir));
        let dir = candidates.find(|dir| Repo::at(dir.as_ref()).is_some()).unwrap_or(&workspace);
        let mut root = Self { dir: dir.to_owned(), workspace, limitation: None };
        if root.dir.parent().is_none() {
            root.limit("is the root of the file system");
        } else if home.as_ref() == Some(&root.dir) {
            root.limit("is the home folder");
        } else if is_too_wide(&root.dir) {
            root.limit("holds the home folder");
        }
        Ok(root)
    }

    pub(crate) fn real_workspace(workspace: &Utf8Path) -> Result<Utf8PathBuf> {
        if !workspace.is_dir() {
            let message = format!("the workspace {workspace} is not a folder");
            return Err(Error::refused(message, "check its spelling, or create it first"));
        }
        disk::real_path(workspace)
    }

    /// The same workspace in a copy of this root that lies at `dir`.
    pub(crate) fn moved_to(&self, dir: &Utf8Path) -> Self {
        let workspace = dir.iter().chain(self.prefix()).collect();
        Self { dir: dir.to_owned(), workspace, limitation: self.limitation.clone() }
    }

    /// This root, now that the workspace which was at `old` is at `new`. That of a checkout stays.
    pub(crate) fn following(&self, old: &Utf8Path, new: &Utf8Path) -> Self {
        let above = new.ancestors().nth(self.prefix().iter().count());
        let is_top =
            |dir: &&Utf8Path| *dir == new || (new.ends_with(self.prefix()) && Repo::at(dir.as_ref()).is_some());
        match above.filter(is_top) {
            _ if self.workspace != old => self.clone(),
            Some(dir) => self.moved_to(dir),
            None if new.starts_with(&self.dir) => Self { workspace: new.into(), ..self.clone() },
            // It was taken out of its repository, which its snapshots cover.
            None => self.clone(),
        }
    }

    fn limit(&mut self, cause: &str) {
        self.limitation = Some(format!(
            "{} {cause}, so checkpoints hold only protected files, and nothing else can be rolled back",
            self.dir
        ));
    }

    /// The folder that snapshots cover, and from which their paths start.
    pub fn dir(&self) -> &Utf8Path {
        &self.dir
    }

    /// The agents' working folder, as a real path.
    pub fn workspace(&self) -> &Utf8Path {
        &self.workspace
    }

    /// The way from [`Self::dir`] to the workspace. It is empty if they are the same.
    pub fn prefix(&self) -> &Utf8Path {
        self.workspace.strip_prefix(&self.dir).unwrap_or("".into())
    }

    /// Why only protected files are held, if that is so. It is a sentence for the user.
    pub fn limitation(&self) -> Option<&str> {
        self.limitation.as_deref()
    }
}
