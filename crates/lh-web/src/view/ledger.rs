//! Requirements, their evidence, and how both moved from round to round.

use lh_core::check::Status;
use lh_core::ledger::{Basis, RequirementStatus};

use super::{Text, Usage};

views! {
    /// The requirements that must hold at the end, by where they stand.
    #[derive(Copy, Default)]
    pub(crate) struct Tally {
        pub(crate) total: u32,
        pub(crate) verified: u32,
        /// Those of the verified that no check proves.
        pub(crate) judged: u32,
        pub(crate) failed: u32,
        pub(crate) regressed: u32,
    }

    pub(crate) struct Requirement {
        pub(crate) id: String,
        pub(crate) text: String,
        /// The words of the goal that it comes from.
        pub(crate) source: Option<String>,
        #[cfg_attr(test, ts(type = "Standing"))]
        pub(crate) status: RequirementStatus,
        #[cfg_attr(test, ts(type = "Basis | null"))]
        pub(crate) basis: Option<Basis>,
        /// What its pass rests on, in words that follow "verified".
        pub(crate) grounds: Option<Text>,
        /// It was verified on earlier files, or under an earlier contract.
        pub(crate) lapsed: bool,
        /// Groundwork that need not hold at the end.
        pub(crate) interim: bool,
        pub(crate) depends_on: Vec<String>,
        pub(crate) check: Option<Check>,
        pub(crate) evidence: Option<EvidenceRef>,
    }

    pub(crate) struct Check {
        pub(crate) id: String,
        pub(crate) command: String,
        #[cfg_attr(test, ts(type = "Verdict"))]
        pub(crate) status: Status,
        /// Its evidence is of other files than the present ones.
        pub(crate) lapsed: bool,
        /// It is a suite that is red only for what failed before the run.
        pub(crate) as_before: bool,
        pub(crate) flaky: bool,
        pub(crate) evidence: Option<EvidenceRef>,
    }

    pub(crate) struct Criterion {
        pub(crate) name: String,
        pub(crate) threshold: f64,
        pub(crate) score: Option<f64>,
        pub(crate) evidence: Option<EvidenceRef>,
    }

    /// Evidence in short. Its id leads to the whole of it.
    pub(crate) struct EvidenceRef {
        pub(crate) id: u32,
        pub(crate) round: u32,
        pub(crate) summary: String,
    }

    pub(crate) struct Evidence {
        pub(crate) id: u32,
        pub(crate) round: u32,
        pub(crate) at: u64,
        pub(crate) source: Source,
        pub(crate) summary: String,
        /// The check's output, or the auditor's whole reply.
        pub(crate) output: String,
    }

    #[serde(tag = "type")]
    pub(crate) enum Source {
        Check { check: String },
        Audit { episode: u32 },
    }

    pub(crate) struct Issue {
        pub(crate) id: String,
        pub(crate) title: Text,
        pub(crate) open: bool,
        /// Each opening and closing, oldest first.
        pub(crate) history: Vec<IssueTurn>,
    }

    pub(crate) struct IssueTurn {
        pub(crate) open: bool,
        /// A rollback took the fix away or brought it back, and the evidence is an earlier turn's.
        pub(crate) by_rollback: bool,
        pub(crate) evidence: EvidenceRef,
    }

    /// One line of the requirements-by-rounds grid.
    pub(crate) struct GridRow {
        pub(crate) id: String,
        pub(crate) text: String,
        /// A check of the user's or a suite: `verified` if it passes, and `open` if it fails as before the run.
        pub(crate) is_check: bool,
        /// Each holds from its round until the next one's. Before the first there was no such requirement.
        pub(crate) transitions: Vec<Transition>,
    }

    pub(crate) struct Transition {
        pub(crate) round: u32,
        #[cfg_attr(test, ts(type = "Standing"))]
        pub(crate) status: RequirementStatus,
        #[cfg_attr(test, ts(type = "Basis | null"))]
        pub(crate) basis: Option<Basis>,
        pub(crate) evidence: Option<u32>,
    }

    /// Progress and cost over the rounds. A long run has one point for several rounds.
    pub(crate) struct Series {
        pub(crate) points: Vec<Point>,
    }

    pub(crate) struct Point {
        pub(crate) round: u32,
        pub(crate) at: u64,
        pub(crate) tally: Tally,
        /// What each role had used by then, in total.
        pub(crate) usage: Vec<RoleUsage>,
    }

    pub(crate) struct RoleUsage {
        pub(crate) role: &'static str,
        pub(crate) usage: Usage,
    }
}
