//! Whether the manager's route can be followed, and what exactly its names mean.

use crate::ledger::{GUARD, Requirement, Route, Step, Surface};
use crate::machine::RunState;
use crate::score::SCORE;
use crate::text::list;
use crate::{CheckId, RequirementId};

pub(super) const STEP_BYTES: usize = 8_000;

impl RunState {
    /// The route with its ids made exact, or why it cannot be followed.
    pub(super) fn resolve(&self, route: Route) -> Result<Route, String> {
        match route {
            Route::Step(step) => self.resolve_step(step, &[]).map(Route::Step),
            Route::Audit { requirements } => {
                let mut requirements = self.live_requirements(&requirements)?;
                if requirements.is_empty() {
                    let live = self.contract.iter().filter(|req| !req.terms.retired);
                    let open: Vec<_> = live.clone().filter(|req| !req.is_verified()).collect();
                    let asked = if open.is_empty() { live.collect() } else { open };
                    requirements = asked.iter().map(|req| req.id.clone()).collect();
                }
                if requirements.is_empty() {
                    return Err("there is no requirement to audit".into());
                }
                Ok(Route::Audit { requirements })
            }
            Route::Rollback { .. } if !self.environment.checkpoints => Err("this run has no checkpoints".into()),
            Route::Rollback { to_round } => {
                let lineage = self.history.lineage(self.history.present.round);
                if lineage.contains(&to_round) {
                    return self.loss_from_return_to(to_round).map_or(Ok(route), Err);
                }
                Err(format!(
                    "the workspace does not build on round {to_round}; it builds on {}",
                    list(lineage.iter().rev())
                ))
            }
            _ => Ok(route),
        }
    }

    /// The steps that follow `first`. Each may count on the requirements of those before it.
    pub(super) fn resolve_queue(&self, first: &Route, queue: Vec<Step>) -> Result<Vec<Step>, String> {
        let Route::Step(first) = first else { return Ok(Vec::new()) };
        let mut earlier = first.requirements.clone();
        let resolve = |(step, number)| {
            let step = self.resolve_step(step, &earlier).map_err(|fault| format!("step {number}: {fault}"))?;
            earlier.extend(step.requirements.iter().cloned());
            Ok(step)
        };
        queue.into_iter().zip(2..).map(resolve).collect()
    }

    fn resolve_step(&self, mut step: Step, earlier: &[RequirementId]) -> Result<Step, String> {
        if step.surface == Surface::Gui && !self.environment.desktop {
            return Err("the `gui` route is closed, because this run has no display".into());
        }
        if step.size() > STEP_BYTES {
            return Err(format!("the step is longer than {STEP_BYTES} bytes; split it, and say what rather than how"));
        }
        step.requirements = self.live_requirements(&step.requirements)?;
        if step.requirements.is_empty() {
            return Err("a step must name a requirement; for groundwork, add an `interim` one".into());
        }
        for requirement in self.contract.each(&step.requirements) {
            let mut unmet = self.unmet_prerequisites(requirement);
            unmet.retain(|id| !step.requirements.contains(id) && !earlier.contains(id));
            if !unmet.is_empty() {
                return Err(format!(
                    "{} depends on {}, to verify first or in the same step",
                    requirement.id,
                    list(unmet)
                ));
            }
        }
        if self.providers.streak(step.surface.executor()).refused_steps.contains(&self.wording(&step)) {
            return Err("the executor's model refused this very step, so it is not sent again; \
                        say more plainly what it is for, find another way, or ask the user"
                .into());
        }
        self.inherit_irreversible(&mut step);
        step.may_break = step.may_break.iter().flat_map(|name| self.checks_named(name.as_str())).collect();
        step.may_break.sort();
        step.may_break.dedup();
        Ok(step)
    }

    /// What a step asks of an executor, in the manager's words.
    pub(crate) fn wording(&self, step: &Step) -> String {
        let terms = self.contract.each(&step.requirements).map(|requirement| &requirement.terms.text);
        format!("{:?}", (&step.goal, &step.acceptance, &step.boundaries, Vec::from_iter(terms)))
    }

    /// The checks that the manager means by a requirement's id, a check's id or its command.
    fn checks_named(&self, name: &str) -> Vec<CheckId> {
        let by_id = Vec::from_iter(self.checks.iter().filter(|state| state.answers_to(name)));
        let is_meant = |check: &crate::check::Check| {
            check.shell_command() == Some(name) || by_id.iter().any(|state| state.check == *check)
        };
        let same = self.checks.iter().filter(|state| is_meant(&state.check)).map(|state| state.id.clone());
        // It also means the suites that the step will bring.
        let all_suites = name.eq_ignore_ascii_case(GUARD).then(|| GUARD.into());
        let score = (self.settings.objective.is_some() && name.eq_ignore_ascii_case(SCORE)).then(|| SCORE.into());
        same.chain(all_suites)
            .chain(score)
            .chain(self.contract.find(name).map(|requirement| (&requirement.id).into()))
            .collect()
    }

    pub(super) fn unmet_prerequisites(&self, requirement: &Requirement) -> Vec<RequirementId> {
        let needed = self.contract.each(&requirement.terms.depends_on);
        needed.filter(|other| !other.is_verified() && !other.terms.retired).map(|other| other.id.clone()).collect()
    }

    fn live_requirements(&self, ids: &[RequirementId]) -> Result<Vec<RequirementId>, String> {
        let mut exact = indexmap::IndexSet::new();
        for id in ids {
            match self.contract.find(id.as_str()) {
                Some(known) if !known.terms.retired => exact.insert(known.id.clone()),
                Some(_) => return Err(format!("{id} is retired")),
                None => {
                    return Err(format!("the contract has no requirement {id}; add it in `requirements`"));
                }
            };
        }
        Ok(exact.into_iter().collect())
    }
}
