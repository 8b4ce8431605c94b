//! Tiny episodes that show, before a run is paid for, whether its backends take its requests.

use std::sync::Arc;
use std::time::Duration;

use super::policy::hint_for;
use super::{Assignment, Audit, RunState};
use crate::agent::{Access, Ending, Episode, Outcome, Role, Usage};
use crate::ledger::{AuditKind, Terms};
use crate::reply::{self, AuditorReply, ManagerReply};
use crate::settings::{Backend, Environment, Settings};
use crate::text::one_line;
use crate::{EpisodeId, PortError, RequirementId};

const TIME_LIMIT: Duration = Duration::from_mins(3);
const PLAN: &str = r#"{"summary": "ok", "next": "done"}"#;
const AUDIT: &str = r#"{"summary": "ok", "verdicts": [{"requirement": "R1", "evidence": "ok", "status": "pass"}], "integrity": "clean", "contract": "aligned"}"#;

/// One call to one backend, with a role's real schema, tools, model and effort, and a prompt of a few words.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Trial {
    /// Who plays it.
    pub backend: Backend,
    /// What to give that backend's agent. It changes no file.
    pub episode: Episode,
    state: Arc<RunState>,
}

impl Trial {
    /// One for each backend that each role may have. A GUI role has none that its terminal twin has.
    pub fn all(settings: &Settings, environment: &Environment) -> Vec<Self> {
        // With a verified requirement, the manager's schema is at its largest.
        let id = RequirementId::new("R1");
        let mut state = RunState::default();
        (state.settings, state.environment) = (settings.clone().into(), environment.clone().into());
        state.contract.set(&id, &Terms::default());
        state.contract.get_mut(&id).into_iter().for_each(|requirement| requirement.ever_verified = true);
        let state = Arc::new(state);
        let audit = Assignment::Audit(Audit { kind: AuditKind::Work, asked: vec![id], later: Vec::new(), fault: None });

        let mut trials: Vec<Self> = Vec::new();
        for role in Role::all() {
            let (assignment, answer) = match role {
                Role::Manager => (&Assignment::Plan, PLAN),
                Role::CliAuditor | Role::GuiAuditor => (&audit, AUDIT),
                Role::CliExecutor | Role::GuiExecutor | Role::FinalResponse => (&Assignment::Reply, "ok"),
            };
            let seat = settings.role(role);
            let second = settings.second_auditor.clone().filter(|_| role.is_auditor());
            for backend in [Some(seat.backend), seat.fallback, seat.escalate, second].into_iter().flatten() {
                let is_twin = |other: Role| {
                    other == role
                        || (other.is_executor() && role.is_executor())
                        || (other.is_auditor() && role.is_auditor())
                };
                if trials.iter().any(|trial| trial.backend == backend && is_twin(trial.episode.role)) {
                    continue;
                }
                let prompt = format!("This only tests the connection. Do no work, and answer with just this: {answer}");
                let mut episode = Episode::new(role, prompt);
                episode.id = EpisodeId(trials.len() as u32 + 1);
                episode.schema = reply::schema(assignment, &state);
                episode.shared_schema = reply::shared_schema(assignment, &state);
                (episode.model, episode.effort) = (backend.model.clone(), backend.effort.clone());
                (episode.limits, episode.access) = (seat.limits, Access { frozen: true, ..state.access(role) });
                episode.limits.total = seat.limits.total.min(TIME_LIMIT);
                trials.push(Self { backend, episode, state: state.clone() });
            }
        }
        trials
    }

    /// What the call used, if a run could have gone on from this outcome.
    pub fn judge(&self, outcome: &Outcome) -> Result<Usage, PortError> {
        let hint = match &outcome.ending {
            Ending::Provider(fault) => Some(hint_for(fault)),
            Ending::Setup { hint, .. } => hint.clone(),
            _ => None,
        };
        if outcome.ending != Ending::Finished {
            let error = PortError::new(one_line(&outcome.ending.to_string(), 2_000));
            return Err(hint.into_iter().fold(error, PortError::with_hint));
        }
        let fault = match self.episode.role {
            Role::Manager => ManagerReply::read(&outcome.reply, "").err(),
            role if role.is_auditor() => AuditorReply::read(&outcome.reply, "").err(),
            _ => None,
        };
        match fault {
            Some(fault) => Err(PortError::new(format!("gave a reply that cannot be used: {fault}"))
                .with_hint("give this role a model that can answer in JSON")),
            None => Ok(self.state.priced(outcome.usage, &self.backend)),
        }
    }
}
