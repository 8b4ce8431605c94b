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

#[derive(Debug)]
pub(super) struct Chores {
    /// The folders of configs, which are kept in being, since a sandbox can only shield what exists. Otherwise an
    /// agent could write the config of the next run.
    folders: Vec<Utf8PathBuf>,
    /// A worker that was evicted would remove them from under its successor.
    folders_stay: bool,
    /// Views of the run, each with its copy in `--log-dir` or `--harness-dir`.
    copies: Vec<(Utf8PathBuf, Utf8PathBuf)>,
}

impl Chores {
    pub(super) fn begin(run: &Run, setup: &Setup, folders: Vec<Utf8PathBuf>) -> Result<Self> {
        let report = setup.log_dir.iter().map(|dir| (run.report_path(), dir.join("report.json")));
        let ledgers = setup.harness_dir.iter().flat_map(|dir| {
            ["contract.md", "requirements.md", "issues.md"].map(|name| (run.dir().join(name), dir.join(name)))
        });
        let chores = Self { folders, folders_stay: run.is_dispatched(), copies: report.chain(ledgers).collect() };
        chores.make_folders();
        for dir in setup.copy_dirs() {
            fs::create_dir_all(dir).map_err(|cause| Error::refused(format!("cannot make {dir}: {cause}")))?;
        }
        Ok(chores)
    }

    fn make_folders(&self) {
        // Where the harness cannot make one, no agent can.
        self.folders.iter().for_each(|folder| drop(fs::create_dir(folder)));
    }
}

impl Drop for Chores {
    /// A folder stays if anything is in it.
    fn drop(&mut self) {
        self.folders.iter().filter(|_| !self.folders_stay).for_each(|folder| drop(fs::remove_dir(folder)));
    }
}

#[async_trait]
impl Observer for Chores {
    async fn entry(&self, entry: &Entry, _: &RunState) {
        let is_milestone = |event: &Event| {
            use Event::{Ended, GateOpened, Replied, Resumed, RoundEnded, Started};
            matches!(
                event,
                Started { .. } | Resumed { .. } | RoundEnded { .. } | GateOpened(_) | Ended(_) | Replied { .. }
            )
        };
        for (view, copy) in self.copies.iter().filter(|_| entry.events.iter().any(is_milestone)) {
            // A reader never sees half a file. The run does not depend on its copies.
            let draft = copy.with_extension("draft");
            drop(fs::remove_file(&draft));
            drop(fs::copy(view, &draft).and_then(|_| fs::rename(&draft, copy)));
        }
        self.make_folders();
    }
}
