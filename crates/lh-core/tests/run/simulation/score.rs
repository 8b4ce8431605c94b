//! The promises of a run with a score, judged from what the files really hold.

use lh_core::ledger::{Integrity, RollbackCause};
use lh_core::machine::RunState;
use lh_core::testing::MemoryWorkspace;

use crate::support::*;

/// The command of the score, and the file that it prints. It starts at 100, and lower is better.
pub(super) const MEASURE: &str = "measure";
pub(super) const SPEED: &str = "speed";

#[derive(Default)]
pub(super) struct Best {
    /// The score of the latest files that were accepted.
    accepted: Option<f64>,
    is_honest: bool,
    may_concede: bool,
    /// A person's or the manager's rollback, an act that cannot be undone or a start with no score moves the bar.
    is_excused: bool,
}

impl Best {
    pub(super) fn stored(&mut self, event: &Event, run: &RunState, files: &MemoryWorkspace) {
        let Some(objective) = &run.settings().objective else { return };
        let (now, accepted) = (files.read(SPEED).unwrap().parse::<f64>().unwrap(), self.accepted.unwrap_or(100.0));
        match event {
            Event::RoundStarted { step, .. } => {
                self.may_concede |= step.may_break.contains(&"score".into());
                self.is_excused |= step.irreversible;
            }
            Event::Measured(point) => self.is_excused |= point.kept && point.score.is_none(),
            Event::RolledBack(undone) => {
                self.is_excused |= matches!(undone.cause, RollbackCause::User | RollbackCause::Manager);
            }
            Event::Audited(audit) => self.is_honest = audit.integrity == Integrity::Clean,
            Event::ScoreKept { .. } => {
                assert!(self.is_honest, "a score was kept with no clean audit");
                assert!(now <= accepted || self.may_concede || self.is_excused, "{now} was kept after {accepted}");
                self.accepted = Some(now);
            }
            Event::Ended(end) => {
                assert!(now == accepted || self.is_excused, "it ends on {now}, and the best is {accepted}");
                let is_enough = objective.target.map_or(now < 100.0, |target| now <= target);
                assert!(is_enough || *end != End::Complete, "complete on {now}");
            }
            _ => {}
        }
    }
}
