//! When each requirement turned green or red.

use std::collections::HashMap;

use lh_core::RequirementId;
use lh_core::journal::Event;
use lh_core::ledger::{Requirement, RequirementStatus as Standing};
use lh_core::machine::RunState;

use crate::view::Transition;

/// Where each round left a requirement, if that is news, and every regression on the way there.
#[derive(Default)]
pub(crate) struct Grid {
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
                let basis = find(state, requirement).and_then(Requirement::basis);
                let basis = basis.filter(|_| *status == Standing::Verified);
                self.turn(requirement, Transition { basis, ..turned(*status) });
            }
            Event::RequirementSet { id, .. } => self.catch_up(id, round, state),
            Event::Regression { check, .. } => {
                let id = RequirementId::from(check);
                if self.line(&id).last().is_some_and(|last| last.status == Standing::Verified) {
                    let red = state.checks().find(|known| known.id == *check);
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

fn find<'a>(state: &'a RunState, id: &RequirementId) -> Option<&'a Requirement> {
    state.requirements().find(|known| known.id == *id)
}
