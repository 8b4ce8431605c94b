//! What a run says of itself before it works.

use lh_core::agent::Role;
use lh_core::ledger::CheckOwner;
use lh_core::machine::RunState;
use lh_core::settings::{Backend, Sandbox};
use lh_core::text::{list, one_line};

use super::{GIST_BYTES, Scene};
use crate::console::{Line, Tone, summary, words};

pub(super) fn started(scene: &Scene<'_>) -> Vec<Line> {
    let state = scene.state;
    let title = format!("Run {} in {}", state.id(), state.environment().workspace);
    [Line::heading(Tone::Plain, title)].into_iter().chain(setup(state)).collect()
}

pub(super) fn resumed(scene: &Scene<'_>) -> Vec<Line> {
    let state = scene.state;
    let title = format!("Run {} is taken up again in {}", state.id(), state.environment().workspace);
    let so_far = Line::item(Tone::Plain, "so far", summary::totals(state));
    [Line::heading(Tone::Plain, title)].into_iter().chain(setup(state)).chain([so_far]).collect()
}

fn setup(state: &RunState) -> Vec<Line> {
    let (settings, isolation) = (state.settings(), &state.environment().isolation);
    let fact = |label, text: String| Line::item(Tone::Plain, label, text);
    let mut lines = vec![fact("goal", one_line(state.goal(), GIST_BYTES)), fact("agents", cast(state))];
    let backend = |role| settings.role(role).backend;
    let executor = backend(Role::CliExecutor);
    let is_seconded = settings.second_auditor.as_ref().is_some_and(|b| !b.same_model(&executor));
    if executor.same_model(&backend(Role::CliAuditor)) && !is_seconded {
        lines.push(Line::detail("One model both works and judges; `--auditor-agent` names another."));
    }
    lines.push(fact("limits", words::budget(&settings.budget)));

    for check in state.checks() {
        let command = one_line(&check.check.to_string(), GIST_BYTES);
        match check.owner {
            CheckOwner::User => lines.push(fact("check", format!("{}: {command}", check.id))),
            CheckOwner::Guard => {
                lines.push(fact("guard", format!("{command} (what passes now must keep passing)")));
            }
            _ => {}
        }
    }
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
    let parts = [
        (Role::Manager, "manager"),
        (Role::CliExecutor, "executor"),
        (Role::CliAuditor, "auditor"),
        (Role::GuiExecutor, "desktop executor"),
        (Role::GuiAuditor, "desktop auditor"),
    ];
    let parts = parts.into_iter().take(if desktop { 5 } else { 3 });
    let parts = parts.map(|(role, name)| (settings.role(role).backend, name));
    let second = settings.second_auditor.clone().map(|backend| (backend, "second auditor"));
    let mut groups: Vec<(Backend, Vec<&str>)> = Vec::new();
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
