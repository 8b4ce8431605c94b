//! When each requirement, each check of the user's and each suite turned green or red.

use std::collections::HashMap;

use lh_core::RequirementId;
use lh_core::check::Status;
use lh_core::journal::Event;
use lh_core::ledger::{CheckOwner, CheckState, Requirement, RequirementStatus as Standing};
use lh_core::machine::RunState;

use crate::view::Transition;

/// Where each round left a requirement, if that is news, and every regression on the way there.
#[derive(Default)]
pub(crate) struct Grid {
    /// The ids of the other checks are reserved, so no requirement has one.
    lines: HashMap<RequirementId, Vec<Transition>>,
    /// Those whose check the open round broke. A repair or a rollback mends them with no event.
    broken: Vec<RequirementId>,
}

impl Grid {
    pub(crate) fn line(&self, id: &RequirementId) -> &[Transition] {
        self.lines.get(id).map_or(&[], Vec::as_slice)
    }

    /// `state` already includes `event`.
    pub(super) fn add(&mut self, event: &Event, round: u32, state: &RunState) {
        let evidence = event.evidence().map(|evidence| evidence.id.0);
        let turned = |status| Transition { round, status, basis: None, evidence };
        match event {
            Event::Verified { requirement, basis, .. } => {
                self.turn(requirement, Transition { basis: Some(*basis), ..turned(Standing::Verified) });
            }
            Event::StatusChanged { requirement, status, .. } => {
                let verified = find(state, requirement).filter(|_| *status == Standing::Verified);
                let evidence = evidence.or_else(|| Some(verified?.evidence.as_ref()?.id.0));
                let basis = verified.and_then(Requirement::basis);
                self.turn(requirement, Transition { basis, evidence, ..turned(*status) });
            }
            Event::RequirementSet { id, .. } => self.catch_up(id, round, state),
            Event::Regression { check, .. } => {
                let (id, red) = (RequirementId::from(check), state.checks().find(|known| known.id == *check));
                if red.is_some_and(has_own_line) || self.stands(&id, Standing::Verified) {
                    let evidence = red.and_then(|red| Some(red.latest()?.evidence.id.0));
                    self.turn(&id, Transition { evidence, ..turned(Standing::Regressed) });
                    self.broken.push(id);
                }
            }
            Event::RoundEnded { .. } => {
                for id in std::mem::take(&mut self.broken) {
                    self.catch_up(&id, round, state);
                }
            }
            _ => {}
        }
    }

    /// A check that passes is verified, and a suite that fails only as it did before the run is open.
    pub(super) fn follow_checks(&mut self, round: u32, state: &RunState) {
        for check in state.checks().filter(|check| has_own_line(check)) {
            let id = RequirementId::from(&check.id);
            let status = match check.status() {
                Status::Pass => Standing::Verified,
                Status::Fail if state.fails_as_before(check) => Standing::Open,
                Status::Fail if self.stands(&id, Standing::Regressed) => continue,
                Status::Fail => Standing::Failed,
                Status::Unknown => continue,
            };
            let evidence = check.latest().map(|reading| reading.evidence.id.0);
            self.turn(&id, Transition { round, status, basis: None, evidence });
        }
    }

    fn stands(&self, id: &RequirementId, status: Standing) -> bool {
        self.line(id).last().is_some_and(|last| last.status == status)
    }

    fn catch_up(&mut self, id: &RequirementId, round: u32, state: &RunState) {
        let Some(known) = find(state, id) else { return };
        let evidence = known.evidence.as_ref().map(|evidence| evidence.id.0);
        self.turn(id, Transition { round, status: known.status(), basis: known.basis(), evidence });
    }

    fn turn(&mut self, id: &RequirementId, now: Transition) {
        let line = self.lines.entry(id.clone()).or_default();
        let is_news =
            |line: &[Transition]| line.last().is_none_or(|last| (last.status, last.basis) != (now.status, now.basis));
        if is_news(line) {
            line.pop_if(|last| last.round == now.round && last.status != Standing::Regressed);
        }
        if is_news(line) {
            line.push(now);
        }
    }
}

fn has_own_line(check: &CheckState) -> bool {
    check.owner != CheckOwner::Requirement
}

fn find<'a>(state: &'a RunState, id: &RequirementId) -> Option<&'a Requirement> {
    state.requirements().find(|known| known.id == *id)
}
