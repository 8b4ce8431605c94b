//! The named states in which a run waits for a person.

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

/// A point that the run cannot pass without a person.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "gate", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Gate {
    /// The manager asks something. A message answers it.
    #[non_exhaustive]
    Question {
        /// The question.
        question: String,
        /// Answers to choose from.
        choices: Vec<String>,
        /// What to go on with if nobody answers.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        assumption: Option<String>,
    },
    /// The manager sees no way on. A message, an approval or a resume tries again.
    #[non_exhaustive]
    Blocked {
        /// Why not.
        reason: String,
    },
    /// The run goes in circles. A message, an approval or a resume tries again.
    Stall(Stall),
    /// A budget is used up. Raising it goes on.
    #[non_exhaustive]
    Budget {
        /// Which one.
        budget: BudgetKind,
    },
    /// Something needs a yes. A message that says anything else objects, and goes to the manager.
    Approval(Approval),
}

/// The ways of going in circles.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "stall", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Stall {
    /// Rounds passed with nothing verified.
    #[non_exhaustive]
    NoProgress {
        /// How many.
        rounds: u32,
    },
    /// The manager's replies were refused, one after another.
    #[non_exhaustive]
    Refusals {
        /// How many.
        replies: u32,
    },
    /// The manager had the run wait, time after time, with no step between.
    #[non_exhaustive]
    Waits {
        /// How often.
        waits: u32,
    },
    /// The manager took turns without giving the executor a step.
    #[non_exhaustive]
    NoSteps {
        /// How many.
        turns: u32,
    },
}

/// The four budgets.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BudgetKind {
    /// Executor steps.
    Rounds,
    /// Money.
    Cost,
    /// Tokens.
    Tokens,
    /// Time.
    Time,
}

/// What a person is asked to approve.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "approval", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Approval {
    /// The first contract.
    Contract,
    /// Writes to folders outside the workspace.
    #[non_exhaustive]
    OutsideWrites {
        /// The folders.
        paths: Vec<Utf8PathBuf>,
    },
    /// The next step.
    #[non_exhaustive]
    Step {
        /// What it does.
        goal: String,
        /// Whether it sends, pays or publishes.
        irreversible: bool,
    },
    /// Completion of verified work.
    Completion,
}

impl Gate {
    /// A stable name for scripts.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Question { .. } => "question",
            Self::Blocked { .. } => "blocked",
            Self::Stall(_) => "stalled",
            Self::Budget { budget: BudgetKind::Rounds } => "max_rounds",
            Self::Budget { budget: BudgetKind::Cost } => "max_cost",
            Self::Budget { budget: BudgetKind::Tokens } => "max_tokens",
            Self::Budget { budget: BudgetKind::Time } => "max_time",
            Self::Approval(_) => "approval",
        }
    }
}
