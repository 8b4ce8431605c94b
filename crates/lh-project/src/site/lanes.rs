//! The lanes of a run: a working checkout for each, with a temp folder and a port of its own.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::sync::Arc;

use camino::Utf8PathBuf;
use lh_core::agent::Agent;
use lh_core::ports::{LaneWork, Lanes, Merge};
use lh_core::{Cancel, PortError, Secrets, SnapshotId, async_trait};
use lh_sandbox::{CheckoutSettings, Sandbox, WorkingCheckout};
use lh_store::{LaneCheckpoints, Runs};
use parking_lot::Mutex;
use tempfile::TempDir;

use super::{Site, agents, checkpoint_options};
use crate::checkout::{executors_access, set_up};
use crate::config::Config;
use crate::error::Result;
use crate::host::Host;
use crate::supervisor::Supervisor;

pub(crate) struct Checkouts {
    host: Host,
    config: Config,
    sandbox: Sandbox,
    secrets: Secrets,
    supervisor: Arc<dyn Supervisor>,
    snapshots: LaneCheckpoints,
    folder: Utf8PathBuf,
    /// Holds the lanes' own, and patches. Its path is short, since a socket's must be.
    temp: (Utf8PathBuf, TempDir),
    open: Mutex<BTreeMap<u32, WorkingCheckout>>,
}

impl Site<'_> {
    /// None if the run has one lane, and no process before this one left any.
    pub(crate) fn lanes(
        &self,
        host: &Host,
        runs: &Runs,
        config: &Config,
        supervisor: &Arc<dyn Supervisor>,
    ) -> Result<Option<Arc<Checkouts>>> {
        let (run, folder) = (self.live.run(), self.live.run().lanes_dir());
        if config.settings.parallel == 1 && !folder.exists() {
            return Ok(None);
        }
        Ok(Some(Arc::new(Checkouts {
            snapshots: self.checkpoints.of_lanes(&folder, run.root(), &checkpoint_options(host, runs, config)),
            temp: host.temporary_folder("lh-")?,
            host: host.clone(),
            config: config.clone(),
            sandbox: Sandbox::clone(&self.sandbox),
            secrets: self.secrets.clone(),
            supervisor: supervisor.clone(),
            folder,
            open: Mutex::default(),
        })))
    }
}

impl Checkouts {
    fn checkout(&self, lane: u32) -> Result<WorkingCheckout, PortError> {
        let mut open = self.open.lock();
        if let Some(checkout) = open.get(&lane) {
            return Ok(checkout.clone());
        }
        let mut settings = CheckoutSettings::new(self.folder.join(lane.to_string()));
        let port = lh_audit::free_port().map_err(PortError::from_source)?;
        settings.env.insert("PORT".into(), port.to_string().into());
        settings.env.insert("TMPDIR".into(), self.temp.0.join(lane.to_string()).into());
        settings.access = executors_access(&self.config);
        Ok(open.entry(lane).or_insert(self.sandbox.working_checkout(settings)?).clone())
    }

    /// Names the snapshot that a lane began from. A run can come back to a worker that has an older lane of its.
    fn base_file(&self, lane: u32) -> Utf8PathBuf {
        self.folder.join(format!("{lane}.base"))
    }

    /// Removes all checkouts. What was done in them must be in snapshots by now.
    pub(crate) async fn remove(self: Arc<Self>) {
        let remove = move || {
            let folders = self.folder.read_dir_utf8().into_iter().flatten().flatten();
            for lane in folders.filter_map(|entry| entry.file_name().parse().ok()) {
                self.checkout(lane)?.remove()?;
            }
            fs::remove_dir_all(&self.folder).map_err(PortError::from_source)
        };
        // `gc` tries again.
        drop(blocking(remove).await);
    }
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, PortError> + Send + 'static,
) -> Result<T, PortError> {
    tokio::task::spawn_blocking(work).await.map_err(PortError::from_source)?
}

#[async_trait]
impl Lanes for Checkouts {
    async fn copy(&self, lane: u32, cancel: &Cancel) -> Result<(), PortError> {
        let (checkout, cancel) = (self.checkout(lane)?, cancel.clone());
        drop(fs::remove_file(self.base_file(lane)));
        blocking(move || Ok(checkout.refresh(&cancel)?)).await
    }

    async fn prepare(&self, lane: u32, cancel: &Cancel) -> Result<SnapshotId, PortError> {
        let checkout = self.checkout(lane)?;
        set_up(checkout.sandbox(), &self.config, &self.secrets, cancel).await?;
        let base = self.snapshots.snapshot(checkout.files(), None).await?;
        fs::write(self.base_file(lane), base.as_str()).map_err(PortError::from_source)?;
        Ok(base)
    }

    fn agent(&self, lane: u32, name: &str) -> Result<Arc<dyn Agent>, PortError> {
        let agent = agents::agent(&self.host, &self.config, self.checkout(lane)?.sandbox(), name)?;
        Ok(self.supervisor.wrap(name, agent))
    }

    async fn collect(&self, lane: u32, base: &SnapshotId) -> Result<SnapshotId, PortError> {
        if fs::read_to_string(self.base_file(lane)).ok().as_deref() != Some(base.as_str()) {
            return Err(PortError::new(format!("the checkout of lane {lane} is gone")));
        }
        Ok(self.snapshots.snapshot(self.checkout(lane)?.files(), Some(base)).await?)
    }

    async fn fitting(&self, onto: &SnapshotId, works: &[LaneWork]) -> Result<usize, PortError> {
        Ok(self.snapshots.fitting(onto, works).await?)
    }

    async fn merge(&self, onto: &SnapshotId, works: &[LaneWork]) -> Result<Merge, PortError> {
        let paths = match self.snapshots.merge(onto, works).await? {
            Merge::Conflict { paths, .. } => paths,
            done => return Ok(done),
        };
        let (snapshots, works, patch) = (self.snapshots.clone(), works.to_vec(), self.temp.0.join("lane.patch"));
        blocking(move || {
            let mut file = File::create(&patch).map_err(PortError::from_source)?;
            works.iter().try_for_each(|work| snapshots.write_patch(work, &mut file))?;
            Ok(Merge::Conflict { paths, patch: Some(patch) })
        })
        .await
    }
}
