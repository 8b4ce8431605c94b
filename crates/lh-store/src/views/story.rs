//! The top of a round's page: one paragraph for each event that a reader cares about.

use lh_core::check::Status;
use lh_core::journal::Event;
use lh_core::ledger::{Rollback, Route, Step};
use lh_core::text::clip;

use super::episode::blob_text;
use super::ledgers::{evidence, verified_by};
use super::markdown::{fenced, inline, list};
use crate::Run;

/// Green checks run again every round, and the archive has their whole output.
const PASSING_OUTPUT_BYTES: usize = 1 << 10;
const LISTED_PATHS: usize = 200;

pub(super) fn paragraph(run: &Run, event: &Event) -> Option<String> {
    let line = match event {
        Event::Resumed { .. } => "The run was resumed.".to_owned(),
        Event::Placed { worker, .. } => format!("On worker {}.", inline(worker)),
        Event::TakenOver { .. } => {
            "Its worker was lost. Files moved to another; desktop and service state did not.".to_owned()
        }
        Event::Amended(amendment) => {
            return Some(format!("The user said:\n\n{}", fenced(&amendment.text)));
        }
        Event::EpisodeStarted { episode, role, duty, backend, .. } => {
            let (duty, role, backend) = (duty.as_str(), inline(role), inline(backend));
            format!("## [Episode {episode}: {duty} ({role}, {backend})](#episode-{episode})")
        }
        Event::EpisodeEnded { ending, .. } => format!("It {}.", inline(ending)),
        Event::Pictured(shot) => {
            let (number, source, at, hash) = (shot.number, shot.source.as_str(), shot.at, inline(&shot.blob));
            format!(
                "![Screenshot {number}]({})\n\nScreenshot {number}: {source}, {at}, SHA-256 {hash}",
                shot.file_name()
            )
        }
        Event::CaptureFailed { reason, .. } => format!("The screen could not be captured: {}", inline(reason)),
        Event::RequirementSet { id, terms, .. } => {
            format!("Requirement {}: {}", inline(id), inline(&terms.text))
        }
        Event::ChangeProposed { id, terms, .. } => {
            format!("Proposed for {}: {}", inline(id), inline(&terms.text))
        }
        Event::ChangeRefused { id, .. } => format!("The change to {} was refused.", inline(id)),
        Event::Planned { route, reasoning, .. } => {
            format!("Next: {}. {}", next(route), inline(reasoning))
        }
        Event::Learned { lesson, .. } => format!("Lesson: {}", inline(lesson)),
        Event::RoundStarted { step, .. } => describe(step),
        Event::WritesUndone { paths, .. } => {
            format!("Undone, as that role may not write: {}", some(paths))
        }
        Event::Checked { check, status, evidence: seen, .. } => {
            let output = blob_text(run, &seen.blob);
            let output = if *status == Status::Pass { clip(&output, PASSING_OUTPUT_BYTES) } else { output.into() };
            let output = if output.trim().is_empty() { String::new() } else { fenced(&output) };
            return Some(format!("Check {}: **{}**. {}\n\n{output}", inline(check), status.as_str(), evidence(seen)));
        }
        Event::Flaky { check, .. } => format!("Check {} is flaky.", inline(check)),
        Event::Regression { check, tests, .. } => {
            format!("Regression in check {}. {}", inline(check), some(tests))
        }
        Event::Repairing { checks, .. } => format!("Back to the executor, for: {}", list(checks)),
        Event::ClaimRefuted { .. } => "The executor's claim was untrue.".to_owned(),
        Event::FindingRaised(finding) => {
            let (id, subject) = (inline(&finding.id), inline(&finding.subject));
            return Some(format!("Finding {id} in {subject}: {}.\n\n{}", finding.kind, fenced(&finding.detail)));
        }
        Event::FindingRuled { finding, approved, .. } => {
            format!("Finding {} was {}.", inline(finding), if *approved { "approved" } else { "refused" })
        }
        Event::Audited(audit) => {
            let (integrity, contract) = (word(&audit.integrity), word(&audit.contract));
            format!("Integrity: {integrity}. Contract: {contract}. {}", evidence(&audit.evidence))
        }
        Event::Verified { requirement, basis, evidence: seen, .. } => {
            format!("Requirement {} is **{}**. {}", inline(requirement), verified_by(*basis), evidence(seen))
        }
        Event::StatusChanged { requirement, status, evidence: seen, .. } => {
            let seen = seen.as_ref().map(evidence).unwrap_or_default();
            format!("Requirement {} is now {}. {seen}", inline(requirement), status.as_str())
        }
        Event::Scored(score) => {
            format!("A model scored {} at {}. {}", inline(&score.criterion), score.score, evidence(&score.evidence))
        }
        Event::IssueChanged { id, title, turn, .. } => {
            format!("Issue {} is {}: {}", inline(id), if turn.open { "open" } else { "closed" }, inline(title))
        }
        Event::Checkpointed(checkpoint) => format!("Checkpoint: {}", inline(&checkpoint.snapshot)),
        Event::RolledBack(rollback) => undone(rollback),
        Event::RoundEnded { outcome, reason, .. } => {
            format!("## Outcome: {outcome}\n\n{}", inline(reason))
        }
        Event::Noted(note) => format!("To the manager: {}", inline(note)),
        Event::Escalated { .. } => "Without progress, the roles move to their `escalate` backends.".to_owned(),
        Event::BackendWarned { role, message, .. } => format!("The {role} {}", inline(message)),
        Event::WriteDenied { path, .. } => {
            format!("The sandbox seems to have refused a write to {}.", inline(path))
        }
        Event::WaitStarted(wait) => {
            format!("Waiting for {} until {}: {}", inline(&wait.backend), wait.until, inline(&wait.fault.message))
        }
        Event::GateOpened(gate) => format!("The run needs a person: {}", inline(gate)),
        Event::Ended(end) => {
            format!("## The run ended as {}\n\n{}", end.status().as_str(), inline(end))
        }
        _ => return None,
    };
    Some(format!("{}\n\n", line.trim_end()))
}

fn describe(step: &Step) -> String {
    let mut text = format!("**Step:** {}\n\n- Requirements: {}", inline(&step.goal), list(&step.requirements));
    text.extend(step.acceptance.iter().map(|sign| format!("\n- Acceptance: {}", inline(sign))));
    text.extend(step.boundaries.iter().map(|limit| format!("\n- Boundary: {}", inline(limit))));
    text.extend(step.may_break.iter().map(|check| format!("\n- May break: {}", inline(check))));
    text.extend(step.irreversible.then_some("\n- It cannot be undone."));
    text
}

fn next(route: &Route) -> String {
    match route {
        Route::Step(_) => "a step".to_owned(),
        Route::Audit { requirements, .. } => format!("an audit of {}", list(requirements)),
        Route::Recall { query, .. } => format!("recall {}", inline(query)),
        Route::Rollback { to_round, .. } => format!("a rollback to round {to_round}"),
        Route::Ask { .. } => "a question".to_owned(),
        Route::Done => "a request to complete".to_owned(),
        _ => "a person".to_owned(),
    }
}

fn undone(rollback: &Rollback) -> String {
    let Rollback { cause, to_round, saved, reverted, left, lost, .. } = rollback;
    let mut text = format!("Rolled back to round {to_round}, since {}.\n\n", inline(cause));
    text += &format!("- Reverted: {}\n- Kept in snapshot: {}\n", some(reverted), inline(saved));
    if !left.is_empty() {
        text += &format!("- Left as they are: {}\n", some(left));
    }
    if !lost.is_empty() {
        text += &format!("- Gone, and in no checkpoint: {}\n", some(lost));
    }
    text + "- No checkpoint undoes changes to ignored or very large files, desktops, databases or services."
}

fn some<T: std::fmt::Display>(items: &[T]) -> String {
    let shown = list(items.iter().take(LISTED_PATHS));
    match items.len().saturating_sub(LISTED_PATHS) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// A verdict as the auditor spells it.
fn word(verdict: &impl serde::Serialize) -> String {
    inline(serde_json::to_value(verdict).unwrap_or_default().as_str().unwrap_or_default())
}
