//! What the world tells the machine.

use std::time::Duration;

use crate::agent::Outcome;
use crate::check::{ProbeResult, Suite};
use crate::desk::{Format, Origin, Picture};
use crate::journal::ToolUse;
use crate::ledger::UndoneFile;
use crate::ports::{Command, Merge};
use crate::settings::{Environment, Settings};
use crate::workspace::{Change, Restored, SideEffect, Snapshot, WorkPath};
use crate::{BlobId, EpisodeId, PortError, RunId, SnapshotId, Timestamp};

/// A command, or the result of an [`Effect`](super::Effect).
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Input {
    /// Begins a run.
    #[non_exhaustive]
    Start {
        /// Its name.
        run: RunId,
        /// The user's words.
        goal: String,
        /// Its settings.
        settings: Box<Settings>,
        /// Where it works.
        environment: Box<Environment>,
    },
    /// Takes up a run that has ended, or whose process died.
    #[non_exhaustive]
    Resume {
        /// Settings to replace the saved ones.
        settings: Option<Box<Settings>>,
        /// The surroundings as they now are.
        environment: Option<Box<Environment>>,
        /// What is known of the episode that was running when the process died.
        interrupted: Option<Box<EpisodeResult>>,
    },
    /// Takes up such a run only to restore an earlier state, and ends it again.
    #[non_exhaustive]
    Rollback {
        /// Where to.
        target: RollbackTarget,
        /// What is known of the episode that was running when the process died.
        interrupted: Option<Box<EpisodeResult>>,
    },
    /// A worker begins a slice that has work to do.
    #[non_exhaustive]
    Place {
        /// Its name.
        worker: String,
        /// Its surroundings.
        environment: Option<Box<Environment>>,
    },
    /// Takes up a run whose worker was lost.
    #[non_exhaustive]
    TakeOver {
        /// What is known of the episode that was running there.
        interrupted: Option<Box<EpisodeResult>>,
    },
    /// A person says something.
    #[non_exhaustive]
    Command {
        /// What they say.
        command: Command,
        /// The id of the letter that carried it.
        letter: Option<String>,
    },
    /// The episode that `next` gave is about to be launched.
    #[non_exhaustive]
    Launching {
        /// Its stored prompt.
        prompt: BlobId,
    },
    /// The desk gave a picture during the running episode, or at its end.
    Pictured(StoredPicture),
    /// The screen could not be captured at the end of the running episode, for this reason.
    CaptureFailed(String),
    /// The running episode ended.
    EpisodeEnded(Box<EpisodeResult>),
    /// A lane began or ended.
    Lane(super::LaneInput),
    /// The work of lanes was merged, or else conflicts and has these changes.
    Merged(Merge, Vec<Change>),
    /// The project has these suites. It comes just before the result of a snapshot or a restore.
    SuitesFound(Vec<Suite>),
    /// The snapshot was taken.
    Snapshotted(Observation),
    /// The checks ran. There is one outcome for each request, in order.
    Checked(Vec<CheckOutcome>),
    /// A poll may have ended the wait, or processes that it waits for have exited.
    Polled {
        /// What the poll showed.
        outcome: Box<CheckOutcome>,
        /// The episodes whose leftovers had all exited before it.
        exited: Vec<EpisodeId>,
    },
    /// The workspace was restored.
    Restored(Restored),
    /// With no overlay in force, what a frozen effect wrote was undone.
    WritesUndone(Restored),
    /// While no process had the run, the user restored some files from this snapshot.
    FilesRestored(SnapshotId, Restored),
    /// The leftovers were ended.
    Swept,
    /// The history was searched.
    Recalled(String),
    /// The time that `next` gave has come.
    Woke,
    /// A port failed.
    #[non_exhaustive]
    Fault {
        /// The cause.
        message: String,
        /// What the user can do about it.
        hint: Option<String>,
    },
}

impl Input {
    /// Begins a run.
    pub fn start(run: RunId, goal: impl Into<String>, settings: Settings, environment: Environment) -> Self {
        Self::Start { run, goal: goal.into(), settings: settings.into(), environment: environment.into() }
    }

    /// Takes up a run, with new settings or surroundings or else its saved ones.
    pub fn resume(settings: Option<Settings>, environment: Option<Environment>) -> Self {
        Self::Resume { settings: settings.map(Box::new), environment: environment.map(Box::new), interrupted: None }
    }

    /// Takes up a run only to restore an earlier state.
    pub fn roll_back(target: RollbackTarget) -> Self {
        Self::Rollback { target, interrupted: None }
    }

    /// A person says something.
    pub fn command(command: Command) -> Self {
        Self::Command { command, letter: None }
    }

    /// The episode that `next` gave is about to be launched, and its prompt is stored as `prompt`.
    pub fn launching(prompt: BlobId) -> Self {
        Self::Launching { prompt }
    }

    /// The effect could not be performed. The run ends as failed, and can be resumed.
    pub fn fault(error: &PortError) -> Self {
        Self::Fault { message: error.to_string(), hint: error.hint().map(From::from) }
    }
}

/// A picture whose bytes are in the store.
#[derive(Debug, Clone)]
pub struct StoredPicture {
    pub(super) origin: Origin,
    pub(super) format: Format,
    pub(super) blob: BlobId,
    pub(super) at: Timestamp,
}

impl StoredPicture {
    /// `picture`, which came at this time and is stored as `blob`.
    pub fn new(picture: &Picture, blob: BlobId, at: Timestamp) -> Self {
        Self { origin: picture.origin(), format: picture.format(), blob, at }
    }
}

/// The state that a user's rollback returns to.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum RollbackTarget {
    /// The workspace as this round left it, or with 0, as it was before the run.
    Round(u32),
    /// What an earlier rollback replaced, by the start of its snapshot's id.
    Saved(String),
}

/// An episode's outcome, with what the driver saw of it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct EpisodeResult {
    /// What the agent reported. `touched` holds only files of the candidate.
    pub outcome: Outcome,
    /// The stored reply.
    pub reply: Option<BlobId>,
    /// The prompt, so that a copy of it is never taken for an answer.
    pub prompt: String,
    /// What it did with its tools.
    pub tools: ToolUse,
    /// A path that the sandbox seems to have refused it.
    pub denied_write: Option<String>,
    /// Whether the sandbox seems to have refused it a rename.
    pub denied_rename: bool,
    /// Why the shell cannot parse a command in a manager's reply.
    pub syntax_fault: Option<String>,
    /// Files that changed after it had died with the harness, and so are not its work.
    pub edited_afterwards: Vec<WorkPath>,
    /// How long it ran between the journal's last entry and the death of the harness.
    pub unrecorded_time: Duration,
}

impl EpisodeResult {
    /// A result of which only the outcome is known.
    pub fn new(outcome: Outcome) -> Self {
        Self {
            outcome,
            reply: None,
            prompt: String::new(),
            tools: ToolUse::default(),
            denied_write: None,
            denied_rename: false,
            syntax_fault: None,
            edited_afterwards: Vec::new(),
            unrecorded_time: Duration::ZERO,
        }
    }
}

/// The answer to a [`SnapshotRequest`](super::SnapshotRequest).
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Observation {
    /// The workspace now.
    pub snapshot: Snapshot,
    /// The changes from `since`.
    pub recent: Vec<Change>,
    /// The changes from `work_since`.
    pub work: Vec<Change>,
    /// The side effects from `whole_since`.
    pub recent_side_effects: Vec<SideEffect>,
    /// The side effects from the executor's start.
    pub side_effects: Vec<SideEffect>,
    /// The status of each of `watched`.
    pub statuses: Vec<Option<u64>>,
    /// The fingerprint of the ignored files, if it was asked for.
    pub ignored: Option<u64>,
    /// Episodes whose leftovers had all exited by themselves before the snapshot.
    pub exited: Vec<EpisodeId>,
    /// How many of `lanes`, from the first on, would merge cleanly.
    pub(crate) fitting: usize,
    /// What rollbacks took away, and is back.
    pub(crate) returned: Vec<UndoneFile>,
}

/// A check's result, with what the driver saw of it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct CheckOutcome {
    /// What the prober reported. `touched` and `depends_on` hold only files of the candidate.
    pub result: ProbeResult,
    /// The stored output.
    pub output: BlobId,
    /// How long it took.
    pub duration: Duration,
    /// The globs of its `covers` that match no file of the candidate.
    pub(crate) unmatched: Vec<String>,
    /// Whether it failed beside other checks, and then again by itself and cold.
    pub(crate) failed_twice: bool,
}

impl CheckOutcome {
    /// A result whose output has been stored.
    pub fn new(result: ProbeResult, output: BlobId, duration: Duration) -> Self {
        Self { result, output, duration, unmatched: Vec::new(), failed_twice: false }
    }
}
