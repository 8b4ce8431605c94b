//! Decisions that only the machine reads.

use std::sync::Arc;

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use super::scoreboard::WrapUp;
use super::task::Task;
use super::work::{DependencyEdit, Left, Work};
use crate::journal::{Approval, Bookkeeping, End, Event, Wait};
use crate::ledger::{Mark, Route, Stamp, UndoneFile, Watch};
use crate::workspace::{Snapshot, WorkPath};
use crate::{CheckId, EpisodeId, EvidenceId, RequirementId, SnapshotId};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "memo", rename_all = "snake_case")]
pub(crate) enum Memo {
    Scheduled {
        task: Task,
    },
    /// The run will end as soon as it safely can.
    Halting {
        end: End,
    },
    /// A complete run is open again.
    Reopened,
    /// This letter is in the journal.
    Received {
        letter: String,
    },
    /// A person acted at a gate or sent a message, so the counts towards a stall start again.
    Intervened,
    Approved {
        approval: Approval,
    },
    BudgetSet {
        budget: crate::settings::Budget,
    },

    /// The manager's reply counts towards a stall.
    Refused,
    /// The plan asks to write to these folders.
    Wants {
        outside_writes: Vec<Utf8PathBuf>,
    },
    /// The plan's contract review is over. If `sent_back`, the next plan is reviewed again.
    Reviewed {
        sent_back: bool,
    },
    /// The plan goes on by this route: its next step, or at the end of its queue, `done`.
    Dequeued {
        route: Route,
    },
    /// A run with a score and no target goes by this route towards completion, with no plan.
    WrappingUp {
        stage: WrapUp,
        route: Route,
    },
    /// The contract as it now stands is the user's own.
    Given,
    /// The latest auditor's reply to the user, in case the run completes in this state.
    Drafted {
        stamp: Stamp,
        reply: Arc<str>,
    },
    /// The auditor's commit subjects, for the latest round and for all of the work.
    Titled {
        subject: Option<Arc<str>>,
        title: Option<Arc<str>>,
    },
    /// A requirement's check is no longer a draft.
    Bound {
        requirement: RequirementId,
    },

    /// Readings no longer count, nor, with `verdicts`, do verdicts.
    Lapsed {
        verdicts: bool,
    },
    /// Readings that rest on an earlier build no longer count.
    WarmLapsed,
    /// What a check's rest depends on from now on.
    Watching {
        check: CheckId,
        watch: Watch,
    },
    /// The check's green reading is also that of those that shared its last one, with these changes.
    Shared {
        check: CheckId,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        joined: Vec<CheckId>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        parted: Vec<CheckId>,
    },
    /// Something that these checks, and any identical ones, watch may have changed.
    Disturbed {
        checks: Vec<CheckId>,
    },
    /// The latest round wrote or changed what these red checks run.
    ChecksRewritten {
        checks: Vec<CheckId>,
    },
    /// The checks are run for a baseline.
    Baselining,
    /// The executor starts from the present snapshot and readings.
    Baselined {
        ignored: Option<u64>,
    },
    /// An executor's account of its work.
    Claimed {
        account: Arc<str>,
        conversation: Option<String>,
    },
    /// The open round's work as it now stands. The executor last changed `reclaimed`, not the user.
    Frozen {
        work: Work,
        reclaimed: Vec<WorkPath>,
    },
    /// Processes that an executor left behind changed files that need a ruling.
    Strayed {
        work: Work,
    },
    /// These files changed after the executor had died with the harness.
    EditedAfterwards {
        paths: Vec<WorkPath>,
    },
    /// These paths outside the work changed while no executor ran.
    EditedAside {
        paths: Vec<WorkPath>,
    },
    /// All the rejected changes that no rollback could undo, and that are still there.
    RejectedEdits {
        edits: Vec<DependencyEdit>,
    },
    /// The second auditor said no to this state, and is not asked about it again.
    Dissented {
        stamp: Stamp,
    },
    /// The step had to change files, and has changed none.
    Unchanged,
    /// The executor was told once that nothing changed.
    Nudged,
    /// Checks write to these files of the candidate, so an auditor may too.
    Rewritten {
        paths: Vec<WorkPath>,
    },
    /// The auditor blamed this check rather than the work.
    Faulty {
        check: CheckId,
    },
    /// These tests turned green.
    Mended {
        check: CheckId,
        tests: Vec<String>,
    },
    /// The suite's latest reading joins its floor. Of the earlier ones, those with this evidence stay.
    FloorRaised {
        check: CheckId,
        kept: Vec<EvidenceId>,
    },
    /// The step added these tests to the suite, or with no names the suite itself, and they do not pass.
    TestsAdded {
        check: CheckId,
        tests: Vec<String>,
    },
    /// The step added these tests to the suite, and they fail, as the user asked.
    TestsWanted {
        check: CheckId,
        tests: Vec<String>,
    },
    /// An audit found all pending work honest.
    Cleared,
    Seconded {
        requirement: RequirementId,
        stamp: Stamp,
    },
    /// Verified state moved. Progress that is not `solid` only excuses its own round.
    Progressed {
        solid: bool,
    },
    /// The workspace is now `snapshot`, and builds on `to`.
    Restored {
        snapshot: Snapshot,
        to: Mark,
    },
    /// A rollback took these files away, and `saved` keeps them.
    Undone {
        saved: SnapshotId,
        paths: Vec<WorkPath>,
    },
    /// The open round's work was never frozen, and is rolled back. This snapshot keeps it.
    Abandoned {
        saved: SnapshotId,
    },
    /// The evidence of its pass is of work that is no longer there.
    PassUndone {
        requirement: RequirementId,
    },
    /// These are again as they were before their rollback.
    Returned {
        files: Vec<UndoneFile>,
    },
    /// The run goes on on this branch.
    OnBranch {
        branch: String,
    },
    /// A snapshot was taken for completion. If `disturbed`, files had changed since the one before.
    ClosingPass {
        disturbed: bool,
    },

    LeftRunning {
        left: Left,
    },
    Swept {
        episodes: Vec<EpisodeId>,
    },
    /// An episode is launched again.
    Retrying,
    /// A person may have lifted the limits, so every backend gets another try.
    #[serde(rename = "rested")]
    CooldownsLifted,
    /// The run was alive this much longer than its last entry shows.
    Lived {
        millis: u64,
    },
    /// A backend is not launched until the wait is over.
    #[serde(rename = "resting")]
    CooldownStarted {
        #[serde(rename = "rest")]
        wait: Wait,
    },
}

impl From<Memo> for Event {
    fn from(memo: Memo) -> Self {
        Self::Bookkeeping(Bookkeeping(memo))
    }
}
