//! What a submitter leaves in the runs root for the workers. It holds no key.

use camino::Utf8PathBuf;
use lh_core::settings::Settings;
use lh_store::Dispatch;
use serde::{Deserialize, Serialize};

use crate::batch::{Source, Task};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::host::Host;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Order {
    pub(super) goal: String,
    pub(super) workspace: Utf8PathBuf,
    /// What to clone there first.
    pub(super) source: Option<Source>,
    /// The length of the journal when this was written. Once it has grown, the order has been carried
    /// out, so a slice that runs twice neither starts nor resumes the run twice.
    pub(super) at_seq: u64,
    /// The task queue that has the workflow of its ticket.
    pub(super) queue: String,
    settings: Settings,
    /// The keys that the user gave.
    given: Vec<String>,
}

impl Order {
    pub(super) fn new(host: &Host, task: &Task, config: &Config, at_seq: u64, queue: &str) -> Self {
        Self {
            goal: task.secrets(host).mask(&task.goal).into(),
            workspace: task.config.place.workspace(host),
            source: task.source.clone(),
            at_seq,
            queue: queue.into(),
            settings: config.to_settings(),
            given: config.given_keys(),
        }
    }

    pub(super) fn of(dispatch: &Dispatch) -> Result<Self> {
        Self::deserialize(&dispatch.order).map_err(|error| {
            Error::failed(format!("cannot read the run's order: {error}"))
                .with_hint("use the same version of lh-harness for the batch and its workers")
        })
    }

    pub(super) fn to_dispatch(&self, ticket: &str) -> Dispatch {
        Dispatch { ticket: ticket.into(), order: serde_json::json!(self) }
    }

    pub(super) fn has_workspace_of(&self, host: &Host, task: &Task) -> bool {
        let real = |path: Utf8PathBuf| path.canonicalize_utf8().unwrap_or(path);
        real(self.workspace.clone()) == real(task.config.place.workspace(host))
    }

    /// Whether it was written for this task, perhaps before an edit. Other batches may use the same id.
    pub(super) fn is_for(&self, host: &Host, task: &Task) -> Result<bool> {
        let file = &task.config.setup.batch_file;
        Ok(self.has_workspace_of(host, task) || (file.is_some() && *file == self.config()?.setup.batch_file))
    }

    /// The settings with which to start or resume.
    pub(super) fn config(&self) -> Result<Config> {
        Ok(Config::saved(&self.settings)?.with_given_keys(&self.given))
    }
}
