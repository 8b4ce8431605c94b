//! The step in hand: what its executor did, and what it left running.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Origin, RunState};
use crate::agent::{Ending, Usage};
use crate::dependencies::DependencyChange;
use crate::desk::Screen;
use crate::journal::End;
use crate::ledger::{Finding, Mark, Requirement, Step, Surface};
use crate::settings::Backend;
use crate::workspace::WorkPath;
use crate::{CheckId, EpisodeId, RequirementId, SnapshotId, Timestamp};

/// The round that has started and not yet ended.
#[derive(Debug, Clone, Default)]
pub(crate) struct OpenRound {
    pub(crate) index: u32,
    pub(crate) step: Arc<Step>,
    pub(crate) origin: Origin,
    /// The workspace that the executor started from.
    pub(crate) start: Mark,
    /// The fingerprint of the ignored files at `start`.
    pub(crate) ignored: Option<u64>,
    /// When its executor was first about to start.
    pub(crate) began: Timestamp,
    pub(crate) baselines: u32,
    pub(crate) repairs: u32,
    /// The files and the red checks from which the latest repair began.
    pub(crate) repairing: Option<(SnapshotId, Vec<CheckId>)>,
    pub(crate) nudged: bool,
    /// Whether an executor may have had an effect.
    pub(crate) worked: bool,
    /// Whether the round is already excused from counting towards a stall.
    pub(crate) excused: bool,
    pub(crate) last_try: Option<Try>,
}

/// How the round's latest executor episode ended.
#[derive(Debug, Clone)]
pub(crate) struct Try {
    pub(crate) backend: Backend,
    pub(crate) ending: Ending,
    pub(crate) in_flight: Vec<String>,
    pub(crate) conversation: Option<String>,
    /// What the conversation has used so far.
    pub(crate) used: Usage,
    /// The earlier conversation, and what that had used.
    pub(crate) asked_to_continue: Option<(String, Usage)>,
    /// Whether its claim has been shown to be untrue.
    pub(crate) refuted: bool,
    /// Files that changed after it had died with the harness.
    pub(crate) edited_afterwards: Vec<WorkPath>,
}

/// Changes to the workspace that wait for an audit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Work {
    pub(crate) round: u32,
    /// Where a rollback of this work leads.
    pub(crate) start: Mark,
    pub(crate) files_changed: usize,
    /// The first of them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) paths: Vec<WorkPath>,
    /// The list of changed files, then as much of the diff as a prompt can hold.
    pub(crate) diff: String,
    /// Some of the paths outside the work whose earlier state it replaced.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) replaced: Vec<WorkPath>,
    /// Some of the user's private files that it changed, moved or removed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) altered: Vec<WorkPath>,
    /// Another of the user's branches was checked out meanwhile.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) switched: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) dependency_edits: Vec<DependencyEdit>,
    /// What it added to the manifests, or removed from them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) dependencies: Vec<DependencyChange>,
    #[serde(skip)]
    pub(crate) findings: Vec<Finding>,
}

/// What a rollback must know of a round's executors, to deal with what no snapshot holds.
#[derive(Debug)]
pub(crate) struct Trace {
    /// The index of the snapshot from which they started.
    pub(crate) start: u32,
    pub(crate) times: std::ops::RangeInclusive<crate::Timestamp>,
    /// As in [`Work::replaced`].
    pub(crate) replaced: Vec<WorkPath>,
}

/// A file or package that no rollback can put back, as an executor left it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct DependencyEdit {
    pub(crate) path: WorkPath,
    pub(crate) status: u64,
}

/// What executors have left behind them.
#[derive(Debug, Clone, Default)]
pub(crate) struct Processes {
    pub(crate) left: Vec<Left>,
    /// Whether any were alive at the latest snapshot, and so may have written since.
    pub(crate) may_have_written: bool,
    /// Files of the candidate that checks write to.
    pub(crate) rewritten_by_checks: Arc<BTreeSet<WorkPath>>,
    /// The latest round that has an account, and those of all its executors. They are claims.
    pub(crate) accounts: Option<(u32, Vec<Arc<str>>)>,
    /// Paths whose denied write the user has been told of.
    pub(crate) denied: Vec<String>,
    pub(crate) has_told_of_renames: bool,
}

/// The processes that one executor episode left running.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Left {
    pub(crate) episode: EpisodeId,
    pub(crate) agent: String,
    pub(crate) round: u32,
    pub(crate) gui: bool,
    /// The service requirements of its step.
    pub(crate) serves: Vec<RequirementId>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) trees: Vec<String>,
}

/// Processes that a step started, and that are to keep running.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct StartedService<'a> {
    /// The executor's episode.
    pub episode: EpisodeId,
    /// Its round.
    pub round: u32,
    /// Whether that was a GUI step, so that they may have windows.
    pub gui: bool,
    /// The requirements that they serve.
    pub requirements: &'a [RequirementId],
    /// The [names](crate::agent::Outcome::trees) that find them.
    pub trees: &'a [String],
}

impl RunState {
    fn serves(&self, left: &Left, wanted: impl Fn(&Requirement) -> bool) -> bool {
        self.settings.keep_services || self.contract.each(&left.serves).any(|req| req.terms.service && wanted(req))
    }

    pub(crate) fn is_service(&self, left: &Left) -> bool {
        self.serves(left, |requirement| !requirement.terms.retired)
    }

    /// Audits see the windows of GUI steps, so those stay on the user's screen. Elsewhere they stay if any GUI
    /// requirement asks for it, since a later step works on in the window that an earlier one opened.
    pub(crate) fn outlives_the_run(&self, left: &Left) -> bool {
        let is_served = self.serves(left, Requirement::is_required);
        let is_asked_for =
            || is_served || self.contract.required().any(|req| req.terms.service && req.surface == Surface::Gui);
        match self.environment.screen {
            _ if !left.gui => is_served,
            Screen::Shared => true,
            // A run that goes on gets a new one.
            Screen::Virtual => self.end == Some(End::Complete) && is_asked_for(),
            Screen::None => is_asked_for(),
        }
    }

    /// The episodes whose leftovers no one asked to keep.
    pub(crate) fn strays(&self) -> impl Iterator<Item = EpisodeId> {
        self.processes.left.iter().filter(|left| !left.gui && !self.is_service(left)).map(|left| left.episode)
    }

    /// The episodes whose services end with the run.
    pub(crate) fn passing_services(&self) -> impl Iterator<Item = EpisodeId> {
        self.processes.left.iter().filter(|left| !left.gui && !self.outlives_the_run(left)).map(|left| left.episode)
    }

    /// The services that can be looked for, and that the run has not seen end.
    pub fn services(&self) -> impl Iterator<Item = StartedService<'_>> {
        let is_kept = |left: &Left| self.is_service(left) || self.outlives_the_run(left);
        let services = self.processes.left.iter().filter(move |left| is_kept(left) && !left.trees.is_empty());
        services.map(|Left { episode, round, gui, serves, trees, .. }| StartedService {
            episode: *episode,
            round: *round,
            gui: *gui,
            requirements: serves,
            trees,
        })
    }

    pub(crate) fn has_live_service(&self) -> bool {
        self.processes.left.iter().any(|left| self.is_service(left))
    }

    pub(crate) fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.pending.iter().flat_map(|work| &work.findings)
    }
}
