//! A run as it stands: the closing lines, and the parts that `status` and the gates share with them.

use lh_core::journal::End;
use lh_core::ledger::{Grounds, Requirement, RequirementStatus};
use lh_core::machine::{RunState, Spent};
use lh_core::narration::{self, resting_on};
use lh_core::text::{list, one_line};
use lh_project::{Service, Services};

use super::{Address, Line, Tone, lines, words};

/// How many undone files an ending lists. `status` lists them all.
const UNDONE_SHOWN: usize = 40;

/// What follows a run's ending: the totals, what to be wary of, and where to go from here.
pub(crate) fn closing(state: &RunState, address: &Address) -> Vec<Line> {
    closing_with(state, address, UNDONE_SHOWN)
}

pub(crate) fn closing_with(state: &RunState, address: &Address, undone_shown: usize) -> Vec<Line> {
    let mut lines = vec![Line::item(Tone::Plain, "totals", totals(state))];
    lines.extend(cached(state));
    lines.extend(setbacks(state));

    let required = state.requirements().filter(|requirement| requirement.is_required());
    let ids = |wanted: &dyn Fn(&Requirement) -> bool| list(required.clone().filter(|r| wanted(r)).map(|r| &r.id));
    let passed = |label, grounds| {
        (label, ids(&|r| r.grounds() == Some(grounds)), format!(" passed {}", resting_on(grounds).en()))
    };
    let open = state.issues().filter(|issue| issue.is_open());
    let concerns = [
        ("left", ids(&|r| r.status() != RequirementStatus::Verified), String::new()),
        passed("judged", Grounds::NoCheck),
        passed("held", Grounds::CheckHeld),
        passed("own tests", Grounds::CheckWritten),
        ("flaky", list(state.checks().filter(|check| check.flaky).map(|check| &check.id)), String::new()),
        ("issues", list(open.map(|it| format!("{} ({})", it.id, one_line(&it.title, 80)))), " still open".into()),
    ];
    for (label, ids, rest) in concerns.into_iter().filter(|(_, ids, _)| !ids.is_empty()) {
        lines.push(Line::item(Tone::Warning, label, ids + &rest));
    }

    lines.extend(narration::unguarded(state).map(|text| Line::item(Tone::Warning, "guard", text.en())));

    lines.extend(services(state, address));
    lines.extend(undone(state, address, undone_shown));
    lines.push(Line::exact("records", &address.records));
    if state.end() != Some(&End::Complete) {
        lines.push(Line::exact("continue", address.command_line.continuation(state)));
    } else if state.first_snapshot() != state.latest_snapshot() {
        lines.push(Line::exact("changes", address.command_line.command("diff", "")));
    }
    lines
}

/// What is still running, and what was verified and no longer is.
pub(crate) fn services(state: &RunState, address: &Address) -> Vec<Line> {
    let services = Services::of(state);
    let running = services.running().flat_map(processes);
    let mut lines: Vec<_> = running.map(|process| Line::item(Tone::Plain, "running", process)).collect();
    if !lines.is_empty() && state.end().is_some() {
        lines.push(Line::exact("end them", address.command_line.command("stop", "")));
    }
    let stopped = list(services.stopped(state));
    if !stopped.is_empty() {
        lines.push(Line::item(
            Tone::Bad,
            "stopped",
            format!("{stopped}: verified once, but its service no longer runs"),
        ));
    }
    lines
}

pub(crate) fn processes(service: &Service) -> impl Iterator<Item = String> {
    let owner =
        if service.requirements.is_empty() { format!("round {}", service.round) } else { list(&service.requirements) };
    service.processes.iter().map(move |it| format!("{owner}, process {}: {}", it.pid, one_line(&it.command, 100)))
}

/// The files that rollbacks took away for good, and the user's private files that executors changed,
/// each in the command that restores it.
pub(crate) fn undone(state: &RunState, address: &Address, shown: usize) -> Vec<Line> {
    let (files, line) = (state.undone_files(), &address.command_line);
    let (count, mut lines) = (files.len(), Vec::new());
    if count > 0 {
        let text = format!(
            "{} that a rollback removed or reverted never came back. To restore one:",
            words::count(count, "file")
        );
        lines.push(Line::item(Tone::Warning, "undone", text));
    }
    lines.extend(files.take(shown).map(|file| Line::exact("", line.command("rollback", &file.flags()))));
    if count > shown {
        lines.push(Line::exact("", format!("and {} more, in: {}", count - shown, line.command("status", ""))));
    }
    let altered = state.altered_private_files();
    if !altered.is_empty() {
        let text = format!("the run changed {} of yours. To restore one:", words::count(altered.len(), "private file"));
        lines.push(Line::item(Tone::Warning, "private", text));
    }
    lines.extend(altered.iter().take(shown).map(|file| Line::exact("", line.command("rollback", &file.flags()))));
    if altered.len() > shown {
        lines.push(Line::exact("", format!("and {} more, in: {}", altered.len() - shown, line.command("status", ""))));
    }
    lines
}

pub(crate) fn totals(state: &RunState) -> String {
    let (spending, tokens) = (state.spending(), state.spending().total.usage.total_tokens());
    let parts = [
        Some(words::verified(state)),
        Some(words::count(state.rounds_run(), "round")),
        Some(words::span(spending.elapsed)),
        (tokens > 0).then(|| words::tokens(tokens)),
        Some(words::cost(&spending.total)),
    ];
    Vec::from_iter(parts.into_iter().flatten()).join(", ")
}

/// How much of the input the providers read from their caches, in all and by role.
fn cached(state: &RunState) -> Option<Line> {
    let percent = |spent: &Spent| Some(format!("{:.0}%", spent.usage.cached_share()? * 100.0));
    let spending = state.spending();
    let roles = spending.by_role().filter_map(|(role, spent)| Some(format!("{role} {}", percent(spent)?)));
    let text = format!("{} of the input ({})", percent(&spending.total)?, list(roles));
    Some(Line::item(Tone::Plain, "cached", text))
}

/// What the loop caught on the way, if anything.
pub(crate) fn setbacks(state: &RunState) -> Option<Line> {
    let counters = state.spending().counters;
    let counts = [
        (counters.refuted_claims, "refuted claim"),
        (counters.regressions, "regression"),
        (counters.repairs, "repair"),
        (counters.rollbacks, "rollback"),
    ];
    let told = counts.into_iter().filter(|(n, _)| *n > 0).map(|(n, noun)| words::count(n, noun));
    Some(list(told)).filter(|text| !text.is_empty()).map(|text| Line::item(Tone::Plain, "on the way", text))
}

/// Every requirement in full, with where it stands.
pub(crate) fn contract(state: &RunState) -> Vec<Line> {
    let stopped = Services::of(state).stopped(state);
    let told = narration::contract(state).zip(state.requirements()).flat_map(|(moment, requirement)| {
        if stopped.contains(&&requirement.id) {
            vec![Line::item(Tone::Bad, "stopped", format!("{}: {}", requirement.id, requirement.terms.text))]
        } else {
            lines(&moment, state)
        }
    });
    told.collect()
}
