//! What a pass rests on.

use serde::{Deserialize, Serialize};

/// Whether a check proves a pass.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    /// The requirement's check was red before the work and green after it, and the auditor agreed.
    Check,
    /// The auditor's judgement decides. [`Grounds`] says what a check adds to it.
    Judgement,
}

/// What a requirement's own check showed when an auditor passed it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Grounds {
    /// It was red before the work, and the work turned it green.
    CheckTurned,
    /// It turned green, but the run wrote or changed the script or the tests that it runs.
    CheckWritten,
    /// It is green and was not red before the work, as is right for "delete nothing".
    CheckHeld,
    /// It is green, but has also failed with nothing changed.
    CheckFlaky,
    /// There is none.
    NoCheck,
}

impl Grounds {
    /// Whether this is proof.
    pub fn basis(self) -> Basis {
        if self == Self::CheckTurned { Basis::Check } else { Basis::Judgement }
    }
}
