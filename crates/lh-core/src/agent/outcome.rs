//! How an episode ended.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Usage;
use crate::Timestamp;
use crate::workspace::WorkPath;

/// The one result of an episode.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Outcome {
    /// How it ended.
    pub ending: Ending,
    /// The final text, whole. A schema answer is given as its JSON text.
    pub reply: String,
    /// What this episode alone used, however it ended.
    pub usage: Usage,
    /// The name under which the conversation can be continued.
    pub conversation: Option<String>,
    /// Existing workspace paths that a frozen episode changed or removed in its overlay.
    pub touched: Vec<WorkPath>,
    /// Whether an executor left processes running.
    pub leftovers: bool,
    /// Names by which another process can find those, such as that of `lh_sandbox::Tree`.
    pub trees: Vec<String>,
    /// What the episode was asked for and had to do without, such as an effort. The user is told each once.
    pub warnings: Vec<String>,
}

impl Outcome {
    /// An episode that ran to its end and gave this reply.
    pub fn finished(reply: impl Into<String>) -> Self {
        Self { reply: reply.into(), ..Self::ended(Ending::Finished) }
    }

    /// An episode that ended in this way, with no reply.
    pub fn ended(ending: Ending) -> Self {
        Self {
            ending,
            reply: String::new(),
            usage: Usage::default(),
            conversation: None,
            touched: Vec::new(),
            leftovers: false,
            trees: Vec::new(),
            warnings: Vec::new(),
        }
    }

    /// Adds what the episode used.
    #[must_use]
    pub fn with_usage(self, usage: Usage) -> Self {
        Self { usage, ..self }
    }
}

/// The ways in which an episode ends. Each gets a different answer from the loop.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Ending {
    /// The backend gave its terminal event of success.
    Finished,
    /// It ran into one of its own time limits.
    #[non_exhaustive]
    TimedOut {
        /// Which limit.
        limit: Limit,
    },
    /// It was cancelled, or the harness died under it.
    Interrupted,
    /// It reached the run's cost or token budget.
    OverBudget,
    /// The model's provider refused or failed.
    Provider(Fault),
    /// The backend could not start, or ended without ever reaching its model.
    #[non_exhaustive]
    Setup {
        /// The cause, with the backend's error output.
        message: String,
        /// What the user can do about it.
        hint: Option<String>,
    },
    /// The backend ran, and failed for any other reason.
    #[non_exhaustive]
    Failed {
        /// The cause, with the backend's error output.
        message: String,
    },
}

impl Ending {
    /// It ran into this limit.
    pub fn timed_out(limit: Limit) -> Self {
        Self::TimedOut { limit }
    }

    /// The backend never reached its model. `hint` says what the user can do about it.
    pub fn setup(message: impl Into<String>, hint: Option<String>) -> Self {
        Self::Setup { message: message.into(), hint }
    }

    /// The backend ran, and failed through no fault of its provider.
    pub fn failed(message: impl Into<String>) -> Self {
        Self::Failed { message: message.into() }
    }
}

/// One of the three [`Limits`](super::Limits).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Limit {
    /// From start to end.
    Total,
    /// Between two outputs.
    Silence,
    /// From start to the first output.
    FirstOutput,
}

/// A fault on the provider's side.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Fault {
    /// What kind it is.
    pub kind: FaultKind,
    /// The provider's own words.
    pub message: String,
    /// When the provider says that it will serve again.
    pub retry_at: Option<Timestamp>,
    /// What the user can do about it on this backend.
    pub hint: Option<String>,
}

impl Fault {
    /// A fault with no stated reset and no hint.
    pub fn new(kind: FaultKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), retry_at: None, hint: None }
    }

    /// The stated reset, if it is still to come. No limit is longer than a month, so a later one is a misreading.
    pub fn reset_after(&self, now: Timestamp) -> Option<Timestamp> {
        self.retry_at.filter(|&stated| stated > now).map(|stated| stated.min(now + Duration::from_hours(32 * 24)))
    }
}

/// Provider faults, by what mends them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FaultKind {
    /// A rate limit, an overload or a dropped connection: back off and try again.
    Passing,
    /// A usage limit: wait for its reset, or use the fallback backend.
    UsageLimit,
    /// No valid login or key.
    Login,
    /// No credit, or a spend cap that only a person can raise.
    Credit,
    /// The provider does not know the model.
    UnknownModel,
    /// The conversation no longer fits the model's context.
    ContextFull,
    /// The model or its provider declined the request for what it says. The same one would be declined again.
    Refusal,
}

impl FaultKind {
    /// How long to wait after this many such faults in a row, when the provider states no time.
    pub fn back_off(self, faults: u32) -> Duration {
        let (first, longest) = if self == Self::UsageLimit { (30, 1800) } else { (1, 300) };
        Duration::from_secs(u64::min(first << faults.saturating_sub(1).min(16), longest))
    }

    pub(crate) fn needs_a_person(self) -> bool {
        matches!(self, Self::Login | Self::Credit | Self::UnknownModel)
    }
}
