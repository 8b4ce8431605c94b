//! Where a project and its runs are.

use camino::Utf8PathBuf;
use lh_store::{Root, Runs};

use super::file::File;
use crate::error::{Error, Result};
use crate::host::Host;

/// The folders that were named. What is left out comes from the config files, or has its default.
#[derive(Debug, Clone, Default)]
pub struct Place {
    /// The project's folder. By default, the current one.
    pub workspace: Option<Utf8PathBuf>,
    /// The folder that holds the runs. By default, `.lh-harness/runs`.
    pub runs_root: Option<Utf8PathBuf>,
}

impl Place {
    /// This place, with the config files' for what it leaves out. A file that is `broken`, or that lacks
    /// the consent to move them, is passed over.
    pub(crate) fn configured(&self, host: &Host, broken: impl Fn(Error)) -> Self {
        let open = [("workspace", &self.workspace), ("runs_root", &self.runs_root)];
        let open = open.into_iter().filter(|(_, named)| named.is_none()).map(|(key, _)| key);
        let allowed = |file: File| file.require_consent(host, open).map(|()| file);
        let of_project = File::find(host, self.workspace.as_deref()).and_then(|file| file.map(allowed).transpose());
        let files = [of_project, File::of_user(host)];
        let files = files.map(|file| file.map_err(&broken).ok().flatten());
        let configured = |key| files.iter().flatten().find_map(|file| file.folder(key, host));
        let workspace = self.workspace.clone().or_else(|| configured("workspace"));
        let runs_root = self.runs_root.clone().or_else(|| configured("runs_root"));
        Self { workspace, runs_root }
    }

    /// The runs, for a place in which the config files have had their say. It writes nothing.
    pub(crate) fn runs(&self, host: &Host) -> Result<Runs> {
        let runs_root = self.runs_root.as_ref().map(|root| host.path(root));
        Ok(Runs::new(&self.workspace(host), &host.state_dir, runs_root.as_deref())?
            .finding_processes(crate::services::processes))
    }

    /// The workspace that was named, or else the current folder.
    pub fn workspace(&self, host: &Host) -> Utf8PathBuf {
        host.path(self.workspace.as_deref().unwrap_or(".".into()))
    }

    pub(crate) fn root(&self, host: &Host) -> Result<Root> {
        Ok(Root::locate(&self.workspace(host), host.home.as_deref())?)
    }
}
