//! Rounds, and everything that happened in them.

use lh_core::ledger::RoundOutcome;
use lh_core::narration::Kind;

use super::{Text, Usage};

views! {
    pub(crate) struct RoundRow {
        pub(crate) index: u32,
        pub(crate) goal: String,
        pub(crate) requirements: Vec<String>,
        /// Null until the round has ended.
        #[cfg_attr(test, ts(type = "Outcome | null"))]
        pub(crate) outcome: Option<RoundOutcome>,
        /// A rollback, at its end or later, has taken its work away.
        pub(crate) undone: bool,
        /// Some of the checks and requirements that regressed in it, even if only for a while.
        pub(crate) regressed: Vec<String>,
        /// Why it ended so, which is the reason for any rework.
        pub(crate) reason: Text,
        pub(crate) repairs: u32,
        pub(crate) files_changed: usize,
        pub(crate) started_at: u64,
        pub(crate) ended_at: Option<u64>,
        pub(crate) usage: Usage,
    }

    /// A round, with the planning that led to it.
    ///
    /// The one after the latest has no `row` or `step`. It holds what has happened since: planning,
    /// the closing audit and the reply.
    pub(crate) struct RoundDetail {
        pub(crate) index: u32,
        pub(crate) row: Option<RoundRow>,
        pub(crate) step: Option<Step>,
        /// In time order.
        pub(crate) moments: Vec<Moment>,
        pub(crate) screenshots: Vec<Screenshot>,
    }

    pub(crate) struct Step {
        pub(crate) goal: String,
        pub(crate) desktop: bool,
        pub(crate) acceptance: Vec<String>,
        pub(crate) boundaries: Vec<String>,
        pub(crate) irreversible: bool,
    }

    pub(crate) struct Screenshot {
        pub(crate) name: String,
        pub(crate) role: Text,
        pub(crate) source: Text,
        pub(crate) at: u64,
        pub(crate) sha256: String,
    }

    /// A moment of the core's narration. Texts that it lacks are empty.
    pub(crate) struct Moment {
        pub(crate) at: u64,
        /// It only chooses the icon, so the page shows a kind that it does not know like any other.
        #[cfg_attr(test, ts(type = "string"))]
        pub(crate) kind: Kind,
        pub(crate) tone: Tone,
        pub(crate) label: Text,
        pub(crate) text: Text,
        pub(crate) aside: Text,
        pub(crate) details: Vec<Detail>,
        pub(crate) quote: String,
        pub(crate) output: String,
        /// The command that the last detail points to.
        pub(crate) command: Option<String>,
        /// The evidence that holds a check's output.
        pub(crate) check: Option<u32>,
        pub(crate) episode: Option<Episode>,
    }

    #[derive(Copy)]
    pub(crate) enum Tone {
        Idle,
        Good,
        Bad,
        Warn,
    }

    pub(crate) struct Detail {
        pub(crate) text: Text,
        /// The files or tests that `text` is the heading of.
        pub(crate) names: Vec<String>,
        /// How many are left out.
        pub(crate) more: usize,
    }

    pub(crate) struct Episode {
        pub(crate) id: u32,
        /// Its answer is an executor's own account.
        pub(crate) is_claim: bool,
        /// Its answer is the reply to the user.
        pub(crate) is_reply: bool,
    }

    pub(crate) struct EpisodeDetail {
        pub(crate) prompt: String,
        pub(crate) reply: Option<String>,
        pub(crate) activities: Vec<Activity>,
    }

    #[serde(tag = "type")]
    pub(crate) enum Activity {
        Text { text: String },
        ToolCall { id: String, name: String, input: String },
        ToolResult { id: String, output: String, failed: bool },
        Compaction,
        Retry { reason: String },
    }

    pub(crate) struct Diff {
        /// The two snapshots, if there are any to compare.
        pub(crate) between: Option<[String; 2]>,
        /// All that differ.
        pub(crate) files: Vec<FileDiff>,
        /// Why these may not be all that changed, or may be more.
        pub(crate) caveat: Option<Text>,
    }

    pub(crate) struct FileDiff {
        pub(crate) path: String,
        pub(crate) change: FileChange,
        /// Where a moved file was.
        pub(crate) moved_from: Option<String>,
        /// What no line shows: its mode, or where it leads.
        pub(crate) note: Option<Text>,
        /// Null if they have to be asked for.
        pub(crate) lines: Option<FileLines>,
    }

    #[serde(tag = "type")]
    pub(crate) enum FileLines {
        /// Unified-diff hunks from the first `@@` on.
        Text { hunks: String },
        Secret,
        Binary,
        TooLarge,
        NotStored,
    }

    #[derive(Copy)]
    pub(crate) enum FileChange {
        Added,
        Modified,
        Moved,
        Removed,
    }

    /// What a rollback would do to the workspace as it is now.
    pub(crate) struct RollbackPreview {
        /// Null for a saved snapshot.
        pub(crate) round: Option<u32>,
        /// Stands for these lists. A rollback that is given it is refused if they no longer hold.
        pub(crate) digest: String,
        pub(crate) restored: Vec<String>,
        /// These are saved first.
        pub(crate) removed: Vec<String>,
        /// Those of both that hold edits of the user's.
        pub(crate) edits: Vec<String>,
        /// These differ, but stay, because no checkpoint holds them.
        pub(crate) left: Vec<String>,
        /// These are gone and stay so, for the same reason.
        pub(crate) lost: Vec<String>,
        /// `left`, `lost` and all else that is not undone, in words.
        pub(crate) unrestored: Vec<Detail>,
    }
}
