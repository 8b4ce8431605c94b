//! The pieces of state that several prompts show, each within its room.

use std::fmt::Display;

use serde::Serialize;
use serde_json::{Value, json};

use super::room::Room;
use crate::check::{Status, TestStatus};
use crate::journal::Note;
use crate::ledger::{CheckOwner, CheckState, Mark, Requirement, Round, RoundOutcome};
use crate::machine::RunState;
use crate::narration::{Text, Worded, standing_of_score};
use crate::score::Subject;
use crate::settings::Language;
use crate::text::list;
use crate::workspace::WorkPath;

pub(super) struct Sections<'a> {
    pub(super) state: &'a RunState,
    pub(super) room: Room,
}

/// A typed value with its English sentence, so that a template can use either.
pub(super) fn worded(value: &(impl Serialize + Display)) -> Value {
    let mut fields = json!(value);
    for field in fields.as_object_mut().into_iter().flat_map(|fields| fields.values_mut()) {
        flatten_lists(field);
    }
    fields["text"] = value.to_string().into();
    fields
}

/// Turns round a list that was filled from its newest row, so that it grows at its end and its start stays cached.
pub(super) fn oldest_first(mut list: Value) -> Value {
    list["shown"].as_array_mut().into_iter().for_each(|rows| rows.reverse());
    list
}

fn flatten_lists(value: &mut Value) {
    match value {
        Value::Array(items) if !items.iter().any(Value::is_object) => {
            *value = list(items.iter().map(|item| item.as_str().unwrap_or("?"))).into();
        }
        Value::Array(items) => items.iter_mut().for_each(flatten_lists),
        Value::Object(fields) => fields.values_mut().for_each(flatten_lists),
        _ => {}
    }
}

impl Sections<'_> {
    /// What every role gets: the user's words, whole, and what the user has fixed.
    pub(super) fn common(&self) -> Value {
        let (state, room) = (self.state, self.room);
        let settings = state.settings();
        let amendments = state.amendments().iter().map(|said| {
            json!({"text": said.text, "answers": said.answers.as_ref().map(|asked| room.essential().line(asked, 600))})
        });
        let documents = state.specification().map(|documents| {
            json!({"product": room.text(&documents.product, 10_000), "design": room.text(&documents.design, 4_000)})
        });
        let fixed = state.checks().filter(|check| check.owner != CheckOwner::Requirement);
        json!({
            "seam": "",
            "goal": if settings.plan_notes.is_empty() { state.goal().into() } else { format!("{}\n\n{}", state.goal(), settings.plan_notes) },
            "amendments": amendments.collect::<Vec<_>>(),
            "assumptions": state.assumptions(),
            "specification": documents,
            "user_checks": room.list(fixed, 2_000, |check| json!({
                "id": check.id,
                "check": room.line(&check.check.to_string(), 600),
                "guard": check.owner == CheckOwner::Guard,
            })),
            "score": self.score(),
            "protected": room.line(&settings.protect.globs().join(", "), 800),
            "rubric": room.essential().list(&settings.rubric, 4_000, |line| json!({
                "name": line.name,
                "description": room.essential().line(&line.description, 800),
                "threshold": line.threshold.to_string(),
            })),
        })
    }

    /// The harness's own words, in the language of the prompts.
    pub(super) fn said(&self, text: &Text) -> String {
        if self.state.settings().language == Language::Chinese { text.zh() } else { text.en() }.into()
    }

    /// The number to improve, if there is one, and the latest of its measurements.
    fn score(&self) -> Value {
        let state = self.state;
        let Some(objective) = &state.settings().objective else { return Value::Null };
        let told = |point: &crate::score::Measurement| {
            self.room.line(&self.said(&crate::say!("{point}: {it}", "{point}：{it}", it = point.change, point)), 400)
        };
        let steps = state.measurements().rev().filter(|point| point.subject == Subject::Step);
        json!({
            "objective": self.said(&objective.text()),
            "has_target": objective.target.is_some(),
            "standing": standing_of_score(state).map(|text| self.said(&text)),
            "unaccepted": state.present_score().filter(|point| !point.kept).map(told),
            "rounds": oldest_first(self.room.list(steps, 1_200, |point| {
                json!({"index": point.round, "score": point.shown(), "kept": point.kept})
            })),
        })
    }

    /// A requirement with its text and check in `room`, and its evidence in the usual room.
    pub(super) fn requirement(&self, requirement: &Requirement, room: Room) -> Value {
        let terms = &requirement.terms;
        let flags = [
            ("interim", terms.interim),
            ("answer", terms.answer),
            ("service", terms.service),
            ("irreversible", requirement.irreversible),
        ];
        let evidence = requirement.evidence.as_ref().filter(|_| !requirement.is_verified());
        json!({
            "id": requirement.id,
            "status": requirement.status(),
            "flags": list(flags.iter().filter(|(_, set)| *set).map(|(name, _)| name)),
            "text": room.text(&terms.text, 8_000),
            "depends_on": list(&terms.depends_on),
            "check": terms.check.as_ref().map(|check| room.text(&check.to_string(), 8_000)),
            "app": terms.app.as_ref().map(|app| room.text(&json!(app).to_string(), 8_000)),
            "bound": self.state.checks.get(&(&requirement.id).into()).is_some(),
            "evidence": evidence.map(|seen| json!({"id": seen.id.to_string(), "round": seen.round, "text": self.room.line(&seen.summary, 900)})),
        })
    }

    /// One short line for each requirement.
    pub(super) fn index<'r>(&self, requirements: impl Iterator<Item = &'r Requirement>, usual: usize) -> Value {
        self.room.list(requirements, usual, |requirement| {
            json!({
                "id": requirement.id,
                "status": requirement.status(),
                "basis": requirement.basis(),
            "grounds": requirement.grounds(),
                "text": self.room.line(&requirement.terms.text, 140),
            })
        })
    }

    /// The latest readings, failures first. Output that an earlier row shows is not repeated.
    pub(super) fn readings<'c>(&self, checks: impl Iterator<Item = &'c CheckState>, usual: usize) -> Value {
        let mut read: Vec<_> = checks.filter_map(|check| Some((check, check.latest.as_deref()?))).collect();
        read.sort_by_key(|(check, reading)| (reading.status == Status::Pass, !self.state.is_step_check(check)));
        let failing = read.iter().filter(|(_, reading)| !reading.excerpt.is_empty()).count();
        let share = usual / failing.clamp(1, 4) * 3 / 4;
        self.room.list(read.iter(), usual, |(check, reading)| {
            let first = read.iter().find(|(_, other)| !other.excerpt.is_empty() && other.excerpt == reading.excerpt);
            let same_as = first.map(|(first, _)| &first.id).filter(|id| **id != check.id);
            let broke = self.state.regression(check);
            let was = check.baseline.as_ref().filter(|_| self.state.is_step_check(check)).map(|before| before.status);
            let failed = reading.tests.iter().flat_map(|tests| &tests.named).filter(|(_, s)| **s == TestStatus::Failed);
            json!({
                "id": check.id,
                "check": self.room.line(&check.check.to_string(), 400),
                "status": reading.status,
                "summary": reading.evidence.summary,
                "evidence": reading.evidence.id.to_string(),
                "round": reading.evidence.round,
                "tests": reading.tests.as_ref().map(|tests| tests.counts),
                "failed_tests": self.room.line(&list(failed.map(|(name, _)| name)), 600),
                "regression": broke.is_some(),
                "broken_tests": self.room.line(&list(broke.unwrap_or_default()), 600),
                "added_tests": self.state.unmet_additions(check).map(|names| self.room.line(&list(names), 600)),
                "green_before": was == Some(Status::Pass),
                "flaky": check.flaky,
                "faulty": check.faulty,
                "same_as": same_as,
                "output": if same_as.is_some() { String::new() } else { self.room.text(&reading.excerpt, share) },
            })
        })
    }

    pub(super) fn open_issues(&self) -> Value {
        let open = self.state.issues().rev().filter(|issue| issue.is_open() && !self.state.is_step_regression(issue));
        self.room.list(open, 3_000, |issue| {
            let evidence = issue.history.last().map_or("", |turn| &turn.evidence.summary);
            json!({
                "id": issue.id,
                "title": issue.title,
                "reopened": issue.history.len() / 2,
                "evidence": self.room.line(evidence, 400),
            })
        })
    }

    pub(super) fn rounds<'r>(&self, rounds: impl Iterator<Item = &'r Round>, usual: usize, line: usize) -> Value {
        self.room.list(rounds.filter(|round| round.outcome.is_some()), usual, |round| {
            let is_accepted = round.outcome == Some(RoundOutcome::Accepted);
            json!({
                "index": round.index,
                "goal": self.room.line(&round.goal, line),
                "requirements": list(&round.requirements),
                "outcome": if round.undone { Some(RoundOutcome::RolledBack) } else { round.outcome },
                "reason": if is_accepted { String::new() } else { self.room.line(&round.reason, line) },
            })
        })
    }

    /// The steps that follow the one in hand, unless there is news.
    pub(super) fn queue(&self, usual: usize) -> Value {
        self.room.list(
            &self.state.turn.queue.steps,
            usual,
            |step| json!({"requirements": list(&step.requirements), "goal": self.room.line(&step.goal, usual / 5)}),
        )
    }

    /// The files that each finished round changed, latest first, where its work is still in place.
    pub(super) fn changed_so_far(&self, usual: usize) -> Value {
        let history = &self.state.history;
        let lineage = history.lineage(history.present.round);
        let is_in_place = |round: &&Round| {
            lineage.contains(&round.index) && round.outcome != Some(RoundOutcome::RolledBack) && round.files_changed > 0
        };
        let mut rows = self.room.list(self.state.rounds().rev().filter(is_in_place), usual, |round| {
            let paths: Vec<_> = round.paths.iter().map(WorkPath::to_string).collect();
            json!({
                "index": round.index,
                "requirements": list(&round.requirements),
                "paths": self.room.line(&paths.join(", "), 600),
                "unlisted": round.files_changed.saturating_sub(paths.len()),
                "approved": self.room.line(&list(&round.approved), 300),
            })
        });
        rows["outside"] = self.room.line(&list(history.outside_edits(&Mark::default())), 400).into();
        rows
    }

    pub(super) fn lessons(&self) -> Value {
        oldest_first(
            self.room.list(self.state.lessons.iter().rev(), 2_500, |lesson| self.room.line(lesson, 300).into()),
        )
    }

    pub(super) fn rollback(&self) -> Value {
        // Until the next round starts, the manager has the auditor's words in a note.
        let is_noted = self.state.notes.iter().any(|note| matches!(**note, Note::Integrity { .. }));
        json!(self.state.history.rollback.as_ref().map(|rollback| json!({
            "cause": worded(&rollback.cause),
            "why": self.said(&rollback.cause.text()),
            "to_round": rollback.to_round,
            "reverted": self.room.line(&list(&rollback.reverted), 800),
            "left": self.room.line(&list(&rollback.left), 400),
            "lost": self.room.line(&list(&rollback.lost), 400),
            "conflicts": self.room.line(&list(&rollback.conflicts), 400),
            "quote": self.room.text(if is_noted { "" } else { &rollback.quote }, 1_000),
            "commits_rejected": rollback.commits_rejected,
        })))
    }

    pub(super) fn claim(&self, usual: usize) -> Value {
        let accounts = self.state.processes.accounts.as_ref();
        json!(accounts.map(|(round, accounts)| {
            // A repair's account tells only of the repair, so the first is always among them.
            let shown: Vec<_> = accounts.iter().take(1).chain(accounts.iter().skip(1).rev().take(3).rev()).collect();
            let is_chinese = self.state.settings().language == Language::Chinese;
            let label = if is_chinese { "\n\n[之后的一次尝试]\n" } else { "\n\n[A later try]\n" };
            let texts: Vec<_> = shown.iter().map(|text| self.room.text(text, usual / shown.len().min(2))).collect();
            let is_undone = self.state.round(*round).is_some_and(|it| it.outcome == Some(RoundOutcome::RolledBack));
            json!({"round": round, "undone": is_undone, "text": texts.join(label)})
        }))
    }

    /// The latest come last, and are the last to be left out.
    pub(super) fn notes(&self) -> Value {
        let room = self.room.essential();
        let (mut notes, _) = room.fit(self.state.notes.iter().rev(), 13_000, |note| {
            let usual = if matches!(**note, Note::Recalled { .. }) { 10_500 } else { 2_000 };
            let mut fields = worded(&**note);
            fields["said"] = self.said(&note.text()).into();
            fields["quote"] = note.quote().map(|quote| room.text(quote, usual)).unwrap_or_default().into();
            fields
        });
        notes.reverse();
        notes.into()
    }
}
