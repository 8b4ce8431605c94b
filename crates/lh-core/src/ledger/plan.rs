//! What the manager can ask for.

use serde::{Deserialize, Serialize};

use crate::agent::Role;
use crate::check::Check;
use crate::{CheckId, RequirementId};

/// The manager's choice of what happens next.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "next", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Route {
    /// One executor step.
    Step(Step),
    /// An audit with no work.
    #[non_exhaustive]
    Audit {
        /// The requirements to judge.
        requirements: Vec<RequirementId>,
    },
    /// A look into the run's history.
    #[non_exhaustive]
    Recall {
        /// An id, or words to search for.
        query: String,
    },
    /// A return to an earlier round's result.
    #[non_exhaustive]
    Rollback {
        /// The round, or 0 for the start of the run.
        to_round: u32,
    },
    /// A wait for something outside the run, with no model call.
    #[non_exhaustive]
    Wait {
        /// The check to poll.
        until: Check,
        /// The most seconds to wait.
        timeout: u64,
    },
    /// A question for the user.
    #[non_exhaustive]
    Ask {
        /// The question.
        question: String,
        /// Answers to choose from.
        choices: Vec<String>,
        /// What to go on with if nobody answers.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        assumption: Option<String>,
    },
    /// A request to complete the run.
    Done,
    /// The goal cannot be reached without a person.
    #[non_exhaustive]
    Blocked {
        /// Why not.
        reason: String,
    },
}

/// The kind of state that a step changes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Surface {
    /// Files and processes.
    #[default]
    Cli,
    /// Desktop or browser applications.
    Gui,
}

impl Surface {
    pub(crate) fn executor(self) -> Role {
        match self {
            Self::Cli => Role::CliExecutor,
            Self::Gui => Role::GuiExecutor,
        }
    }

    pub(crate) fn auditor(self) -> Role {
        match self {
            Self::Cli => Role::CliAuditor,
            Self::Gui => Role::GuiAuditor,
        }
    }
}

/// One bounded piece of work.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Step {
    /// Terminal or desktop.
    pub surface: Surface,
    /// What to do.
    pub goal: String,
    /// The requirements that it will finish.
    pub requirements: Vec<RequirementId>,
    /// Observable signs of success.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub acceptance: Vec<String>,
    /// What to leave alone.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub boundaries: Vec<String>,
    /// Earlier rounds that the executor should know about.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub related_rounds: Vec<u32>,
    /// Checks that it may turn red. They then block only completion.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub may_break: Vec<CheckId>,
    /// It sends, pays or publishes.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub irreversible: bool,
    /// It cannot succeed without changing a file.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub changes_files: bool,
    /// No other step may work beside it in a lane.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub alone: bool,
}

impl Step {
    /// The length of its words.
    pub(crate) fn size(&self) -> usize {
        self.acceptance.iter().chain(&self.boundaries).chain([&self.goal]).map(String::len).sum()
    }
}
