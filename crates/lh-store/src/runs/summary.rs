//! One line of a list of runs, read from its report.

use std::fs;

use camino::{Utf8Path, Utf8PathBuf};
use lh_core::journal::RunStatus;
use lh_core::{RunId, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Location;
use super::totals::Effort;
use crate::run::names;
use crate::{Holder, Run};

/// Where versions of the Python tool keep their report, and then what a killed run leaves of its task.
const PYTHON_REPORTS: [&str; 3] = ["lh_harness/report.json", names::REPORT, "control/owner.json"];

/// A run in short.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// Its name.
    pub id: RunId,
    /// Its folder.
    pub dir: Utf8PathBuf,
    /// When it was started. For a run of the Python tool, when its report was written.
    pub created: Timestamp,
    /// Where it was started, if that is known.
    pub workspace: Option<Utf8PathBuf>,
    /// The user's first words.
    pub task: String,
    /// What it last said of itself, if that is known. With no holder, "running" or "waiting" means that it died.
    pub status: Option<RunStatus>,
    /// How many rounds have started.
    pub rounds_run: u32,
    /// The process that is running it, if it is live.
    pub holder: Option<Holder>,
    /// Whether the Python tool made it. It can then only be listed.
    pub python: bool,
    /// Why its records cannot be read, if they cannot.
    pub problem: Option<String>,
    #[serde(skip)]
    pub(super) effort: Effort,
}

/// The keys that both tools write. A value of the wrong type costs only itself.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Reported {
    status: Value,
    task: Value,
    rounds_run: Value,
    counters: Value,
    usage: Value,
    gate: Value,
}

impl Summary {
    pub(super) fn of(location: &Location, id: &RunId) -> Option<Self> {
        let mut summary = Self::unknown(location, id);
        let filled = match Run::open(location, id) {
            Ok(None) => return Self::of_python_run(location, id),
            Ok(Some(run)) if run.is_blank() && matches!(run.holder(), Ok(None)) => return None,
            Ok(Some(run)) => summary.fill(&run),
            Err(error) => Err(error),
        };
        summary.problem = filled.err().map(|error| error.to_string());
        Some(summary)
    }

    pub(super) fn of_python_run(location: &Location, id: &RunId) -> Option<Self> {
        let mut summary = Self { python: true, ..Self::unknown(location, id) };
        let report = PYTHON_REPORTS.iter().map(|name| summary.dir.join(name)).find(|file| file.is_file())?;
        summary.created = modified(&report);
        if !summary.read_report(&report) {
            summary.problem = Some(format!("{report} cannot be read"));
        }
        Some(summary)
    }

    fn unknown(location: &Location, id: &RunId) -> Self {
        let dir = location.dir.join(id.as_str());
        Self { id: id.clone(), created: modified(&dir), dir, ..Self::default() }
    }

    fn fill(&mut self, run: &Run) -> crate::error::Result<()> {
        self.created = run.created();
        self.workspace = Some(run.workspace().into());
        self.holder = run.holder()?;
        // A crash can leave the report a few entries behind the journal.
        let is_current = modified(&run.report_path()) > modified(&run.dir().join(names::JOURNAL));
        if !((is_current || self.holder.is_some()) && self.read_report(&run.report_path())) {
            let state = run.state()?;
            self.take(Reported::deserialize(serde_json::json!(state.report())).unwrap_or_default());
        }
        Ok(())
    }

    fn read_report(&mut self, file: &Utf8Path) -> bool {
        let json = lh_core::text::decode_lossy(&fs::read(file).unwrap_or_default());
        serde_json::from_str(&json).map(|report| self.take(report)).is_ok()
    }

    fn take(&mut self, report: Reported) {
        self.effort = Effort::of(&report.counters, &report.usage, &report.gate);
        self.task = report.task.as_str().unwrap_or_default().into();
        self.status = serde_json::from_value(report.status).ok();
        self.rounds_run = serde_json::from_value(report.rounds_run).unwrap_or(0);
    }
}

pub(super) fn modified(path: &Utf8Path) -> Timestamp {
    path.metadata().and_then(|meta| meta.modified()).map(Into::into).unwrap_or_default()
}
