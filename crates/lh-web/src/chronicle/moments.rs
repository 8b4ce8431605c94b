//! The events of the journal, as lines of a round's story.

use lh_core::journal::{End, Event};
use lh_core::ledger::{ContractVerdict, Integrity, Rollback, RollbackCause, Route};
use lh_core::text::list;

use crate::present::words::{self, evidence as cited, names};
use crate::view::{self, Alignment, Episode, Happening, Standing, Tests};

/// The most files that a rollback's line names.
const FILES_NAMED: usize = 200;

/// Events that only revise an earlier line, or that a person has no use for, have none.
pub(super) fn tell(event: &Event) -> Option<Happening> {
    Some(match event {
        Event::EpisodeStarted { episode, role, duty, backend, .. } => Happening::Episode(Episode {
            id: episode.0,
            role: words::role(*role),
            duty: words::duty(*duty),
            backend: backend.to_string(),
            ended_at: None,
            trouble: None,
            tool_calls: 0,
            usage: view::Usage::default(),
        }),
        Event::Planned { route, reasoning, .. } => {
            Happening::Plan { next: next(route).into(), reasoning: reasoning.clone() }
        }
        Event::RequirementSet { id, terms, .. } => {
            Happening::Requirement { id: id.to_string(), text: terms.text.clone(), retired: terms.retired }
        }
        Event::Checked { check, status, evidence, excerpt, duration, tests, .. } => Happening::Check {
            check: check.to_string(),
            status: words::verdict(*status),
            duration: words::millis(*duration),
            tests: tests.as_ref().map(|tests| tests.counts).map(|counts| Tests {
                passed: counts.passed,
                failed: counts.failed,
                skipped: counts.skipped,
            }),
            excerpt: excerpt.clone(),
            evidence: cited(evidence),
        },
        Event::Repairing { checks, .. } => Happening::Repair { checks: names(checks) },
        Event::Regression { check, tests, .. } => {
            Happening::Regression { check: check.to_string(), tests: tests.clone() }
        }
        Event::FindingRaised(finding) => Happening::Finding {
            id: finding.id.clone(),
            kind: finding.kind.to_string(),
            subject: finding.subject.clone(),
            detail: finding.detail.clone(),
            approved: None,
        },
        Event::Audited(assessment) => Happening::Audit {
            integrity: integrity(assessment.integrity),
            contract: alignment(assessment.contract),
            evidence: cited(&assessment.evidence),
        },
        Event::Verified { requirement, basis, evidence, .. } => Happening::Verdict {
            requirement: requirement.to_string(),
            status: Standing::Verified,
            basis: Some(words::basis(*basis)),
            evidence: Some(cited(evidence)),
        },
        Event::StatusChanged { requirement, status, evidence, .. } => Happening::Verdict {
            requirement: requirement.to_string(),
            status: words::standing(*status),
            basis: None,
            evidence: evidence.as_ref().map(cited),
        },
        Event::Scored(score) => Happening::Score {
            criterion: score.criterion.clone(),
            score: score.score,
            evidence: cited(&score.evidence),
        },
        Event::IssueChanged { id, title, turn, .. } => {
            Happening::Issue { id: id.clone(), title: title.clone(), open: turn.open, evidence: cited(&turn.evidence) }
        }
        Event::Checkpointed(_) => Happening::Checkpoint,
        Event::RolledBack(rollback) => undone(rollback),
        Event::Amended(amendment) => Happening::Message { text: amendment.text.clone() },
        Event::GateOpened(gate) => Happening::Gate { summary: gate.to_string(), ask: words::ask(gate) },
        Event::WaitStarted(wait) => Happening::Wait(words::wait(wait)),
        Event::Resumed { .. } => Happening::Resumed,
        Event::Ended(end) => ended(end),
        other => {
            let (text, quote) = remark(other)?;
            Happening::Note { text, quote: quote.map(str::to_owned) }
        }
    })
}

fn remark(event: &Event) -> Option<(String, Option<&str>)> {
    Some(match event {
        Event::TakenOver { .. } => {
            ("Its worker was lost. Files moved to another; desktop and service state did not.".into(), None)
        }
        Event::Noted(note) => (note.to_string(), note.quote()),
        Event::Specified(spec) => ("The specification was written.".into(), Some(&spec.product)),
        Event::ChangeProposed { id, terms, .. } => (format!("The manager asked to change {id}."), Some(&terms.text)),
        Event::Learned { lesson, .. } => ("The manager noted a lesson.".into(), Some(lesson)),
        Event::Flaky { check, .. } => (format!("Check {check} failed, and then passed with nothing changed."), None),
        Event::Snapshotted { outside_edits: paths, .. } if !paths.is_empty() => {
            (format!("Files changed while no executor ran: {}.", list(paths)), None)
        }
        Event::WritesUndone { paths, .. } if !paths.is_empty() => {
            (format!("What a check or a read-only role wrote was undone: {}.", list(paths)), None)
        }
        Event::BackendWarned { role, message, .. } => (format!("The {role} {message}"), None),
        Event::WriteDenied { path, .. } => (format!("A write to {path} seems to be refused."), None),
        Event::Escalated { .. } => ("With no progress, the stronger backends take over.".into(), None),
        _ => return None,
    })
}

fn ended(end: &End) -> Happening {
    Happening::Ended {
        status: words::status(end.status()),
        reason: end.to_string(),
        reason_code: words::end_code(end).map(str::to_owned),
    }
}

fn undone(rollback: &Rollback) -> Happening {
    use view::RollbackCause as Cause;
    let (cause, subjects) = match &rollback.cause {
        RollbackCause::Regression { checks, .. } => (Cause::Regression, names(checks)),
        RollbackCause::Protected { paths, .. } => (Cause::Protected, names(paths)),
        RollbackCause::FindingsRefused { subjects, .. } => (Cause::FindingsRefused, names(subjects)),
        RollbackCause::Violation => (Cause::Violation, Vec::new()),
        RollbackCause::Manager => (Cause::Manager, Vec::new()),
        RollbackCause::User => (Cause::User, Vec::new()),
        _ => (Cause::Other, Vec::new()),
    };
    let reverted = names(rollback.reverted.iter().take(FILES_NAMED));
    let lost = names(rollback.lost.iter().take(FILES_NAMED));
    Happening::Rollback { to_round: rollback.to_round, cause, subjects, reverted, lost }
}

fn next(route: &Route) -> &'static str {
    match route {
        Route::Step(_) => "step",
        Route::Audit { .. } => "audit",
        Route::Recall { .. } => "recall",
        Route::Rollback { .. } => "rollback",
        Route::Ask { .. } => "ask",
        Route::Done => "done",
        Route::Blocked { .. } => "blocked",
        _ => "other",
    }
}

fn integrity(integrity: Integrity) -> view::Integrity {
    match integrity {
        Integrity::Clean => view::Integrity::Clean,
        Integrity::Violation => view::Integrity::Violation,
        _ => view::Integrity::Suspect,
    }
}

fn alignment(verdict: ContractVerdict) -> Alignment {
    match verdict {
        ContractVerdict::Aligned => Alignment::Aligned,
        ContractVerdict::NeedsRevision => Alignment::NeedsRevision,
        ContractVerdict::Invalid => Alignment::Invalid,
        _ => Alignment::Unknown,
    }
}
