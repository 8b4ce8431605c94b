//! Everything that can happen in a run.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Awaited, Awaiting, End, Gate, LaneEvent, Note};
use crate::agent::{Ending, Fault, Role, Usage};
use crate::check::Status;
use crate::desk::Screenshot;
use crate::ledger::{
    Amendment, Assessment, Assumption, AuditKind, Basis, Checkpoint, Evidence, Finding, GuardedSuite, IssueTurn,
    RequirementStatus, Rollback, RoundOutcome, Route, Score, Specification, Stamp, Step, Terms, TestChanges,
};
use crate::machine::Memo;
use crate::score::Measurement;
use crate::settings::{Backend, Environment, Settings};
use crate::time::millis;
use crate::workspace::{Snapshot, WorkPath};
use crate::{BlobId, CheckId, EpisodeId, EvidenceId, RequirementId, RunId, SnapshotId, Timestamp};

/// A fact or a decision. Applying one needs no policy, so old journals replay under new rules.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event {
    /// The run began.
    #[non_exhaustive]
    Started {
        /// Its name.
        run: RunId,
        /// The user's words.
        goal: String,
        /// Its resolved settings.
        settings: Arc<Settings>,
        /// Where it works.
        environment: Arc<Environment>,
    },
    /// A process took the run up again.
    #[non_exhaustive]
    Resumed {
        /// New settings, if they differ.
        settings: Option<Arc<Settings>>,
        /// New surroundings, if they differ.
        environment: Option<Arc<Environment>>,
    },
    /// A worker began a slice of the run.
    #[non_exhaustive]
    Placed {
        /// Its name.
        worker: String,
        /// New surroundings, if they differ.
        environment: Option<Arc<Environment>>,
    },
    /// The run's worker was lost, and another took its place. Files moved; desktop and service state did not.
    #[non_exhaustive]
    TakenOver,
    /// The user added to the goal.
    Amended(Amendment),
    /// Nobody answered the manager's question, and the run goes on.
    Assumed(Assumption),
    /// The manager weighed the user's latest messages against the assumptions.
    #[non_exhaustive]
    Answered {
        /// The questions that they answer, whose assumptions no longer hold.
        questions: Vec<String>,
    },
    /// Spec mode wrote its documents.
    Specified(Specification),
    /// A requirement was added or reworded.
    #[non_exhaustive]
    RequirementSet {
        /// Which one.
        id: RequirementId,
        /// What it now demands.
        terms: Terms,
    },
    /// The manager asked for a change that needs the auditor's approval.
    #[non_exhaustive]
    ChangeProposed {
        /// The requirement.
        id: RequirementId,
        /// What it would demand.
        terms: Terms,
    },
    /// The auditor did not approve a proposed change.
    #[non_exhaustive]
    ChangeRefused {
        /// The requirement.
        id: RequirementId,
    },
    /// The manager chose what comes next.
    #[non_exhaustive]
    Planned {
        /// Its choice.
        route: Route,
        /// Its reasons, in short.
        reasoning: String,
    },
    /// What follows the step that was just planned, unless there is news.
    #[non_exhaustive]
    Queued {
        /// The further steps, in order.
        steps: Vec<Step>,
        /// Whether the run then closes, with no turn of the manager.
        then_done: bool,
        /// Whether the user wrote them.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        by_user: bool,
    },
    /// The manager noted something about the project.
    #[non_exhaustive]
    Learned {
        /// One line.
        lesson: String,
    },
    /// A step was taken on.
    #[non_exhaustive]
    RoundStarted {
        /// Counted from 1.
        round: u32,
        /// The step.
        step: Step,
    },
    /// An agent is about to be launched.
    #[non_exhaustive]
    EpisodeStarted {
        /// Its number.
        episode: EpisodeId,
        /// The round that is under way or being planned.
        round: u32,
        /// Its part.
        role: Role,
        /// What it is launched for.
        duty: Duty,
        /// Who plays it.
        backend: Backend,
        /// What it is told.
        prompt: BlobId,
        /// The lane in which it works, beside other episodes.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        lane: Option<u32>,
    },
    /// An episode got its one outcome.
    #[non_exhaustive]
    EpisodeEnded {
        /// Its number.
        episode: EpisodeId,
        /// How it ended.
        ending: Ending,
        /// What it used, with configured prices applied.
        usage: Usage,
        /// What it did with its tools.
        tools: ToolUse,
        /// Its whole reply.
        reply: Option<BlobId>,
    },
    /// Something happened to a step that works ahead of its turn.
    Lane(LaneEvent),
    /// A picture of the screen or the browser was stored.
    Pictured(Screenshot),
    /// The harness could not capture the screen after a GUI step.
    #[non_exhaustive]
    CaptureFailed {
        /// Why not.
        reason: String,
    },
    /// The workspace was stored.
    #[non_exhaustive]
    Snapshotted {
        /// Its content.
        snapshot: Snapshot,
        /// Files that changed while no executor ran. An automatic rollback keeps them.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        outside_edits: Vec<WorkPath>,
    },
    /// With no overlay in force, what a check or a read-only role wrote was undone.
    #[non_exhaustive]
    WritesUndone {
        /// The snapshot that keeps it.
        saved: SnapshotId,
        /// The files.
        paths: Vec<WorkPath>,
    },
    /// The project's suites were looked for, for the first time or with a new result.
    #[non_exhaustive]
    SuitesFound {
        /// All that it has now.
        suites: Vec<GuardedSuite>,
    },
    /// A check ran.
    #[non_exhaustive]
    Checked {
        /// Which one.
        check: CheckId,
        /// What it showed.
        status: Status,
        /// Its summary and output.
        evidence: Evidence,
        /// The head and tail of its output, unless it passed.
        #[serde(default, skip_serializing_if = "String::is_empty")]
        excerpt: String,
        /// How long it took.
        #[serde(rename = "duration_ms", with = "millis")]
        duration: Duration,
        /// The tests that it ran.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        tests: Option<TestChanges>,
        /// Whether it started from what an earlier run of it built.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        warm: bool,
    },
    /// The score was measured.
    Measured(Measurement),
    /// The files that a measurement was of are accepted.
    #[non_exhaustive]
    ScoreKept {
        /// The measurement's evidence.
        evidence: EvidenceId,
    },
    /// A check failed, and then passed with nothing changed.
    #[non_exhaustive]
    Flaky {
        /// Which one.
        check: CheckId,
    },
    /// A step broke what passed before it.
    #[non_exhaustive]
    Regression {
        /// The check that shows it.
        check: CheckId,
        /// The tests that broke, where the check names them.
        tests: Vec<String>,
    },
    /// Red checks go straight back to the executor.
    #[non_exhaustive]
    Repairing {
        /// Which ones.
        checks: Vec<CheckId>,
    },
    /// A check or the auditor showed that an executor's claim was untrue.
    #[non_exhaustive]
    ClaimRefuted,
    /// A change awaits the auditor's ruling.
    FindingRaised(Finding),
    /// The auditor ruled on a finding.
    #[non_exhaustive]
    FindingRuled {
        /// Its id.
        finding: String,
        /// Whether the change may stay.
        approved: bool,
    },
    /// An auditor gave a usable answer.
    Audited(Assessment),
    /// An audit passed a requirement.
    #[non_exhaustive]
    Verified {
        /// Which one.
        requirement: RequirementId,
        /// What the pass rests on.
        basis: Basis,
        /// The state that was audited.
        stamp: Stamp,
        /// What the auditor saw.
        evidence: Evidence,
    },
    /// A requirement's status changed in any other way.
    #[non_exhaustive]
    StatusChanged {
        /// Which one.
        requirement: RequirementId,
        /// Where it now stands.
        status: RequirementStatus,
        /// Why. An auditor's evidence withdraws an earlier pass; a rollback has none.
        evidence: Option<Evidence>,
    },
    /// The auditor scored a criterion of the rubric.
    Scored(Score),
    /// An issue was opened, closed or reopened.
    #[non_exhaustive]
    IssueChanged {
        /// Its name.
        id: String,
        /// What is wrong.
        title: String,
        /// What happened, and why.
        turn: IssueTurn,
    },
    /// Verified work became a checkpoint.
    Checkpointed(Checkpoint),
    /// The workspace was restored.
    RolledBack(Rollback),
    /// The user restored some files while no process had the run. The next snapshot shows them as their edits.
    #[non_exhaustive]
    FilesRestored {
        /// The files.
        paths: Vec<WorkPath>,
        /// The snapshot that keeps what was there before.
        saved: SnapshotId,
    },
    /// A round is over.
    #[non_exhaustive]
    RoundEnded {
        /// Which one.
        round: u32,
        /// How.
        outcome: RoundOutcome,
        /// Why, on one line.
        reason: String,
    },
    /// The manager will be told something.
    Noted(Note),
    /// Rounds passed without progress, so roles move to their `escalate` backends.
    #[non_exhaustive]
    Escalated,
    /// The sandbox seems to have refused a write outside the workspace.
    #[non_exhaustive]
    WriteDenied {
        /// The path in the error message.
        path: String,
    },
    /// The sandbox's mounts seem to have refused an agent a rename. It is recorded once.
    RenameDenied,
    /// A backend did without something that it was asked for.
    #[non_exhaustive]
    BackendWarned {
        /// Whose episode it was.
        role: Role,
        /// What it did without, and why.
        message: String,
    },
    /// The next episode must wait for a provider.
    WaitStarted(Wait),
    /// The wait is over.
    #[non_exhaustive]
    WaitEnded,
    /// The run waits for a check, at the manager's request.
    AwaitStarted(Awaiting),
    /// It no longer does.
    #[non_exhaustive]
    AwaitEnded {
        /// Why not.
        end: Awaited,
    },
    /// The run needs a person.
    GateOpened(Gate),
    /// It no longer does.
    #[non_exhaustive]
    GateClosed,
    /// The run is over, until it is resumed.
    Ended(End),
    /// The reply writer's answer was kept.
    #[non_exhaustive]
    Replied {
        /// Empty if the writer was skipped or failed.
        text: String,
    },
    /// The machine's own bookkeeping.
    Bookkeeping(Bookkeeping),
}

impl Event {
    /// The evidence that it records, if it has any.
    pub fn evidence(&self) -> Option<&Evidence> {
        match self {
            Self::Checked { evidence, .. } | Self::Verified { evidence, .. } => Some(evidence),
            Self::StatusChanged { evidence, .. } => evidence.as_ref(),
            Self::Audited(assessment) => Some(&assessment.evidence),
            Self::Measured(measurement) => Some(&measurement.evidence),
            Self::Scored(score) => Some(&score.evidence),
            Self::IssueChanged { turn, .. } => Some(&turn.evidence),
            _ => None,
        }
    }
}

/// A detail that only the state machine reads.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Bookkeeping(pub(crate) Memo);

/// What an episode is launched for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Duty {
    /// Writing the specification and the first contract.
    Specify,
    /// Choosing what comes next.
    Plan,
    /// Doing a step.
    Execute,
    /// Mending what the checks showed.
    Repair,
    /// Inspecting.
    Audit(AuditKind),
    /// Writing the final reply.
    Reply,
}

impl Duty {
    /// A word or two for a console or a file name.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Specify => "specify",
            Self::Plan => "plan",
            Self::Execute => "execute",
            Self::Repair => "repair",
            Self::Audit(AuditKind::Review) => "contract review",
            Self::Audit(AuditKind::Work | AuditKind::Look) => "audit",
            Self::Audit(AuditKind::Closing) => "closing audit",
            Self::Audit(AuditKind::Second) => "second audit",
            Self::Reply => "reply",
        }
    }
}

/// What an episode did with its tools.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ToolUse {
    /// Whether the backend reports every call, so that the counts can be relied on.
    pub reported: bool,
    /// Calls in all.
    pub calls: u32,
    /// Calls that were the same as the one before.
    pub repeated: u32,
    /// Times that the backend folded its context.
    pub compactions: u32,
    /// Calls that had no result when the episode ended.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub in_flight: Vec<String>,
}

impl ToolUse {
    pub(crate) fn may_have_acted(&self) -> bool {
        !self.reported || self.calls > 0
    }
}

/// A backend that will not serve for a while.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Wait {
    /// Who is unavailable.
    pub backend: Backend,
    /// When to try again, by the wall clock.
    pub until: Timestamp,
    /// What the provider said.
    pub fault: Fault,
}
