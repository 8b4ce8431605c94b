//! A run as it stands: the closing lines, and the parts that `status` and the gates share with them.

use lh_core::journal::End;
use lh_core::ledger::RequirementStatus;
use lh_core::machine::{RunState, Services, Spent};
use lh_core::narration::{self, Worded};
use lh_core::text::list;
use lh_project::find_services;

use super::{Address, Line, Tone, lines, words};

/// How many commands an ending gives for one item of the review list. `status` gives them all.
const COMMANDS_SHOWN: usize = 40;

/// What follows a run's ending: the totals, what to be wary of, and where to go from here.
pub(crate) fn closing(state: &RunState, address: &Address) -> Vec<Line> {
    closing_with(state, &find_services(state), address, COMMANDS_SHOWN)
}

pub(crate) fn closing_with(state: &RunState, services: &Services, address: &Address, shown: usize) -> Vec<Line> {
    let mut lines = vec![Line::item(Tone::Plain, "totals", totals(state))];
    lines.extend(curve(state));
    lines.extend(cached(state));
    lines.extend(setbacks(state));
    let left = state.requirements().filter(|it| it.is_required() && it.status() != RequirementStatus::Verified);
    let left = list(left.map(|requirement| &requirement.id));
    lines.extend((!left.is_empty()).then(|| Line::item(Tone::Warning, "left", left)));
    lines.extend(review(state, services, address, shown));

    lines.push(Line::exact("records", &address.records));
    if state.end() != Some(&End::Complete) {
        lines.push(Line::exact("continue", address.command_line.continuation(state)));
    } else if state.first_snapshot() != state.latest_snapshot() {
        lines.push(Line::exact("changes", address.command_line.command("diff", "")));
        lines
            .extend(state.branch().map(|_| Line::exact("commit", address.command_line.command("pr", "--branch NAME"))));
    }
    lines
}

/// The number that the run is to improve.
pub(crate) fn objective(state: &RunState) -> Option<Line> {
    state.settings().objective.as_ref().map(|objective| Line::item(Tone::Plain, "measure", objective.text().en()))
}

/// Where that number stands, and how it got there.
pub(crate) fn curve(state: &RunState) -> Vec<Line> {
    narration::curve(state).map(|moment| lines(&moment, state)).unwrap_or_default()
}

/// The review list, with at most `shown` commands for an item.
pub(crate) fn review(state: &RunState, services: &Services, address: &Address, shown: usize) -> Vec<Line> {
    let (line, mut lines) = (&address.command_line, Vec::new());
    for remark in narration::review(state, services) {
        lines.push(Line::item(remark.tone, remark.label.en().to_owned(), remark.text.en()));
        lines.extend((!remark.quote.is_empty()).then(|| Line::quote(&remark.quote)));
        lines.extend((!remark.advice.is_empty()).then(|| Line::detail(remark.advice.en())));
        lines
            .extend(remark.commands.iter().take(shown).map(|(name, flags)| Line::exact("", line.command(name, flags))));
        if let more @ 1.. = remark.commands.len().saturating_sub(shown) {
            lines.push(Line::exact("", format!("and {more} more, in: {}", line.command("status", ""))));
        }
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
pub(crate) fn contract(state: &RunState, services: &Services) -> Vec<Line> {
    let stopped = services.stopped(state);
    let told = narration::contract(state).zip(state.requirements()).flat_map(|(moment, requirement)| {
        if stopped.contains(&&requirement.id) {
            vec![Line::item(Tone::Bad, "stopped", format!("{}: {}", requirement.id, requirement.terms.text))]
        } else {
            lines(&moment, state)
        }
    });
    told.collect()
}
