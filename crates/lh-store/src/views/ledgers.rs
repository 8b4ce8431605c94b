//! The views of the run as a whole: contract, requirements, issues and backlog.

use lh_core::ledger::{Basis, CheckOwner, Evidence, Issue, Requirement, RequirementStatus};
use lh_core::machine::{RunState, Services};
use lh_core::narration::{self, Remark, resting_on};

use super::markdown::{fenced, inline, list};

pub(super) fn contract(state: &RunState) -> String {
    let mut page = format!("# Contract\n\n## Goal\n\n{}", fenced(state.goal()));
    for (amendment, n) in state.amendments().iter().zip(1..) {
        page += &format!("## Message {n}\n\n");
        page.extend(amendment.answers.iter().map(|asked| format!("In answer to: {}\n\n", inline(asked))));
        page += &fenced(&amendment.text);
    }
    let settings = state.settings();
    let checks = settings.checks.iter().map(|check| format!("- Check: {}\n", inline(check)));
    let guard = state.checks().filter(|check| check.owner == CheckOwner::Guard);
    let guard = guard.map(|suite| format!("- What passed before must still pass: {}\n", inline(&suite.check)));
    let protected = settings.protect.globs().iter().map(|glob| format!("- Protected: {}\n", inline(glob)));
    let rubric = settings.rubric.iter().map(|criterion| {
        let (name, description) = (inline(&criterion.name), inline(&criterion.description));
        format!("- Criterion {name}, at least {}: {description}\n", criterion.threshold)
    });
    let demands: String = checks.chain(guard).chain(protected).chain(rubric).collect();
    if !demands.is_empty() {
        page += &format!("## Set by the user\n\n{demands}\n");
    }
    page += "## Requirements\n\n";
    page.extend(state.requirements().map(terms));
    page
}

fn terms(requirement: &Requirement) -> String {
    let terms = &requirement.terms;
    let flags =
        [(terms.interim, "interim"), (terms.answer, "answer"), (terms.service, "service"), (terms.retired, "retired")];
    let flags: String = flags.iter().filter(|(is_set, _)| *is_set).map(|(_, flag)| format!(" ({flag})")).collect();
    let mut item = format!("- **{}**{flags}: {}\n", inline(&requirement.id), inline(&terms.text));
    item.extend(terms.source.iter().map(|source| format!("  - From: {}\n", inline(source))));
    if !terms.depends_on.is_empty() {
        item += &format!("  - After: {}\n", list(&terms.depends_on));
    }
    item.extend(terms.check.iter().map(|check| format!("  - Check: {}\n", inline(check))));
    item.extend(terms.app.iter().map(|app| format!("  - Tried in a browser: {}\n", inline(&app.command))));
    item
}

pub(super) fn requirements(state: &RunState) -> String {
    let required = state.requirements().filter(|requirement| requirement.is_required());
    let verified = required.clone().filter(|requirement| requirement.status() == RequirementStatus::Verified);
    let judged = verified.clone().filter(|requirement| requirement.basis() == Some(Basis::Judgement));
    let mut page = format!(
        "# Requirements\n\n{} of {} verified, {} of them not proved by a check.\n\n",
        verified.count(),
        required.count(),
        judged.count()
    );
    page += "| Id | Status | Requirement | Latest evidence |\n|---|---|---|---|\n";
    for requirement in state.requirements() {
        let seen = requirement.evidence.as_ref().map(evidence).unwrap_or_default();
        let (id, text) = (inline(&requirement.id), inline(&requirement.terms.text));
        page += &format!("| {id} | {} | {text} | {seen} |\n", standing(requirement));
    }
    if state.checks().next().is_some() {
        page += "\n## Checks\n\n| Id | Status | Check | Latest evidence |\n|---|---|---|---|\n";
    }
    for check in state.checks() {
        let seen = check.latest().map(|reading| evidence(&reading.evidence)).unwrap_or_default();
        let doubts = [
            (state.has_lapsed(check), ", on earlier files"),
            (check.flaky, ", flaky"),
            (check.faulty, ", blamed by the auditor"),
        ];
        let doubts: String = doubts.iter().filter(|(is_set, _)| *is_set).map(|(_, doubt)| *doubt).collect();
        let (id, status) = (inline(&check.id), check.status().as_str());
        page += &format!("| {id} | {status}{doubts} | {} | {seen} |\n", inline(&check.check));
    }
    if !state.settings().rubric.is_empty() {
        page += "\n## Rubric\n\nScores are a model's judgement.\n\n| Criterion | Score | Needed | Evidence |\n|---|---|---|---|\n";
    }
    for criterion in &state.settings().rubric {
        let score = state.score(&criterion.name).map(|score| (score.score.to_string(), evidence(&score.evidence)));
        let (score, seen) = score.unwrap_or_default();
        page += &format!("| {} | {score} | {} | {seen} |\n", inline(&criterion.name), criterion.threshold);
    }
    page
}

pub(super) fn issues(state: &RunState) -> String {
    let (open, closed): (Vec<_>, Vec<_>) = state.issues().partition(|issue| issue.is_open());
    let section = |issue: &&Issue| {
        let status = if issue.is_open() { "open" } else { "closed" };
        let turns = issue.history.iter().enumerate().map(|(n, turn)| {
            let verb = match (turn.open, n) {
                (true, _) if turn.by_rollback => "Reopened, since a rollback undid its fix. It was opened",
                (true, 0) => "Opened",
                (true, _) => "Reopened",
                (false, _) => "Closed",
            };
            format!("- {verb} by {}\n", evidence(&turn.evidence))
        });
        format!("\n## {} ({status}): {}\n\n{}", inline(&issue.id), inline(&issue.title), turns.collect::<String>())
    };
    let sections: String = open.iter().chain(&closed).map(section).collect();
    format!("# Issues\n\n{} open, {} closed.\n{sections}", open.len(), closed.len())
}

pub(super) fn review(state: &RunState, services: &Services) -> String {
    let item = |told: &Remark| {
        let mut item = format!("- **{}**: {}\n", told.label.capitalised().en(), inline(told.text.en()));
        item.extend((!told.quote.is_empty()).then(|| format!("  - {}\n", inline(&told.quote))));
        let command = |(name, flags): &(&str, String)| inline(format!("lh-harness {name} {} {flags}", state.id()));
        item.extend(told.commands.iter().map(|it| format!("  - {} {}\n", told.advice.en(), command(it))));
        item
    };
    let items: String = narration::review(state, services).iter().map(item).collect();
    format!("# To review\n\n{}", if items.is_empty() { "Nothing.\n" } else { &items })
}

pub(super) fn backlog(state: &RunState) -> String {
    let item = |requirement: &Requirement| {
        let tick = if requirement.status() == RequirementStatus::Verified { 'x' } else { ' ' };
        let after = list(&requirement.terms.depends_on);
        let after = if after.is_empty() { after } else { format!("; after {after}") };
        let (id, text) = (inline(&requirement.id), inline(&requirement.terms.text));
        format!("- [{tick}] **{id}**: {text} ({}{after})\n", standing(requirement))
    };
    format!("# Backlog\n\n{}", state.requirements().map(item).collect::<String>())
}

fn standing(requirement: &Requirement) -> String {
    match requirement.grounds() {
        Some(grounds) => format!("verified {}", resting_on(grounds).en()),
        None => requirement.status().as_str().into(),
    }
}

pub(super) fn evidence(evidence: &Evidence) -> String {
    let snapshot = evidence.snapshot.as_str().chars().take(10).collect::<String>();
    let (source, summary) = (inline(&evidence.source), inline(&evidence.summary));
    format!("{} ({source}, round {}, snapshot {}): {summary}", evidence.id, evidence.round, inline(snapshot))
}
