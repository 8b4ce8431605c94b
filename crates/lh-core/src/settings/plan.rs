//! Steps that the user wrote.

use serde::{Deserialize, Serialize};

use crate::RequirementId;
use crate::check::Check;

/// One line of the user's plan: a requirement, and the step that meets it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct PlanItem {
    /// What is to be done.
    pub text: String,
    /// What must then be green.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check: Option<Check>,
    /// The earlier items that it needs, by their [ids](Self::id).
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub depends_on: Vec<RequirementId>,
    /// It sends, pays or publishes.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub irreversible: bool,
}

impl PlanItem {
    /// The most that an item's text and check may hold, in bytes.
    pub const LONGEST: usize = 7_500;

    /// An item with no check.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// The requirement that the item at `index` becomes: `R1` for the first.
    pub fn id(index: usize) -> RequirementId {
        RequirementId::new(format!("R{}", index + 1))
    }

    /// Why this cannot be the item at `index`.
    pub(crate) fn fault(&self, index: usize) -> Option<String> {
        let check = self.check.as_ref().map(Check::to_string);
        let later = self.depends_on.iter().find(|id| (0..index).all(|earlier| Self::id(earlier) != **id));
        let fault = if self.text.trim().is_empty() || check.as_ref().is_some_and(|check| check.trim().is_empty()) {
            "is empty, or has an empty check".into()
        } else if self.text.len() + check.map_or(0, |check| check.len()) > Self::LONGEST {
            format!("is longer than {} bytes; split it", Self::LONGEST)
        } else {
            format!("depends on {}, which does not come before it", later?)
        };
        Some(format!("item {} of the plan {fault}", index + 1))
    }
}
