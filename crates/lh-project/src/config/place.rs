//! Where a project and its runs are.

use camino::Utf8PathBuf;
use lh_store::{Root, Runs};

use super::file::File;
use crate::error::Result;
use crate::host::Host;

/// The folders that were named. What is left out comes from the config file, or has its default.
#[derive(Debug, Clone, Default)]
pub struct Place {
    /// The project's folder. By default, the current one.
    pub workspace: Option<Utf8PathBuf>,
    /// The folder that holds the runs. By default, `.lh-harness/runs`.
    pub runs_root: Option<Utf8PathBuf>,
}

impl Place {
    /// This place, with the config file's for what it leaves out.
    pub(crate) fn configured(&self, host: &Host) -> Result<Self> {
        let file = File::find(host, self.workspace.as_deref())?;
        let configured = |key| file.as_ref()?.path(key, host);
        let workspace = self.workspace.clone().or_else(|| configured("workspace"));
        let runs_root = self.runs_root.clone().or_else(|| configured("runs_root"));
        Ok(Self { workspace, runs_root })
    }

    /// The runs, for a place in which the config file has had its say. It writes nothing.
    pub(crate) fn runs(&self, host: &Host) -> Result<Runs> {
        let runs_root = self.runs_root.as_ref().map(|root| host.path(root));
        Ok(Runs::new(&self.workspace(host), &host.state_dir, runs_root.as_deref())?)
    }

    /// The workspace that was named, or else the current folder.
    pub fn workspace(&self, host: &Host) -> Utf8PathBuf {
        host.path(self.workspace.as_deref().unwrap_or(".".into()))
    }

    pub(crate) fn root(&self, host: &Host) -> Result<Root> {
        Ok(Root::locate(&self.workspace(host), host.home.as_deref())?)
    }
}
