//! What a run knows: its contract, its rounds, and the evidence behind them.

mod audit;
mod checks;
mod contract;
mod evidence;
mod grounds;
mod guard;
mod issue;
mod plan;
mod round;

pub use audit::{Assessment, AuditKind, ContractVerdict, Finding, FindingKind, Integrity, Score};
pub use checks::{CheckOwner, CheckState, Reading, TestChanges};
pub(crate) use checks::{Checks, Watch};
pub use contract::{Amendment, App, Assumption, Requirement, RequirementStatus, Specification, Terms};
pub(crate) use contract::{Contract, Pass};
pub use evidence::{Evidence, Source};
pub use grounds::{Basis, Grounds};
pub(crate) use guard::GUARD;
pub use guard::GuardedSuite;
pub use issue::{Issue, IssueTurn};
pub use plan::{Route, Step, Surface};
pub(crate) use round::Mark;
pub use round::{Checkpoint, Rollback, RollbackCause, Round, RoundOutcome, UndoneFile};

use serde::{Deserialize, Serialize};

/// The state of the work and of the contract that a verdict belongs to. Two can only be compared.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    /// Moves when an executor starts or files change.
    pub(crate) generation: u64,
    /// Moves when the contract is edited or the goal amended.
    pub(crate) revision: u32,
}
