//! Who plays the next episode, and on what terms.

use super::task::{Assignment, Attempt};
use super::work::Try;
use super::{Launch, Origin, RunState};
use crate::agent::{Access, Conversation, Episode, FaultKind, Role};
use crate::journal::{Duty, Wait};
use crate::ledger::{AuditKind, Surface};
use crate::settings::{Backend, Sandbox};
use crate::{EpisodeId, prompt, reply};

impl RunState {
    pub(super) fn launch(&self, assignment: &Assignment) -> Launch {
        let Cast { episode: id, round, role, backend, .. } = self.cast(assignment);
        let mut limits = self.settings.role(role).limits;
        let time_left = self.budget_for(role).max_time.map(|most| most.saturating_sub(self.spending.elapsed));
        limits.total = time_left.map_or(limits.total, |left| left.min(limits.total));
        let conversation = self.conversation(assignment, &backend);
        let idempotency_key = self.idempotency_key().filter(|_| role.is_executor());
        let (prompt, opening) = prompt::render(self, assignment);
        let episode = Episode {
            id,
            role,
            round,
            prompt,
            opening,
            schema: reply::schema(assignment, self),
            shared_schema: reply::shared_schema(assignment, self),
            model: backend.model,
            effort: backend.effort,
            limits,
            max_cost_usd: self.cost_share(role),
            access: self.access(role),
            conversation,
            idempotency_key,
            servers: Vec::new(),
        };
        Launch { agent: backend.agent, episode, desk: self.desk_needs(assignment, role) }
    }

    /// Who takes an assignment now.
    pub(super) fn cast(&self, assignment: &Assignment) -> Cast {
        let step_surface = self.round.as_ref().map(|round| round.step.surface);
        let (role, duty) = match assignment {
            Assignment::Specify => (Role::Manager, Duty::Specify),
            Assignment::Plan => (Role::Manager, Duty::Plan),
            Assignment::Execute(Attempt::First) => (step_surface.unwrap_or_default().executor(), Duty::Execute),
            Assignment::Execute(_) => (step_surface.unwrap_or_default().executor(), Duty::Repair),
            Assignment::Audit(audit) => {
                let on_screen = self.contract.each(&audit.asked).any(|asked| asked.surface == Surface::Gui);
                (if on_screen { Surface::Gui } else { Surface::Cli }.auditor(), Duty::Audit(audit.kind))
            }
            Assignment::Reply => (Role::FinalResponse, Duty::Reply),
        };
        let configured = self.settings.role(role);
        let second = self.settings.second_auditor.clone().filter(|_| duty == Duty::Audit(AuditKind::Second));
        let stand_in = configured.fallback.filter(|_| second.is_none());
        let cooldown_of = |backend: &Backend| {
            let cooldowns = &self.providers.cooldowns;
            cooldowns.iter().find(|cooldown| cooldown.until > self.now && cooldown.backend.same_model(backend)).cloned()
        };
        let is_usable =
            |backend: &Backend| cooldown_of(backend).is_none_or(|cooldown| !cooldown.fault.kind.needs_a_person());
        let escalated = configured.escalate.filter(|backend| self.momentum.escalated && is_usable(backend));
        let usual = second.or(escalated).unwrap_or(configured.backend);
        let streak = self.providers.streak(role);
        let stand_in = stand_in.filter(|backend| is_usable(backend) && !streak.was_refused_by(backend));
        let (backend, cooldown) = match (cooldown_of(&usual), stand_in) {
            (_, Some(stand_in)) if streak.was_refused_by(&usual) => (stand_in.clone(), cooldown_of(&stand_in)),
            (Some(cooldown), Some(stand_in)) if cooldown.fault.kind == FaultKind::UsageLimit => {
                match cooldown_of(&stand_in) {
                    Some(other) if other.until >= cooldown.until => (usual, Some(cooldown)),
                    other => (stand_in, other),
                }
            }
            (cooldown, _) => (usual, cooldown),
        };
        let planning = u32::from(matches!(duty, Duty::Specify | Duty::Plan | Duty::Audit(AuditKind::Review)));
        let round = (self.rounds_run() + planning).max(1);
        Cast { episode: EpisodeId(self.providers.episodes + 1), round, role, duty, backend, cooldown }
    }

    fn conversation(&self, assignment: &Assignment, backend: &Backend) -> Conversation {
        let (Assignment::Execute(_), Some(round)) = (assignment, &self.round) else {
            return Conversation::Single;
        };
        match round.last_try.as_ref().filter(|last| last.backend == *backend) {
            Some(Try { conversation: Some(id), used, .. }) => Conversation::Continue { id: id.clone(), used: *used },
            _ if !round.step.may_run_again() || matches!(round.origin, Origin::Lane) => Conversation::Single,
            _ => Conversation::Open,
        }
    }

    pub(crate) fn access(&self, role: Role) -> Access {
        let usual = if role == Role::GuiExecutor { Sandbox::None } else { Sandbox::Workspace };
        let mut allow_write = self.settings.allow_write.clone();
        if role.is_executor() {
            allow_write.extend(self.turn.approved_writes.iter().cloned());
        }
        let confined = self.settings.sandbox.unwrap_or(usual) == Sandbox::Workspace;
        Access { frozen: !role.is_executor(), confined, allow_write }
    }
}

/// The next episode, before it has a prompt.
pub(super) struct Cast {
    pub(super) episode: EpisodeId,
    pub(super) round: u32,
    pub(super) role: Role,
    pub(super) duty: Duty,
    pub(super) backend: Backend,
    /// Why the backend cannot be launched yet.
    pub(super) cooldown: Option<Wait>,
}
