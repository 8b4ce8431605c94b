//! The workspace as a launch sees it.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lh_core::workspace::WorkPath;

use crate::checkout::{Lease, Relocation};
use crate::policy::StandIns;
use crate::{Error, os};

/// The files and network that a launch sees. Clones share one view.
///
/// An overlay is removed once its processes have ended and the last clone is dropped. A checkout is shared by the
/// frozen launches that start while a view of it is held, until [`View::touched`] is asked or another kind starts.
#[derive(Debug, Clone)]
pub struct View {
    pub(crate) enclosure: Arc<os::Enclosure>,
    pub(crate) stand_ins: Arc<StandIns>,
    workdir: PathBuf,
    pub(crate) lease: Option<Arc<Lease>>,
}

impl View {
    pub(crate) fn new(enclosure: os::Enclosure, workdir: PathBuf) -> Self {
        Self { enclosure: Arc::new(enclosure), stand_ins: Arc::default(), workdir, lease: None }
    }

    pub(crate) fn relocation(&self) -> Option<&Relocation> {
        self.lease.as_ref()?.checkout().relocation()
    }

    /// The existing paths, relative to the root and sorted, whose content, mode or existence in the
    /// overlay or checkout differs from the real workspace. Ask once its processes have ended. It is
    /// empty where there is neither. Of a checkout, generated folders and `.git` are not listed.
    ///
    /// A removed folder is listed with all that was in it.
    pub async fn touched(&self) -> Result<Vec<WorkPath>, Error> {
        let Self { enclosure, lease, .. } = self.clone();
        tokio::task::spawn_blocking(move || lease.map_or_else(|| enclosure.touched(), |lease| lease.touched()))
            .await
            .unwrap_or_else(|stopped| Err(io::Error::other(stopped)))
            .map_err(|cause| Error::io("compare what was written with the workspace", cause))
    }

    /// The real file that holds what this view sees at `path`, or `None` if it sees nothing there.
    ///
    /// A relative path starts at the working folder. Links are followed. The result is for reading,
    /// and lasts as long as the view. A folder that was written to resolves to its upper layer,
    /// which lists only what was written.
    pub fn resolve(&self, path: impl AsRef<Path>) -> Option<PathBuf> {
        let path = self.workdir.join(path);
        let seen = self.enclosure.resolve(&self.relocation().map(|moved| moved.path(&path)).unwrap_or(path))?;
        match &self.lease {
            Some(lease) => lease.real_path(seen),
            None => Some(seen),
        }
    }
}
