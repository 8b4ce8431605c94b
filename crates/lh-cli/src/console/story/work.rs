//! What the roles did, and what became of it.

use lh_core::RequirementId;
use lh_core::agent::{Ending, Usage};
use lh_core::journal::{Duty, Event, ToolUse};
use lh_core::ledger::{AuditKind, ContractVerdict, RequirementStatus, Rollback, RoundOutcome, Source, Terms};
use lh_core::text::{list, one_line};

use super::{GIST_BYTES, Scene, gist};
use crate::console::{Line, Tone, summary, words};

pub(super) fn tell(scene: &Scene<'_>, event: &Event) -> Vec<Line> {
    let state = scene.state;
    let (line, more) = match event {
        Event::EpisodeStarted { role, duty, backend, .. } if *duty != Duty::Reply => {
            (Line::passing(words::role(*role), format!("{}, on {backend}", words::duty(*duty))), None)
        }
        Event::EpisodeEnded { ending, usage, tools, .. } => {
            return ended(scene, ending, usage, tools);
        }
        Event::Snapshotted { outside_edits, .. } if !outside_edits.is_empty() => {
            let text = format!("changed while no executor ran, and kept: {}", list(outside_edits));
            (Line::item(Tone::Quiet, "edited", text), None)
        }
        Event::WritesUndone { paths, .. } => {
            let text = format!("what a check or a read-only role wrote: {}", list(paths));
            (Line::item(Tone::Quiet, "undone", text), None)
        }
        Event::Flaky { check, .. } => {
            let text = format!("{check} failed, and then passed with nothing changed");
            (Line::item(Tone::Warning, "flaky", text), None)
        }
        Event::Regression { check, tests, .. } => {
            let which = if tests.is_empty() { String::new() } else { format!(": {}", list(tests)) };
            let text = format!("this step broke what passed in {check}{which}");
            (Line::item(Tone::Bad, "regression", text), None)
        }
        Event::ClaimRefuted { .. } => (refuted(scene), None),
        Event::Repairing { checks, .. } => {
            let attempt = state.rounds().next_back().map_or(1, |round| round.repairs);
            let (checks, most) = (list(checks), state.settings().repair_attempts);
            let text = format!("the output of {checks} goes back to the executor ({attempt} of {most})");
            (Line::item(Tone::Warning, "repair", text), None)
        }
        Event::FindingRaised(finding) => {
            let (id, kind, subject) = (&finding.id, finding.kind, &finding.subject);
            let text = format!("{kind}: {subject}. The auditor must rule on it ({id}).");
            (Line::item(Tone::Warning, "finding", text), None)
        }
        Event::FindingRuled { finding, approved: true, .. } => {
            (Line::item(Tone::Plain, "ruling", format!("the auditor approves {finding}")), None)
        }
        Event::FindingRuled { finding, .. } => {
            (Line::item(Tone::Bad, "refused", format!("the auditor does not approve {finding}")), None)
        }
        Event::Audited(audit) => return Vec::from_iter(audited(scene, audit.kind, audit.contract)),
        Event::Verified { requirement, basis, evidence, .. } if !is_closing(scene) => {
            let text = format!("{requirement}{}", words::caveat(Some(*basis)));
            (Line::item(Tone::Good, "verified", text), gist(&evidence.summary))
        }
        Event::StatusChanged { requirement, status, evidence, .. } => {
            // What a check showed is a few lines up.
            let said = evidence.iter().find(|evidence| matches!(evidence.source, Source::Audit(_)));
            (changed(scene, requirement, *status), said.and_then(|said| gist(&said.summary)))
        }
        Event::Scored(score) => {
            let mut rubric = state.settings().rubric.iter();
            let Some(line) = rubric.find(|line| line.name == score.criterion) else {
                return vec![];
            };
            (summary::score(line, Some(score)), gist(&score.evidence.summary))
        }
        Event::IssueChanged { id, title, turn, .. } if turn.open => {
            (Line::item(Tone::Warning, "issue", format!("{id}: {title}")), None)
        }
        Event::IssueChanged { id, .. } => (Line::item(Tone::Good, "issue", format!("{id} is closed")), None),
        Event::Checkpointed(checkpoint) if state.environment().checkpoints => {
            let text = format!("{:.12}, after round {}", checkpoint.snapshot, checkpoint.round);
            (Line::item(Tone::Good, "checkpoint", text), None)
        }
        Event::RolledBack(rollback) => return rolled_back(scene, rollback),
        Event::RoundEnded { round, outcome: RoundOutcome::Unverified, .. } => {
            let text = format!("the work of round {round} stays in place, to be built on");
            (Line::item(Tone::Warning, "unverified", text), None)
        }
        _ => return vec![],
    };
    [line].into_iter().chain(more).collect()
}

pub(super) fn requirement(label: &'static str, id: &RequirementId, terms: &Terms) -> Vec<Line> {
    let text = format!("{id}: {}{}", one_line(&terms.text, GIST_BYTES), summary::marks(terms));
    let check = terms.check.as_ref().filter(|_| !terms.retired);
    let check = check.map(|check| Line::detail(format!("check: {}", one_line(&check.to_string(), 160))));
    let app = terms.app.as_ref().filter(|_| !terms.retired);
    let app = app.map(|app| Line::detail(format!("app: {}", one_line(&app.command, 160))));
    [Line::item(Tone::Plain, label, text)].into_iter().chain(check).chain(app).collect()
}

fn ended(scene: &Scene<'_>, ending: &Ending, usage: &Usage, tools: &ToolUse) -> Vec<Line> {
    let running = scene.before.running.as_ref();
    let label = running.map_or("agent", |running| words::role(running.role));
    if *ending != Ending::Finished {
        let calls = tools.in_flight.iter().map(|call| Line::detail(format!("in flight: {call}")));
        let line = Line::item(Tone::Warning, label, one_line(&ending.to_string(), 2 * GIST_BYTES));
        return [line].into_iter().chain(calls).collect();
    }
    let Some(running) = running.filter(|running| running.role.is_executor()) else { return vec![] };
    let facts = [
        Some(format!("finished in {}", words::span(scene.entry.at.since(running.since)))),
        tools.reported.then(|| words::count(tools.calls, "tool call")),
        usage.cost_usd.map(words::dollars),
    ];
    let facts = Vec::from_iter(facts.into_iter().flatten()).join(", ");
    [Line::item(Tone::Plain, label, facts)].into_iter().chain(scene.account.and_then(gist)).collect()
}

fn refuted(scene: &Scene<'_>) -> Line {
    let by = if scene.has(|event| matches!(event, Event::Audited(_))) {
        "the auditor finds it unmet"
    } else if scene.has(|event| matches!(event, Event::Snapshotted { .. })) {
        "no file has changed"
    } else {
        "a check is red"
    };
    Line::item(Tone::Bad, "refused", format!("the step does not count as done: {by}"))
}

fn is_closing(scene: &Scene<'_>) -> bool {
    scene.has(|event| matches!(event, Event::Audited(audit) if audit.kind == AuditKind::Closing))
}

fn audited(scene: &Scene<'_>, kind: AuditKind, contract: ContractVerdict) -> Option<Line> {
    let verified = scene.entry.events.iter().filter_map(|event| match event {
        Event::Verified { requirement, basis, .. } => Some(format!("{requirement}{}", words::caveat(Some(*basis)))),
        _ => None,
    });
    match (kind, list(verified)) {
        (AuditKind::Review, _) if contract == ContractVerdict::Aligned => {
            Some(Line::item(Tone::Plain, "review", "the auditor finds the contract true to the goal"))
        }
        (AuditKind::Closing, ids) if !ids.is_empty() => {
            Some(Line::item(Tone::Good, "verified", format!("again, on the final files: {ids}")))
        }
        _ => None,
    }
}

fn changed(scene: &Scene<'_>, id: &RequirementId, status: RequirementStatus) -> Line {
    let basis = scene.state.requirements().find(|known| known.id == *id).and_then(|r| r.basis());
    let text = match status {
        RequirementStatus::Verified => format!("holds again{}", words::caveat(basis)),
        RequirementStatus::Failed => "is not met".into(),
        RequirementStatus::Regressed => "no longer holds".into(),
        RequirementStatus::Retired => "is no longer demanded".into(),
        _ => "is not verified".into(),
    };
    Line::item(summary::tone_of(status), status.as_str(), format!("{id} {text}"))
}

fn rolled_back(scene: &Scene<'_>, rollback: &Rollback) -> Vec<Line> {
    let Rollback { cause, to_round, saved, reverted, left, lost, commits_rejected, .. } = rollback;
    let to = match to_round {
        0 => "the start of the run".to_owned(),
        round => format!("the end of round {round}"),
    };
    let mut lines = vec![Line::item(Tone::Warning, "rolled back", format!("to {to}, because {cause}"))];
    if reverted.is_empty() {
        lines.push(Line::detail("No file differed."));
    } else {
        lines.push(Line::item(Tone::Plain, "", format!("Reverted: {}", list(reverted))));
    }
    if !left.is_empty() {
        lines.push(Line::detail(format!("Not restored, since no snapshot holds them: {}", list(left))));
    }
    if !lost.is_empty() {
        lines.push(Line::detail(format!("Gone, and in no snapshot: {}", list(lost))));
    }
    if *commits_rejected {
        lines.push(Line::detail("Its commits stay in the repository's history."));
    }
    lines.push(Line::detail("Ignored files and desktop, database or service state are not undone."));
    if !reverted.is_empty() {
        lines.push(Line::detail("What was there is kept. Once the run has ended, this brings it back:"));
        lines.push(Line::exact("", scene.address.command("rollback", &format!("--snapshot {saved:.12}"))));
    }
    lines
}
