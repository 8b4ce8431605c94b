//! A run as it stands: the closing lines, and the parts that `status` and the gates share with them.

use lh_core::check::Status;
use lh_core::journal::{Blocker, End, RunStatus};
use lh_core::ledger::{Basis, CheckOwner, CheckState, Reading, Requirement, RequirementStatus, Score, Terms};
use lh_core::machine::{RunState, Spent};
use lh_core::settings::Criterion;
use lh_core::text::list;

use super::{Address, Line, Tone, words};

/// How a run ended, and why.
pub(crate) fn ending(end: &End) -> Vec<Line> {
    let status = end.status();
    let (initial, rest) = status.as_str().split_at(1);
    let title = format!("{}{rest}: {end}", initial.to_uppercase());
    let hint = match end {
        End::Failed { hint: Some(hint), .. } => Some(Line::item(Tone::Warning, "hint", hint)),
        _ => None,
    };
    [Line::heading(tone_of_run(status), title)].into_iter().chain(hint).collect()
}

/// What follows [`ending`]: the totals, what to be wary of, and where to go from here.
pub(crate) fn closing(state: &RunState, address: &Address) -> Vec<Line> {
    let mut lines = vec![Line::item(Tone::Plain, "totals", totals(state))];
    lines.extend(cached(state));
    lines.extend(setbacks(state));

    let required = state.requirements().filter(|requirement| requirement.is_required());
    let ids = |wanted: fn(&Requirement) -> bool| list(required.clone().filter(|r| wanted(r)).map(|r| &r.id));
    let concerns = [
        ("left", ids(|r| r.status() != RequirementStatus::Verified), ""),
        ("judged", ids(|r| r.basis() == Some(Basis::Judgement)), " passed on the auditor's judgement only"),
        ("flaky", list(state.checks().filter(|check| check.flaky).map(|check| &check.id)), ""),
        ("issues", list(state.issues().filter(|issue| issue.is_open()).map(|issue| &issue.id)), " still open"),
    ];
    for (label, ids, rest) in concerns.into_iter().filter(|(_, ids, _)| !ids.is_empty()) {
        lines.push(Line::item(Tone::Warning, label, ids + rest));
    }

    if state.checks().any(|check| guards_nothing(state, check)) {
        lines.push(Line::item(
            Tone::Warning,
            "guard",
            "none of the project's tests passes, so the guard protects nothing",
        ));
    }

    lines.push(Line::exact("records", address.records()));
    if state.end() != Some(&End::Complete) {
        lines.push(Line::exact("continue", address.command_line.continuation(state)));
    } else if state.first_snapshot() != state.latest_snapshot() {
        lines.push(Line::exact("changes", address.command("diff", "")));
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
    let mut lines = Vec::new();
    for requirement in state.requirements() {
        let (terms, status) = (&requirement.terms, requirement.status());
        let caveat = words::caveat(requirement.basis());
        let text = format!("{}: {}{}{caveat}", requirement.id, terms.text, marks(terms));
        lines.push(Line::item(tone_of(status), status.as_str(), text));
        lines.extend(terms.check.iter().map(|check| Line::detail(format!("check: {check}"))));
    }
    lines
}

/// What sets a requirement apart, in brackets.
pub(super) fn marks(terms: &Terms) -> String {
    let needs = format!("needs {}", list(&terms.depends_on));
    let marks = [
        (terms.retired, "retired"),
        (terms.interim, "groundwork"),
        (terms.answer, "an answer"),
        (terms.service, "a service"),
        (!terms.depends_on.is_empty(), &needs),
    ];
    let marks: Vec<_> = marks.into_iter().filter_map(|(is_set, mark)| is_set.then_some(mark)).collect();
    if marks.is_empty() { String::new() } else { format!(" [{}]", marks.join("; ")) }
}

pub(crate) fn score(criterion: &Criterion, score: Option<&Score>) -> Line {
    let Criterion { name, threshold, .. } = criterion;
    match score.map(|score| score.score) {
        Some(score) => {
            let tone = if score < *threshold { Tone::Bad } else { Tone::Good };
            Line::item(tone, "score", format!("{name}: {score} by the auditor's judgement, of {threshold} needed"))
        }
        None => Line::item(Tone::Plain, "score", format!("{name}: none yet, of {threshold} needed")),
    }
}

/// Whether a check that is not green blocks nothing: the guard need only be as good as it was.
pub(crate) fn is_excused(state: &RunState, check: &CheckState) -> bool {
    let names_it = |blocker: &Blocker| matches!(blocker, Blocker::NotGreen { ids, .. } | Blocker::Unchecked { ids, .. } if ids.contains(&check.id));
    check.owner == CheckOwner::Guard && !state.blockers().iter().any(names_it)
}

/// Whether it is the guard, and has no passing test to keep passing.
pub(super) fn guards_nothing(state: &RunState, check: &CheckState) -> bool {
    let has_no_pass = |reading: &Reading| {
        reading.status != Status::Pass && reading.tests().is_none_or(|tests| tests.counts.passed == 0)
    };
    check.latest().is_some_and(has_no_pass) && is_excused(state, check)
}

pub(super) fn tone_of(status: RequirementStatus) -> Tone {
    match status {
        RequirementStatus::Verified => Tone::Good,
        RequirementStatus::Failed | RequirementStatus::Regressed => Tone::Bad,
        RequirementStatus::Retired => Tone::Quiet,
        _ => Tone::Plain,
    }
}

pub(crate) fn tone_of_run(status: RunStatus) -> Tone {
    match status {
        RunStatus::Running => Tone::Plain,
        RunStatus::Complete => Tone::Good,
        RunStatus::Failed => Tone::Bad,
        _ => Tone::Warning,
    }
}
