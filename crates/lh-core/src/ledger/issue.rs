//! The problems that evidence showed.

use serde::{Deserialize, Serialize};

use super::Evidence;

/// A problem that an audit or a regression showed. Only evidence closes it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Issue {
    /// Its name.
    pub id: String,
    /// What is wrong.
    pub title: String,
    /// Each time that it was opened or closed, oldest first.
    pub history: Vec<IssueTurn>,
    /// The round whose files showed it when evidence last opened it.
    pub(crate) seen_in: u32,
    /// The same for the evidence that has closed it since.
    pub(crate) fixed_in: Option<u32>,
}

impl Issue {
    /// Whether it is unresolved.
    pub fn is_open(&self) -> bool {
        self.history.last().is_some_and(|turn| turn.open)
    }

    /// The evidence that last opened it, or that last closed it.
    pub(crate) fn last(&self, open: bool) -> Option<&Evidence> {
        self.history.iter().rfind(|turn| turn.open == open).map(|turn| &turn.evidence)
    }
}

/// One opening or closing of an issue.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct IssueTurn {
    /// Whether it was opened, rather than closed.
    pub open: bool,
    /// Why.
    pub evidence: Evidence,
    /// Whether a rollback took its fix away or brought it back, so that this earlier evidence holds again.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub by_rollback: bool,
}
