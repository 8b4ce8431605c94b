//! A run at a glance.

use lh_core::journal::BudgetKind;

use super::{Check, Criterion, Detail, Page, Requirement, RoundRow, Score, Step, Tally, Text};

views! {
    /// The report's word for a run. Scripts know a dead one as `crashed` here; people are told `why`.
    #[derive(Copy, Default)]
    pub(crate) enum Status {
        Running,
        /// For a person if it has a gate, and otherwise for a provider or a check.
        Waiting,
        Complete,
        Incomplete,
        Blocked,
        Failed,
        Cancelled,
        Crashed,
        /// Its records are damaged, or of another tool. `reason` says which.
        #[default]
        Unreadable,
    }

    pub(crate) struct RunList {
        /// The newest first.
        pub(crate) runs: Vec<RunRow>,
    }

    #[derive(Default)]
    pub(crate) struct RunRow {
        /// Its address here. That is its name, unless another listed run has the same.
        pub(crate) id: String,
        /// The goal, on one line.
        pub(crate) task: String,
        pub(crate) workspace: String,
        /// That folder is no longer there.
        pub(crate) workspace_gone: bool,
        /// The folder of its own in which it works instead.
        pub(crate) checkout: Option<String>,
        pub(crate) status: Status,
        /// Whether a process holds the run.
        pub(crate) live: bool,
        /// Whether a gate is open, even if the process has ended at it, unless the user stopped it there.
        pub(crate) needs_you: bool,
        /// Why it waits, or ended unfinished, in English.
        pub(crate) reason: Option<String>,
        /// The same for people, and for a dead run that it is.
        pub(crate) why: Option<Text>,
        /// The report's word for it, such as `question`, `max_cost`, `stalled` or `rolled_back`.
        pub(crate) reason_code: Option<String>,
        pub(crate) started_at: u64,
        pub(crate) updated_at: u64,
        pub(crate) rounds_run: u32,
        pub(crate) max_rounds: u32,
        pub(crate) tally: Tally,
        pub(crate) usage: Usage,
    }

    /// The first response for a run's page. Its size does not grow with the run.
    pub(crate) struct RunView {
        #[serde(flatten)]
        pub(crate) row: RunRow,
        /// What the commands call it.
        pub(crate) name: String,
        /// The flags with which they find it from any folder. Every command on the page ends with them.
        pub(crate) place_flags: String,
        /// Its checkout is no longer there, as after a merge.
        pub(crate) checkout_gone: bool,
        /// What the user was warned of when it was last started or resumed.
        pub(crate) warnings: Vec<String>,
        /// The number of the latest journal entry.
        pub(crate) seq: u64,
        /// The goal, in the user's words.
        pub(crate) goal: String,
        /// The user's latest messages, oldest first.
        pub(crate) messages: Vec<Message>,
        /// Messages that the run has not taken yet.
        pub(crate) queued_messages: Vec<String>,
        /// What stands in for the answers that the user has not given.
        pub(crate) assumptions: Vec<Assumption>,
        /// When a stop was asked for here that the run has not yet obeyed.
        pub(crate) stopping_since: Option<u64>,
        /// What the user can do about `reason`.
        pub(crate) hint: Option<Text>,
        /// The final reply, in Markdown.
        pub(crate) reply: Option<String>,
        pub(crate) gate: Option<Gate>,
        pub(crate) wait: Option<Wait>,
        pub(crate) awaiting: Option<Awaiting>,
        pub(crate) running: Option<Running>,
        /// Time used up to `updated_at`, or to the last sign of life of a run that died.
        pub(crate) elapsed: u64,
        pub(crate) budget: Budget,
        /// How much of each budget is spent, as the run itself counts.
        pub(crate) spent: Budget,
        /// The first of the steps that are planned and have not begun.
        pub(crate) queue: Page<Step>,
        pub(crate) lanes: Vec<Lane>,
        pub(crate) roles: Vec<RoleRow>,
        pub(crate) isolation: Isolation,
        pub(crate) has_virtual_screen: bool,
        pub(crate) can_roll_back: bool,
        /// How many there have been. Each can change any earlier round.
        pub(crate) rollbacks: u32,
        pub(crate) rolled_back: Option<RolledBack>,
        pub(crate) open_issues: usize,
        pub(crate) total_issues: usize,
        /// The user's checks and the guard. A requirement carries its own.
        pub(crate) checks: Vec<Check>,
        pub(crate) score: Option<Score>,
        pub(crate) protect: Vec<String>,
        pub(crate) rubric: Vec<Criterion>,
        /// The first requirements.
        pub(crate) requirements: Page<Requirement>,
        /// The latest rounds.
        pub(crate) rounds: Page<RoundRow>,
    }

    /// The rollback that the run has ended with.
    pub(crate) struct RolledBack {
        /// The snapshot that keeps what it replaced. A rollback to that undoes it.
        pub(crate) saved: String,
        /// How many files it put back or removed.
        pub(crate) reverted: usize,
        pub(crate) unrestored: Vec<Detail>,
    }

    pub(crate) struct Message {
        pub(crate) text: String,
        /// The question or request that it answers.
        pub(crate) answers: Option<Text>,
    }

    pub(crate) struct Assumption {
        pub(crate) question: String,
        pub(crate) text: String,
    }

    pub(crate) struct Gate {
        /// Names this opening of the gate, so that a late answer never meets another question.
        pub(crate) id: String,
        /// The gate in a sentence.
        pub(crate) summary: Text,
        pub(crate) ask: Ask,
        /// What follows if nobody answers, unless the run just waits.
        pub(crate) assuming: Option<Text>,
    }

    #[serde(tag = "type")]
    pub(crate) enum Ask {
        Question {
            question: String,
            choices: Vec<String>,
        },
        Blocked {
            reason: String,
        },
        Stall,
        Budget {
            #[cfg_attr(test, ts(type = "BudgetKind"))]
            budget: BudgetKind,
        },
        Contract,
        OutsideWrites {
            paths: Vec<String>,
        },
        Step {
            goal: String,
            irreversible: bool,
        },
        Completion,
        /// A kind of gate that only `summary` describes.
        Other,
    }

    pub(crate) struct Wait {
        pub(crate) backend: String,
        pub(crate) until: u64,
        pub(crate) message: String,
    }

    /// A check that the run polls, with no model call.
    pub(crate) struct Awaiting {
        pub(crate) check: String,
        pub(crate) since: u64,
        pub(crate) deadline: u64,
    }

    /// A step that has started before its turn.
    pub(crate) struct Lane {
        pub(crate) number: u32,
        pub(crate) episode: u32,
        pub(crate) goal: String,
        /// When its executor was launched. Null once its work waits to be merged.
        pub(crate) working_since: Option<u64>,
    }

    pub(crate) struct Running {
        pub(crate) episode: u32,
        pub(crate) round: u32,
        pub(crate) role: Text,
        pub(crate) doing: Text,
        pub(crate) backend: Text,
        pub(crate) since: u64,
    }

    pub(crate) struct RoleRow {
        /// As in the report.
        pub(crate) role: &'static str,
        pub(crate) name: Text,
        pub(crate) agent: String,
        pub(crate) model: Option<String>,
        pub(crate) effort: Option<String>,
        pub(crate) episodes: u32,
        pub(crate) usage: Usage,
    }

    #[derive(Copy, Default)]
    pub(crate) struct Usage {
        pub(crate) input_tokens: u64,
        pub(crate) output_tokens: u64,
        /// The sum of the costs that are known, or null if none is.
        pub(crate) cost_usd: Option<f64>,
        /// Some work had no price, so the real cost is higher.
        pub(crate) cost_partial: bool,
    }

    pub(crate) struct Budget {
        pub(crate) max_rounds: u32,
        pub(crate) max_cost_usd: Option<f64>,
        pub(crate) max_tokens: Option<u64>,
        pub(crate) max_time: Option<u64>,
    }

    pub(crate) struct Isolation {
        pub(crate) freeze: String,
        pub(crate) confine: String,
        pub(crate) notes: Vec<String>,
    }
}
