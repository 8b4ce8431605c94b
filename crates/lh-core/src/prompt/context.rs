//! What each template is given.

use std::sync::Arc;

use serde_json::{Value, json};

use super::room::Room;
use super::sections::{Sections, oldest_first, worded};
use crate::agent::{Ending, Role};
use crate::check::Status;
use crate::journal::{Blocker, End, Note};
use crate::ledger::{
    AuditKind, CheckOwner, Integrity, Requirement, RequirementStatus, RoundOutcome, Step, Surface, Terms,
};
use crate::machine::{Assignment, Attempt, Audit, GOAL_BYTES, Origin, RunState};
use crate::text::{list, one_line};

pub(super) const SAMPLE_GOAL: &str = "<the goal>";

/// How many rounds the manager sees in full.
const RECENT_ROUNDS: usize = 4;

pub(super) fn of(state: &RunState, assignment: &Assignment, room: Room) -> Value {
    let sections = Sections { state, room };
    let own = match assignment {
        Assignment::Specify => manager(&sections, true),
        Assignment::Plan => manager(&sections, false),
        Assignment::Execute(attempt) => executor(&sections, *attempt),
        Assignment::Audit(audit) if audit.kind == AuditKind::Review => reviewer(&sections, audit),
        Assignment::Audit(audit) => auditor(&sections, audit),
        Assignment::Reply => reply(&sections),
    };
    let mut context = sections.common();
    if let (Some(context), Value::Object(own)) = (context.as_object_mut(), own) {
        context.extend(own);
    }
    context
}

/// Each template's name, with its context in a run that has only a goal.
pub(super) fn samples() -> Vec<(&'static str, Value)> {
    let state = RunState::default();
    let audit = |kind| Assignment::Audit(Audit { kind, asked: Vec::new(), later: Vec::new(), fault: None });
    let assignments = [
        ("manager", Assignment::Plan),
        ("executor", Assignment::Execute(Attempt::First)),
        ("reviewer", audit(AuditKind::Review)),
        ("auditor", audit(AuditKind::Work)),
        ("reply", Assignment::Reply),
    ];
    let sample = |(name, assignment)| {
        let mut context = of(&state, &assignment, Room::FULL);
        context["goal"] = SAMPLE_GOAL.into();
        (name, context)
    };
    assignments.into_iter().map(sample).chain([("summary", summary(&state, &End::Cancelled))]).collect()
}

/// The distinct answers. One account often answers several requirements.
pub(super) fn answers<'a>(answers: impl Iterator<Item = &'a Option<Arc<str>>>) -> Vec<&'a str> {
    answers.filter_map(Option::as_deref).collect::<indexmap::IndexSet<_>>().into_iter().collect()
}

fn is_open(requirement: &&Requirement) -> bool {
    !requirement.is_verified() && !requirement.terms.retired
}

fn manager(sections: &Sections<'_>, specifying: bool) -> Value {
    let Sections { state, room } = *sections;
    let mut open: Vec<_> = state.requirements().filter(is_open).collect();
    open.sort_by_key(|requirement| requirement.evidence.is_none());
    let (in_full, _) = room.fit(&open, 9_000, |requirement| sections.requirement(requirement, room));
    let waiting = sections.index(open.iter().skip(in_full.len()).copied(), 3_000);
    let mut settled: Vec<_> = state.contract.iter().rev().filter(|requirement| !is_open(requirement)).collect();
    // A message may go against any of them, and a change that breaks a check unseen is called a regression.
    let new_messages = &state.amendments()[state.amendments().len() - state.turn.new_messages..];
    let at_stake = settled.iter().filter(|requirement| requirement.is_verified() && !new_messages.is_empty());
    let (mut at_stake, _) = room.fit(at_stake, 10_000, |requirement| sections.requirement(requirement, room));
    settled.retain(|requirement| at_stake.iter().all(|row| row["id"] != requirement.id.as_str()));
    at_stake.reverse();
    let is_failure = |round: &&crate::ledger::Round| round.outcome != Some(RoundOutcome::Accepted);
    let older = state.rounds().rev().skip(RECENT_ROUNDS);
    let budget = state.settings().budget;
    let spent = state.spending().total.usage.cost_usd;
    let of_note = |check: &&crate::ledger::CheckState| {
        check.owner != CheckOwner::Requirement || check.status() != Status::Pass || check.flaky
    };
    let doubts_contract = |note: &Arc<Note>| matches!(**note, Note::ContractObjection { .. });
    json!({
        "specifying": specifying,
        "ready": state.is_ready_to_close() && new_messages.is_empty() && !state.wants_another_gain(),
        "drafting": state.rounds_run() == 0 || !new_messages.is_empty() || state.notes.iter().any(doubts_contract),
        "desktop": state.environment().desktop,
        "gui_confined": state.access(Role::GuiExecutor).confined,
        "browser": state.environment().browser,
        "shell": state.environment().shell,
        "checkpoints": state.environment().checkpoints,
        "confined": !state.writes_anywhere(),
        "survey": room.text(&state.environment().survey, 2_000),
        "lessons": sections.lessons(),
        "settled": oldest_first(sections.index(settled.into_iter(), 4_000)),
        "unaccepted": state.rounds().next_back().is_some_and(|round| {
            round.outcome == Some(RoundOutcome::Unverified)
                && state.contract.each(&round.requirements).any(|known| known.status() == RequirementStatus::Failed)
        }),
        "at_stake": at_stake,
        "new_messages": room.list(new_messages, 1_200, |said| room.line(&said.text, 300).into()),
        "given": list(state.contract.given.keys()),
        "attended": state.environment().attended,
        "may_assume": state.settings().assume,
        "doubts_assumptions": state.doubts_assumptions(),
        "queue": sections.queue(4_000),
        "parallel": state.settings().parallel,
        "lanes": room.essential().list(state.lanes(), 8_000, |lane| {
            json!({"requirements": list(&lane.step.requirements), "goal": one_line(&lane.step.goal, GOAL_BYTES)})
        }),
        "open": in_full,
        "waiting": waiting,
        "proposed": list(state.contract.proposals.keys()),
        "failed_rounds": sections.rounds(older.clone().filter(is_failure), 1_800, 160),
        "older_rounds": sections.rounds(older.filter(|round| !is_failure(round)), 1_200, 60),
        "recent_rounds": sections.rounds(state.rounds().rev().take(RECENT_ROUNDS), 3_000, 300),
        "issues": sections.open_issues(),
        "readings": sections.readings(state.checks().filter(of_note), 5_000),
        "claim": sections.claim(2_000),
        "rollback": sections.rollback(),
        "notes": sections.notes(),
        "rounds_run": state.rounds_run(),
        "rounds_left": budget.max_rounds.saturating_sub(state.rounds_run()),
        "cost_left": budget.max_cost_usd.zip(spent).map(|(most, spent)| format!("{:.2}", (most - spent).max(0.0))),
    })
}

fn step(sections: &Sections<'_>, step: &Step, room: Room) -> Value {
    let lines = |lines: &[String]| room.list(lines, 9_000, |line| room.line(line, 8_000).into());
    json!({
        "goal": room.text(&step.goal, 8_000),
        "is_its_requirement": sections.state.turn.queue.by_user,
        "acceptance": lines(&step.acceptance),
        "boundaries": lines(&step.boundaries),
        "may_break": list(&step.may_break),
        "irreversible": step.irreversible,
        "gui": step.surface == Surface::Gui,
        "answer": sections.state.contract.each(&step.requirements).any(|requirement| requirement.terms.answer),
        "service": sections.state.contract.each(&step.requirements).any(|requirement| requirement.terms.service),
    })
}

/// How the round's latest executor ended, if it did not finish.
fn cut_short(sections: &Sections<'_>) -> Value {
    let round = sections.state.round.as_ref().filter(|round| round.worked);
    let last = round.and_then(|round| round.last_try.as_ref()).filter(|last| last.ending != Ending::Finished);
    json!(last.map(|last| json!({
        "ending": sections.room.line(&last.ending.to_string(), 300),
        "in_flight": sections.room.essential().text(&last.in_flight.join("\n"), 1_500),
    })))
}

fn executor(sections: &Sections<'_>, attempt: Attempt) -> Value {
    let Sections { state, room } = *sections;
    let planned = state.round.as_ref().map(|round| round.step.clone()).unwrap_or_default();
    let is_related = |round: &&crate::ledger::Round| {
        let failed_at_this = round.outcome != Some(RoundOutcome::Accepted)
            && round.requirements.iter().any(|id| planned.requirements.contains(id));
        failed_at_this || planned.related_rounds.contains(&round.index)
    };
    let origin = state.round.as_ref().map(|round| &round.origin);
    let in_lane = matches!(origin, Some(Origin::Lane));
    // What is red in the workspace now may be another step's unfinished work.
    let was_red = |check: &&crate::ledger::CheckState| {
        let reading = if in_lane { &check.baseline } else { &check.latest };
        check.status() == Status::Fail && reading.as_ref().is_some_and(|it| it.status == Status::Fail)
    };
    let readings = match attempt {
        Attempt::Repair => sections.readings(state.failing_checks(), 12_000),
        _ => sections.readings(state.round_checks().filter(was_red), 4_000),
    };
    let verified = state.contract.iter().rev().filter(|req| req.is_verified() && req.is_required());
    let access = state.access(planned.surface.executor());
    json!({
        "attempt": attempt,
        "step": step(sections, &planned, room.essential()),
        "requirements": room.essential().list(state.contract.each(&planned.requirements), 22_000, |requirement| {
            sections.requirement(requirement, room.essential())
        }),
        "verified": oldest_first(sections.index(verified, 2_000)),
        "confined": access.confined,
        "allow_write": room.line(&list(&access.allow_write), 600),
        "idempotency_key": state.idempotency_key().map(|key| room.essential().line(&key, 2_000)),
        "services_running": state.has_live_service(),
        "browser": state.environment().browser,
        "desktop_lost": state.screenshots.is_desktop_lost,
        "lessons": sections.lessons(),
        "related_rounds": sections.rounds(state.rounds().rev().filter(is_related), 2_000, 300),
        "issues": sections.open_issues(),
        "rollback": sections.rollback(),
        "claim": sections.claim(2_000),
        "cut_short": cut_short(sections),
        "readings": readings,
        "in_lane": in_lane,
        "merged": matches!(origin, Some(Origin::Merged)),
        "conflict": match origin.filter(|_| attempt == Attempt::First) {
            Some(Origin::Redone(conflict)) => json!({
                "paths": room.line(&list(&conflict.paths), 600),
                "diff": room.text(&conflict.diff, 14_000),
                "patch": conflict.patch,
            }),
            _ => Value::Null,
        },
    })
}

fn reviewer(sections: &Sections<'_>, audit: &Audit) -> Value {
    let Sections { state, room } = *sections;
    let live = state.requirements().filter(|requirement| !requirement.terms.retired);
    let (in_full, _) = room.fit(live.clone(), 18_000, |requirement| sections.requirement(requirement, room));
    let terms = |terms: &Terms| json!(Terms { source: None, ..terms.clone() }).to_string();
    let proposals = state.contract.proposals.iter().map(
        |(id, new)| json!({"id": id, "old": state.contract.get(id).map(|old| terms(&old.terms)), "new": terms(new)}),
    );
    let concerned =
        state.checks().filter(|check| state.contract.proposals.contains_key(&crate::RequirementId::from(&check.id)));
    json!({
        "others": sections.index(live.skip(in_full.len()), 5_000),
        "requirements": in_full,
        "proposals": proposals.collect::<Vec<_>>(),
        "reasons": room.text(&state.turn.summary, 1_200),
        "readings": sections.readings(concerned, 4_000),
        "fault": audit.fault,
    })
}

fn auditor(sections: &Sections<'_>, audit: &Audit) -> Value {
    let Sections { state, room } = *sections;
    let asked = state.contract.each(&audit.asked);
    let others = state.contract.iter().rev().filter(|req| !req.terms.retired && !audit.asked.contains(&req.id));
    let is_asked = |check: &crate::ledger::CheckState| audit.asked.contains(&(&check.id).into());
    let of_note = state.checks().filter(|check| {
        let is_fresh = state.checks.is_fresh(check);
        is_asked(check) || (is_fresh && (check.owner != CheckOwner::Requirement || check.status() != Status::Pass))
    });
    let share = 14_000 / state.pending.len().max(1);
    let is_closing = matches!(audit.kind, AuditKind::Closing | AuditKind::Second);
    let accepted = state.history.accepted.iter().filter(|_| is_closing && state.pending.is_empty());
    let changes = accepted.map(|work| (work, 5_000)).chain(state.pending.iter().map(|work| (work, share))).map(
        |(work, share)| json!({"round": work.round, "files": work.files_changed, "diff": room.text(&work.diff, share)}),
    );
    let wants_reply = state.wants_reply_from(audit);
    let (wants_subject, wants_title) = state.wants_subjects_from(audit);
    let renews =
        asked.clone().any(|requirement| requirement.is_verified() && !requirement.is_verified_at(state.stamp()));
    let is_of_step = |id| state.round.as_ref().is_some_and(|round| round.step.requirements.contains(id));
    let answers = answers(asked.clone().map(|requirement| &requirement.draft_answer));
    let doubt = state.assessment.as_ref().filter(|earlier| earlier.integrity != Integrity::Clean);
    let has_claim = !state.pending.is_empty() && answers.is_empty();
    json!({
        "kind": audit.kind,
        "closes": audit.kind == AuditKind::Work && !audit.asked.iter().all(is_of_step),
        "wants_reply": wants_reply,
        "wants_subject": wants_subject,
        "wants_title": wants_title,
        "has_answer": state.requirements().any(|requirement| requirement.terms.answer),
        "earlier": sections.changed_so_far(if is_closing || renews || wants_reply { 2_500 } else { 0 }),
        "queue": sections.queue(if audit.kind == AuditKind::Work { 400 } else { 0 }),
        "services_running": state.has_live_service(),
        "gui": asked.clone().any(|requirement| requirement.surface == Surface::Gui),
        "capture": state.capture().map(|shot| shot.round),
        "desktop_lost": state.screenshots.is_desktop_lost,
        "apps": list(state.apps_under(audit).map(|(id, _)| id)),
        "merged": state.round.as_ref().is_some_and(|round| matches!(round.origin, Origin::Merged)),
        "observe_only": state.requirements().any(|requirement| requirement.irreversible),
        "checkpoints": state.environment().checkpoints,
        "asked": asked.map(|requirement| sections.requirement(requirement, Room::FULL)).collect::<Vec<_>>(),
        "others": oldest_first(sections.index(others, 4_000)),
        "step": state.round.as_ref().map(|round| step(sections, &round.step, room)),
        "cut_short": cut_short(sections),
        "readings": sections.readings(of_note, 6_000),
        "blame": list(state.failing_checks().map(|check| &check.id)),
        "originals": null,
        "in_place": state.environment().in_place && !state.pending.is_empty(),
        "conflicts": state.history.rollback.as_ref().map(|it| room.line(&list(&it.conflicts), 400)),
        "changes": changes.skip(state.pending.len().saturating_sub(6)).collect::<Vec<_>>(),
        "findings": state.findings().map(|finding| json!({
            "id": finding.id,
            "kind": finding.kind,
            "what": finding.kind.to_string(),
            "subject": room.line(&finding.subject, 600),
            "detail": room.text(&finding.detail, 2_000),
        })).collect::<Vec<_>>(),
        "issues": sections.open_issues(),
        "doubt": doubt.map(|earlier| room.text(&earlier.evidence.summary, 1_500)),
        "claim": if has_claim { sections.claim(4_000) } else { Value::Null },
        "answers": answers,
        "fault": audit.fault,
    })
}

fn reply(sections: &Sections<'_>) -> Value {
    let Sections { state, room } = *sections;
    let verified = state.contract.required().filter(|requirement| requirement.is_verified());
    json!({
        "verified": room.list(verified, 16_000, |requirement| json!({
            "text": room.line(&requirement.terms.text, 600),
            "basis": requirement.basis(),
    "grounds": requirement.grounds(),
            "evidence": room.line(requirement.evidence.as_ref().map_or("", |seen| &seen.summary), 1_500),
        })),
        "retired": sections.index(state.requirements().filter(|requirement| requirement.terms.retired), 1_500),
        "readings": sections.readings(state.deciding_checks().filter(|c| c.owner != CheckOwner::Requirement), 2_000),
        "issues": sections.open_issues(),
        "has_answer": state.requirements().any(|requirement| requirement.answer.is_some()),
        "earlier": sections.changed_so_far(4_000),
        "claim": sections.claim(2_000),
    })
}

/// The context of the reply that the harness writes itself.
pub(super) fn summary(state: &RunState, end: &End) -> Value {
    let sections = Sections { state, room: Room::FULL };
    let live = state.requirements().filter(|requirement| !requirement.terms.retired);
    let is_news = |blocker: &Blocker| {
        use Blocker::{BelowThreshold, Contract, Lapsed, Violation};
        matches!(blocker, Lapsed { .. } | Violation | Contract | BelowThreshold { .. })
    };
    let mut named = std::collections::BTreeSet::new();
    let red = state.deciding_checks().filter(|it| !crate::machine::holds(it) && named.insert(it.check.to_string()));
    json!({
        "complete": *end == End::Complete,
        "end": worded(end),
        "verified": sections.index(live.clone().filter(|requirement| requirement.is_verified()), 6_000),
        "left": Room::FULL.list(live.filter(is_open), 8_000, |requirement| sections.requirement(requirement, Room::BRIEF)),
        "readings": sections.readings(red, 40_000),
        "blockers": state.blockers().iter().filter(|blocker| is_news(blocker)).map(worded).collect::<Vec<_>>(),
        "issues": sections.open_issues(),
    })
}
