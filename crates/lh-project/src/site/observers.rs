//! Small chores that follow the journal.

use std::fs;

use camino::Utf8PathBuf;
use lh_core::async_trait;
use lh_core::journal::{Entry, Event};
use lh_core::machine::RunState;
use lh_core::ports::Observer;
use lh_store::Run;

use crate::config::Setup;
use crate::error::{Error, Result};

/// Keeps the folder of a config in being, since a sandbox can only shield what exists. Otherwise an agent
/// could write the config of the next run.
#[derive(Debug)]
pub(super) struct KeptFolder {
    path: Utf8PathBuf,
    /// A worker that was evicted would remove it from under its successor.
    outlasts_this: bool,
}

impl KeptFolder {
    pub(super) fn new(path: Utf8PathBuf, run: &Run) -> Self {
        let folder = Self { path, outlasts_this: run.is_dispatched() };
        folder.make();
        folder
    }

    fn make(&self) {
        // Where the harness cannot make it, no agent can.
        drop(fs::create_dir(&self.path));
    }
}

impl Drop for KeptFolder {
    /// It stays if anything is in it.
    fn drop(&mut self) {
        if !self.outlasts_this {
            drop(fs::remove_dir(&self.path));
        }
    }
}

#[async_trait]
impl Observer for KeptFolder {
    async fn entry(&self, _: &Entry, _: &RunState) {
        self.make();
    }
}

/// Copies views of the run to `--log-dir` and `--harness-dir`.
#[derive(Debug)]
pub(super) struct Copies(Vec<(Utf8PathBuf, Utf8PathBuf)>);

impl Copies {
    pub(super) fn new(run: &Run, setup: &Setup) -> Result<Self> {
        for dir in setup.copy_dirs() {
            fs::create_dir_all(dir).map_err(|cause| Error::refused(format!("cannot make {dir}: {cause}")))?;
        }
        let report = setup.log_dir.iter().map(|dir| (run.report_path(), dir.join("report.json")));
        let ledgers = setup.harness_dir.iter().flat_map(|dir| {
            ["contract.md", "requirements.md", "issues.md"].map(|name| (run.dir().join(name), dir.join(name)))
        });
        Ok(Self(report.chain(ledgers).collect()))
    }
}

#[async_trait]
impl Observer for Copies {
    async fn entry(&self, entry: &Entry, _: &RunState) {
        let is_milestone = |event: &Event| {
            use Event::{Ended, GateOpened, Replied, Resumed, RoundEnded, Started};
            matches!(
                event,
                Started { .. } | Resumed { .. } | RoundEnded { .. } | GateOpened(_) | Ended(_) | Replied { .. }
            )
        };
        for (view, copy) in self.0.iter().filter(|_| entry.events.iter().any(is_milestone)) {
            // A reader never sees half a file. The run does not depend on its copies.
            let draft = copy.with_extension("draft");
            drop(fs::remove_file(&draft));
            drop(fs::copy(view, &draft).and_then(|_| fs::rename(&draft, copy)));
        }
    }
}
