//! What a run says of itself before it works.

use lh_core::agent::Role;
use lh_core::ledger::CheckOwner;
use lh_core::machine::RunState;
use lh_core::narration::Worded;
use lh_core::settings::{Backend, Sandbox};
use lh_core::text::{list, one_line};

use super::{Line, Tone};

const GIST_BYTES: usize = 280;

pub(super) fn setup(state: &RunState) -> Vec<Line> {
    let (settings, isolation) = (state.settings(), &state.environment().isolation);
    let fact = |label, text: String| Line::item(Tone::Plain, label, text);
    let mut lines = vec![fact("goal", one_line(state.goal(), GIST_BYTES)), fact("agents", cast(state))];
    let backend = |role| settings.role(role).backend;
    let executor = backend(Role::CliExecutor);
    let is_seconded = settings.second_auditor.as_ref().is_some_and(|b| !b.same_model(&executor));
    if executor.same_model(&backend(Role::CliAuditor)) && !is_seconded {
        lines.push(Line::detail("One model both works and judges; `--auditor-agent` names another."));
    }
    lines.push(fact("limits", settings.budget.text().en().into()));

    for check in state.checks().filter(|check| check.owner != CheckOwner::Requirement) {
        let command = one_line(&check.check.to_string(), GIST_BYTES);
        lines.push(match check.owner == CheckOwner::Guard {
            true => fact("guard", format!("{command} (what passes now must keep passing)")),
            false => fact("check", format!("{}: {command}", check.id)),
        });
    }
    lines.extend(super::summary::objective(state));
    if !settings.protect.is_empty() {
        lines.push(fact("protected", list(settings.protect.globs())));
    }
    let confine = if settings.sandbox == Some(Sandbox::None) { "none" } else { &isolation.confine };
    lines.push(fact("isolation", format!("freeze: {}, confine: {confine}", isolation.freeze)));
    lines.extend(isolation.notes.iter().map(Line::detail));
    lines
}

/// Who plays what, with the roles of one backend named together.
fn cast(state: &RunState) -> String {
    let (settings, desktop) = (state.settings(), state.environment().desktop);
    let is_cast = |role: &Role| *role != Role::FinalResponse && (desktop || !role.needs_desktop());
    let mut roles = Vec::from_iter(Role::all().filter(is_cast));
    roles.sort_by_key(|role| role.needs_desktop());
    let parts = roles.into_iter().map(|role| (settings.role(role).backend, role.text().en().to_owned()));
    let second = settings.second_auditor.clone().map(|backend| (backend, "second auditor".to_owned()));
    let mut groups: Vec<(Backend, Vec<String>)> = Vec::new();
    for (backend, name) in parts.chain(second) {
        match groups.iter_mut().find(|(known, _)| known.same_model(&backend)) {
            Some((_, names)) => names.push(name),
            None => groups.push((backend, vec![name])),
        }
    }
    if let [(only, _)] = &groups[..] {
        return format!("{only} in every role");
    }
    let groups = groups.iter().map(|(backend, names)| format!("{backend} as {}", names.join(", ")));
    Vec::from_iter(groups).join("; ")
}
