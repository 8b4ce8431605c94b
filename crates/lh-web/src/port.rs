//! What the workbench needs from the program that hosts it.
//!
//! Every method may block: the server calls them on threads that are meant for that.

use std::collections::BTreeMap;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use lh_core::agent::Activity;
use lh_core::journal::Entry;
use lh_core::machine::{RollbackTarget, RunState, Services};
use lh_core::ports::Command;
use lh_core::settings::Budget;
use lh_core::text::quoted;
use lh_core::workspace::{ChangedFile, Lines, WorkPath};
use lh_core::{BlobId, EpisodeId, RunId, SnapshotId, Timestamp};

use crate::error::{Error, Result};
use crate::form::Form;

/// Settings by their keys in a config file, each with the texts that its flag would take. A switch has `true` or `false`.
///
/// They lie on top of the run's other settings: a list adds to theirs, and a choice for many roles beats theirs for one.
pub type Choices = BTreeMap<String, Vec<String>>;

/// Finds runs.
pub trait Host: Send + Sync {
    /// The names of what may be runs, each of one run alone. One that [`Self::open`] does not find is left out of the list.
    fn runs(&self) -> Result<Vec<RunId>>;

    /// Opens a run's records. It is called for every request, so it should read little.
    fn open(&self, run: &RunId) -> Result<Box<dyn Records>>;

    /// What starts processes. Without one, runs can be watched and steered, but not started.
    fn launcher(&self) -> Option<&dyn Launcher> {
        None
    }
}

/// A journal's entries, in order. After `None`, it goes on with any that were added since.
pub type Entries = Box<dyn Iterator<Item = Result<Entry>> + Send>;

/// The records of one run, which may be live in another process.
///
/// With only the required methods, it can be watched, but not steered, and shows no diffs.
pub trait Records: Send + Sync {
    /// When the run was made. It tells a run from an earlier one of the same name.
    fn created(&self) -> Timestamp;

    /// The folder in which it was started.
    fn workspace(&self) -> &Utf8Path;

    /// Whether that folder is gone, so that the run can be given no process again.
    fn has_lost_workspace(&self) -> bool {
        !self.workspace().is_dir()
    }

    /// The folder in which it works instead, if it has one of its own.
    fn checkout(&self) -> Option<&Utf8Path> {
        None
    }

    /// The flags with which a command finds it from any folder, quoted for a shell.
    fn place_flags(&self) -> String {
        format!("--workspace {}", quoted(self.workspace().as_str()))
    }

    /// What the user was warned of when it was last started or resumed.
    fn warnings(&self) -> Vec<String> {
        Vec::new()
    }

    /// Whether a process holds it.
    fn is_live(&self) -> Result<bool>;

    /// When a process last worked on it, if that is known.
    fn last_alive(&self) -> Option<Timestamp> {
        None
    }

    /// A number that changes whenever the journal does, such as its length.
    fn revision(&self) -> Result<u64>;

    /// The entries after number `seq`.
    fn entries_after(&self, seq: u64) -> Result<Entries>;

    /// A prompt, a reply, a check's output or a screenshot.
    fn blob(&self, id: &BlobId) -> Result<Vec<u8>>;

    /// What an episode has done so far. By default, nothing is kept.
    fn trajectory(&self, _episode: EpisodeId) -> Result<Vec<Activity>> {
        Ok(Vec::new())
    }

    /// The files that differ between two snapshots.
    fn changes(&self, _from: &SnapshotId, _to: &SnapshotId) -> Result<Vec<ChangedFile>> {
        Err(unsupported("compare snapshots"))
    }

    /// The lines of each of those `files`, for as many as fit in about `room` bytes.
    fn lines(&self, _from: &SnapshotId, _to: &SnapshotId, _files: &[ChangedFile], _room: u64) -> Result<Vec<Lines>> {
        Err(unsupported("compare snapshots"))
    }

    /// Keeps open what comparisons need until the result is dropped, since many are about to be made.
    fn hold(&self) -> Option<Box<dyn Send>> {
        None
    }

    /// Takes a snapshot of the workspace. It is asked only of a run that died with an executor at work.
    fn present_files(&self) -> Result<SnapshotId> {
        Err(unsupported("take snapshots"))
    }

    /// Masks the secrets that are known now, in what is about to be shared.
    fn mask(&self, _text: &mut String) {}

    /// The run's virtual screen as it is now, as a PNG file, if it has one.
    fn screen(&self) -> Option<Vec<u8>> {
        None
    }

    /// What has become of its services. By default, nothing is said of them.
    fn services(&self, _state: &RunState) -> Services {
        Services::default()
    }

    /// The branches that [`Launcher::make_branch`] or the like has made of it.
    fn branches(&self) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// The commands that the run has not taken yet, oldest first.
    fn waiting_commands(&self) -> Result<Vec<Command>> {
        Ok(Vec::new())
    }

    /// Durably leaves a command for the run.
    fn send(&self, _command: &Command) -> Result<()> {
        Err(unsupported("steer runs"))
    }
}

/// Gives runs a process. Those that it starts must wait at their gates, and outlive the server.
///
/// Starting, resuming and restarting return once the run's journal shows that it is under way.
/// Each optional method refuses by default, or does nothing.
pub trait Launcher: Send + Sync {
    /// The folder under which runs may work. No run outside it is given a process.
    fn workspace_root(&self) -> &Utf8Path;

    /// Every backend, and whether it can be used.
    fn agents(&self) -> Vec<AgentStatus>;

    /// Starts a run.
    fn start(&self, run: &NewRun) -> Result<RunId>;

    /// The settings that a run could be given, and those that this one would have. Its workspace may not exist yet.
    fn form(&self, _run: &NewRun) -> Result<Form> {
        Ok(Form::default())
    }

    /// Accepts the config of a workspace, if it still asks for what the form showed with this `digest`.
    fn consent(&self, _workspace: &Utf8Path, _digest: &str) -> Result<()> {
        Err(unsupported("accept configs"))
    }

    /// Sees to it that a run which was told to stop at once does, even if its process is hung. It may be any listed run.
    fn abort(&self, _run: &RunId) -> Result<()> {
        Ok(())
    }

    /// Continues a run that is not live.
    fn resume(&self, _run: &RunId, _how: &Resumption) -> Result<()> {
        Err(unsupported("resume runs"))
    }

    /// Starts a new run with the goal, messages and settings of an earlier one, and these changes to its budget.
    fn restart(&self, _run: &RunId, _limits: &Limits) -> Result<RunId> {
        Err(unsupported("restart runs"))
    }

    /// Commits the verified work of a run that is not live to a branch. `with_mine` takes a file whole where the
    /// user's uncommitted changes cannot be parted from the run's.
    fn make_branch(&self, _run: &RunId, _name: &str, _with_mine: bool) -> Result<Omitted> {
        Err(unsupported("make branches"))
    }

    /// What returning the workspace of a run that is not live to an earlier state would do.
    fn plan_restore(&self, _run: &RunId, _to: &RollbackTarget) -> Result<RestorePlan> {
        Err(unsupported("roll runs back"))
    }

    /// Returns the workspace to that state, and returns when that is done.
    fn roll_back(&self, _run: &RunId, _to: &RollbackTarget) -> Result<()> {
        Err(unsupported("roll runs back"))
    }
}

fn unsupported(action: &str) -> Error {
    Error::conflict(format!("the program that hosts this workbench cannot {action}"))
}

/// A backend, as the form for a new run shows it.
#[derive(Debug, Clone, Default, PartialEq, Eq, serde::Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[non_exhaustive]
pub struct AgentStatus {
    /// Its name, such as `codex`.
    pub id: String,
    /// Whether a run could start with it.
    pub usable: bool,
    /// How it logs in, or else why it cannot be used. It must hold no secret.
    pub detail: String,
    /// What would make it usable.
    pub hint: Option<String>,
}

/// A request for a run. What it leaves out is the host's to decide.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct NewRun {
    /// The goal, or `@FILE`. It is not blank, but with a `plan` it may be empty.
    pub task: String,
    /// The real path of a folder under the workspace root.
    pub workspace: Utf8PathBuf,
    /// A name that no listed run has.
    pub id: Option<RunId>,
    /// Its settings. A `plan` has its whole path.
    pub settings: Choices,
    /// Its budget.
    pub limits: Limits,
}

/// Totals that replace those of a budget. Each is above zero.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[non_exhaustive]
pub struct Limits {
    /// Rounds.
    pub rounds: Option<u32>,
    /// US dollars.
    pub cost_usd: Option<f64>,
    /// Input and output tokens together.
    pub tokens: Option<u64>,
    /// Working time.
    pub time: Option<Duration>,
}

impl Limits {
    /// `budget` with these totals in it.
    pub(crate) fn applied_to(&self, mut budget: Budget) -> Budget {
        budget.max_rounds = self.rounds.unwrap_or(budget.max_rounds);
        budget.max_cost_usd = self.cost_usd.or(budget.max_cost_usd);
        budget.max_tokens = self.tokens.or(budget.max_tokens);
        budget.max_time = self.time.or(budget.max_time);
        budget
    }
}

/// How a run goes on.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Resumption {
    /// An answer to its gate, or an addition to its goal.
    pub message: Option<String>,
    /// In place of a message, a yes to the gate of this [number](lh_core::machine::RunState::gate_number).
    pub approves: Option<u32>,
    /// Changes to its budget.
    pub limits: Limits,
    /// Changes to its other settings.
    pub settings: Choices,
}

/// What a branch lacks of its run's work.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Omitted {
    /// Files that the run changed, such as its task and what git ignores.
    pub left_out: Vec<WorkPath>,
    /// Files that a key was kept out of.
    pub withheld: Vec<WorkPath>,
}

/// What a rollback would do.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct RestorePlan {
    /// Files that would be put back.
    pub restored: Vec<WorkPath>,
    /// Files that would be removed, after being saved.
    pub removed: Vec<WorkPath>,
    /// Files that differ and would stay.
    pub left: Vec<WorkPath>,
    /// Files that are gone and would not come back, because they were not stored.
    pub lost: Vec<WorkPath>,
    /// Those of the restored and the removed that hold edits of the user's.
    pub edits: Vec<WorkPath>,
}
