//! What people tell a run, and where it waits to be read.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::PortError;
use crate::settings::Budget;

/// What a person can tell a run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "command", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Command {
    /// Answers the open gate, or else amends the goal. At an approval gate, a plain "yes" approves
    /// [if it cannot be meant otherwise](crate::machine::RunState::is_approved_by), and is else ignored.
    #[non_exhaustive]
    Message {
        /// The user's words.
        text: String,
    },
    /// Says yes at an approval gate, and "go on" at a stall or a blocker. Elsewhere it is ignored.
    Approve,
    /// Likewise, but for one gate alone. Use it to pass on a person's answer, which may come late or twice.
    #[non_exhaustive]
    ApproveGate {
        /// The [number](crate::machine::RunState::gate_number) of the gate that they were shown.
        gate: u32,
    },
    /// Replaces the budget.
    #[non_exhaustive]
    SetBudget {
        /// The new totals.
        budget: Budget,
    },
    /// Ends the run as cancelled.
    #[non_exhaustive]
    Stop {
        /// Gives running processes no grace.
        force: bool,
    },
    /// Leaves the run at its open gate, as if nobody were there. Elsewhere it is ignored.
    Leave,
}

impl Command {
    /// An answer to the open gate, or else an amendment to the goal.
    pub fn message(text: impl Into<String>) -> Self {
        Self::Message { text: text.into() }
    }

    /// A yes to the gate of this [number](crate::machine::RunState::gate_number), and to no other.
    pub const fn approve(gate: u32) -> Self {
        Self::ApproveGate { gate }
    }

    /// New totals for the budget.
    pub const fn set_budget(budget: Budget) -> Self {
        Self::SetBudget { budget }
    }

    /// A stop that lets running processes end cleanly.
    pub const fn stop() -> Self {
        Self::Stop { force: false }
    }

    /// A stop that gives running processes no grace.
    pub const fn force_stop() -> Self {
        Self::Stop { force: true }
    }
}

/// A command in an inbox.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Letter {
    /// Unique within the run, so that a letter that is read again after a crash counts once.
    pub id: String,
    /// What it says.
    pub command: Command,
}

impl Letter {
    /// A letter with this id.
    pub fn new(id: impl Into<String>, command: Command) -> Self {
        Self { id: id.into(), command }
    }
}

/// Commands that wait for a run, perhaps from another process.
#[async_trait]
pub trait Inbox: Send + Sync {
    /// The letters that have not been acknowledged, oldest first.
    async fn letters(&self) -> Result<Vec<Letter>, PortError>;

    /// Removes a letter, which is now in the journal.
    async fn acknowledge(&self, letter: &Letter) -> Result<(), PortError>;

    /// Resolves when there may be a letter. It is dropped and called again freely.
    async fn arrival(&self);

    /// Whether the letter was sent before this process took the run. A resume drops a stop that
    /// was, since it was meant for the process that is gone.
    fn is_inherited(&self, _letter: &Letter) -> bool {
        true
    }
}
