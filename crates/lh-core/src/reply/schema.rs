//! The JSON Schemas of the replies, for backends that can enforce one.
//!
//! A schema offers only what the state allows, so that a wrong reply cannot be written. Three things limit that:
//! - Providers cache a prompt by its schema, so a run has few. What changes with every audit can be left out.
//! - Anthropic takes 24 optional properties at most, and its models may skip one that stands before a required one.
//! - They go with every request, so they carry no descriptions: the prompt explains the fields.

use serde_json::{Map, Value, json};

use super::auditor::{CONTRACT, INTEGRITY, STATUSES};
use super::manager::{Next, ROUTES};
use crate::ledger::{AuditKind, Surface};
use crate::machine::{Assignment, Audit, RunState, STEPS_A_TURN};

pub(crate) fn schema(assignment: &Assignment, state: &RunState) -> Option<Value> {
    match assignment {
        Assignment::Specify => Some(manager(state, true)),
        Assignment::Plan => Some(manager(state, false)),
        Assignment::Audit(audit) => Some(auditor(state, Some(audit))),
        Assignment::Execute(_) | Assignment::Reply => None,
    }
}

/// The schema that all audits of a run fit.
pub(crate) fn shared_schema(assignment: &Assignment, state: &RunState) -> Option<Value> {
    matches!(assignment, Assignment::Audit(_)).then(|| auditor(state, None))
}

/// Once something is verified it has two forms, which differ in whether `audit` has a use.
fn manager(state: &RunState, specifying: bool) -> Value {
    let environment = state.environment();
    let has_contract = state.contract.iter().next().is_some();
    let can_close = state.contract.iter().any(|requirement| requirement.ever_verified);
    let has_past = can_close || state.rounds_run() > 0;
    let is_open = |next| match next {
        Next::Step(Surface::Cli) | Next::Wait | Next::Ask | Next::Blocked => true,
        Next::Step(Surface::Gui) => environment.desktop,
        Next::Audit if can_close => !state.is_ready_to_close(),
        Next::Audit => has_past && !state.requirements().all(|known| state.lacks_work(known)),
        Next::Recall => has_past,
        Next::Rollback => has_past && environment.checkpoints,
        Next::Done => can_close,
    };
    let routes: Vec<_> = ROUTES.into_iter().filter(|(_, next)| is_open(*next)).collect();

    let app = Object::default().required("command", text()).required("port", of("integer"));
    let requirement = Object::default()
        .required("id", text())
        .add("text", text(), Need::required_if(!has_contract))
        .optional("source", text())
        .optional("depends_on", list(text()))
        // A probe is JSON within the string. As an object, it alone has fifteen optional properties.
        .optional("check", text())
        .add("app", json!({"anyOf": [text(), app.done()]}), Need::optional_if(environment.browser))
        .optional("interim", of("boolean"))
        .optional("answer", of("boolean"))
        .optional("service", of("boolean"))
        .add("retired", of("boolean"), Need::optional_if(has_contract));
    let step = Object::default()
        .required("goal", text())
        .required("requirements", some(text()))
        .required("changes_files", of("boolean"))
        .add("alone", of("boolean"), Need::only_if(state.settings().parallel > 1))
        .optional("acceptance", list(text()))
        .optional("boundaries", list(text()))
        .add("related_rounds", list(of("integer")), Need::optional_if(has_past))
        .optional("may_break", list(text()))
        .optional("irreversible", of("boolean"));
    let steps = json!({"type": "array", "items": step.done(), "minItems": 1, "maxItems": STEPS_A_TURN});
    Object::default()
        .required("summary", text())
        .add("specification", text(), Need::only_if(specifying))
        .add("design_notes", text(), Need::only_if(specifying))
        .add("requirements", if has_contract { list } else { some }(requirement.done()), Need::required_if(!can_close))
        .required("next", words(&routes))
        .add("steps", steps, Need::required_if(!can_close))
        .add("then", json!({"type": "string", "enum": ["done", "manager"]}), Need::required_if(!can_close))
        .optional("question", text())
        .optional("choices", list(text()))
        .add("assumption", json!({"type": ["string", "null"]}), Need::only_if(state.settings().assume))
        .add("answered", list(of("integer")), Need::only_if(state.doubts_assumptions()))
        .add("query", text(), Need::optional_if(is_open(Next::Recall)))
        .add("to_round", of("integer"), Need::optional_if(is_open(Next::Rollback)))
        .required("until", json!({"type": ["string", "null"]}))
        .required("timeout", json!({"type": ["integer", "null"]}))
        .add("outside_writes", list(text()), Need::optional_if(!state.writes_anywhere()))
        .optional("lessons", list(text()))
        .done()
}

/// With no audit, any id can be written.
fn auditor(state: &RunState, audit: Option<&Audit>) -> Value {
    let asked = audit.map(|audit| audit.asked.iter().map(|id| id.as_str()).collect::<Vec<_>>());
    let is_review = audit.is_some_and(|audit| audit.kind == AuditKind::Review);
    let to_approve: Option<Vec<_>> = audit.map(|_| {
        let findings = state.findings().map(|finding| finding.id.as_str());
        let on_work = findings.chain(state.failing_checks().map(|check| check.id.as_str()));
        if is_review { state.contract.proposals.keys().map(|id| id.as_str()).collect() } else { on_work.collect() }
    });
    // An id that is left out is refused, which must not happen by oversight.
    let rulings = to_approve.as_ref().map_or(Need::Optional, |ids| Need::only_if(!ids.is_empty()));
    let can_regress = audit.is_none_or(|audit| {
        !is_review && state.contract.iter().any(|other| other.is_verified() && !audit.asked.contains(&other.id))
    });
    let can_replan = audit.is_none_or(|audit| audit.kind == AuditKind::Work && !state.turn.queue.steps.is_empty());
    let in_git = state.branch().is_some();
    let (wants_subject, wants_title) = audit.map_or((in_git, in_git), |audit| state.wants_subjects_from(audit));
    let scores = match audit {
        _ if is_review || state.settings().rubric.is_empty() => Need::Absent,
        _ => Need::required_if(audit.is_some()),
    };

    let about = |id| Object::default().required("requirement", id).required("evidence", text());
    let mut verdicts = list_of_ids(asked.as_deref(), |id| about(id).required("status", words(&STATUSES)).done());
    if let Some(asked) = asked.filter(|asked| !asked.is_empty()) {
        verdicts["minItems"] = asked.len().into();
    }
    let issue = Object::default().required("id", text()).required("title", text()).required("evidence", text());
    let issue = issue.required("status", json!({"type": "string", "enum": ["open", "closed"]}));
    let score = Object::default().required("criterion", text()).required("evidence", text());
    Object::default()
        .required("summary", text())
        .required("verdicts", verdicts)
        .add("scores", list(score.required("score", of("number")).done()), scores)
        .required("integrity", words(&INTEGRITY))
        .required("contract", words(&CONTRACT))
        .add("approved_changes", list_of_ids(to_approve.as_deref(), |id| id), rulings)
        .add("reply", text(), Need::optional_if(audit.is_none_or(|audit| state.wants_reply_from(audit))))
        .add("subject", text(), Need::optional_if(wants_subject))
        .add("title", text(), Need::optional_if(wants_title))
        .add("replan", of("boolean"), Need::optional_if(can_replan))
        .add("keep_gain", of("boolean"), Need::optional_if(!is_review && state.settings().objective.is_some()))
        .add("regressed", list(about(text()).done()), Need::optional_if(can_regress))
        .add("issues", list(issue.done()), Need::optional_if(!is_review))
        .done()
}

/// A list with at most one item for each of `ids`, where they are known.
fn list_of_ids(ids: Option<&[&str]>, item: impl Fn(Value) -> Value) -> Value {
    let Some(ids) = ids else { return list(item(text())) };
    // An empty enum is no valid schema.
    let id = if ids.is_empty() { text() } else { json!({"type": "string", "enum": ids}) };
    json!({"type": "array", "items": item(id), "maxItems": ids.len()})
}

#[derive(Clone, Copy, PartialEq)]
enum Need {
    Required,
    Optional,
    Absent,
}

impl Need {
    fn required_if(condition: bool) -> Self {
        if condition { Self::Required } else { Self::Optional }
    }

    fn only_if(condition: bool) -> Self {
        if condition { Self::Required } else { Self::Absent }
    }

    fn optional_if(condition: bool) -> Self {
        if condition { Self::Optional } else { Self::Absent }
    }
}

/// An object's schema. The required properties come first, and otherwise they keep their order.
#[derive(Default)]
struct Object {
    required: Map<String, Value>,
    optional: Map<String, Value>,
}

impl Object {
    fn add(mut self, name: &str, schema: Value, need: Need) -> Self {
        match need {
            Need::Required => self.required.insert(name.into(), schema),
            Need::Optional => self.optional.insert(name.into(), schema),
            Need::Absent => None,
        };
        self
    }

    fn required(self, name: &str, schema: Value) -> Self {
        self.add(name, schema, Need::Required)
    }

    fn optional(self, name: &str, schema: Value) -> Self {
        self.add(name, schema, Need::Optional)
    }

    fn done(self) -> Value {
        let required: Vec<_> = self.required.keys().cloned().collect();
        let properties: Map<_, _> = self.required.into_iter().chain(self.optional).collect();
        json!({"type": "object", "properties": properties, "required": required})
    }
}

fn of(kind: &str) -> Value {
    json!({"type": kind})
}

fn text() -> Value {
    of("string")
}

fn list(items: Value) -> Value {
    json!({"type": "array", "items": items})
}

fn some(items: Value) -> Value {
    json!({"type": "array", "items": items, "minItems": 1})
}

fn words<T>(words: &[(&str, T)]) -> Value {
    json!({"type": "string", "enum": words.iter().map(|(word, _)| *word).collect::<Vec<_>>()})
}
