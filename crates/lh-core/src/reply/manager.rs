//! The manager's reply.

use serde::Deserialize;
use serde_json::Value;

use super::extract::{Object, answer};
use super::fields::Fields;
use crate::check::Check;
use crate::ledger::{App, Route, Specification, Step, Surface, Terms};
use crate::text::clip;
use crate::{CheckId, RequirementId};

/// The seconds of a wait that names none, and the most that one may have.
const WAIT_SECONDS: (f64, f64) = (3_600.0, 86_400.0);
const UNTIL_BYTES: usize = 4_000;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct ManagerReply {
    pub(crate) summary: String,
    pub(crate) requirements: Vec<Edit>,
    /// Its ids are as the manager wrote them, and have yet to be looked up.
    pub(crate) route: Route,
    /// The steps after that of `route`.
    pub(crate) queue: Vec<Step>,
    pub(crate) then_done: bool,
    /// The assumptions that the user's new messages answer, by their numbers, if it says.
    pub(crate) answered: Option<Vec<usize>>,
    pub(crate) outside_writes: Vec<String>,
    pub(crate) lessons: Vec<String>,
    pub(crate) specification: Option<Specification>,
}

/// A new or revised requirement. What is left out stays as it is.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Edit {
    pub(crate) id: String,
    text: Option<String>,
    source: Option<String>,
    depends_on: Option<Vec<RequirementId>>,
    /// `Some(None)` removes it.
    check: Option<Option<Check>>,
    app: Option<App>,
    interim: Option<bool>,
    answer: Option<bool>,
    service: Option<bool>,
    retired: Option<bool>,
}

#[derive(Clone, Copy)]
pub(super) enum Next {
    Step(Surface),
    Audit,
    Recall,
    Rollback,
    Wait,
    Ask,
    Done,
    Blocked,
}

pub(super) const ROUTES: [(&str, Next); 9] = [
    ("cli", Next::Step(Surface::Cli)),
    ("gui", Next::Step(Surface::Gui)),
    ("audit", Next::Audit),
    ("recall", Next::Recall),
    ("rollback", Next::Rollback),
    ("wait", Next::Wait),
    ("ask", Next::Ask),
    ("done", Next::Done),
    ("blocked", Next::Blocked),
];

impl ManagerReply {
    /// The JSON object that is the answer, before any field is read.
    pub(crate) fn find(reply: &str, prompt: &str) -> Result<Object, String> {
        answer(reply, prompt, &["next", "step", "steps"])
    }

    /// The shell commands that it brings, each with what it belongs to.
    #[cfg(feature = "driver")]
    pub(crate) fn shell_commands(&self) -> Vec<(&str, &str)> {
        let edits = self.requirements.iter().flat_map(|edit| edit.shell_commands().map(|it| (edit.id.as_str(), it)));
        let until = if let Route::Wait { until, .. } = &self.route { Some(until) } else { None };
        edits.chain(until.into_iter().flat_map(Check::shell_commands).map(|command| ("`until`", command))).collect()
    }

    pub(crate) fn read(reply: &str, prompt: &str) -> Result<Self, String> {
        let object = Self::find(reply, prompt)?;
        let fields = Fields::of(&object);
        let summary = fields.prose("summary");
        let edits = fields.objects("requirements")?.unwrap_or_default();
        let documents = fields.text("specification").ok().flatten().zip(fields.text("design_notes").ok().flatten());
        let answered = fields.texts("answered")?;
        let (route, queue) = route(&fields, &summary)?;
        Ok(Self {
            then_done: matches!(route, Route::Step(_)) && fields.prose("then").eq_ignore_ascii_case("done"),
            route,
            queue,
            summary,
            requirements: edits.iter().map(Edit::read).collect::<Result<_, _>>()?,
            answered: answered.map(|numbers| numbers.iter().filter_map(|number| number.parse().ok()).collect()),
            outside_writes: fields.texts("outside_writes")?.unwrap_or_default(),
            lessons: fields.texts("lessons").ok().flatten().unwrap_or_default(),
            specification: documents.map(|(product, design)| Specification { product, design }),
        })
    }
}

fn route(fields: &Fields<'_>, summary: &str) -> Result<(Route, Vec<Step>), String> {
    let text = |key| fields.required(key, fields.text(key)?);
    let steps = || match fields.objects("steps")?.filter(|steps| !steps.is_empty()) {
        Some(steps) => Ok(steps),
        None => fields.object("step").map(Vec::from_iter),
    };
    let route = match fields.required("next", fields.word("next", &ROUTES)?)? {
        Next::Step(surface) => {
            let steps: Vec<_> = steps()?.iter().map(|fields| step(fields, surface)).collect::<Result<_, _>>()?;
            let mut steps = steps.into_iter();
            return Ok((Route::Step(fields.required("steps", steps.next())?), steps.collect()));
        }
        Next::Audit => {
            let named: Vec<_> = steps()?.iter().map(|step| step.texts("requirements")).collect::<Result<_, _>>()?;
            Route::Audit { requirements: ids(named.into_iter().flatten().flatten().collect()) }
        }
        Next::Recall => Route::Recall { query: clip(&text("query")?, 300).into_owned() },
        Next::Rollback => Route::Rollback { to_round: fields.required("to_round", fields.number("to_round")?)? },
        Next::Ask => Route::Ask {
            question: text("question")?,
            choices: fields.texts("choices")?.unwrap_or_default(),
            // Models that must write the field spell its absence in several ways.
            assumption: fields.text("assumption")?.filter(|it| !["null", "none", "n/a"].contains(&&*it.to_lowercase())),
        },
        Next::Wait => wait(fields)?,
        Next::Done => Route::Done,
        Next::Blocked => Route::Blocked { reason: clip(summary, 4_000).into_owned() },
    };
    Ok((route, Vec::new()))
}

fn wait(fields: &Fields<'_>) -> Result<Route, String> {
    let until = check(fields.required("until", fields.value("until"))?);
    let until = until.map_err(|error| fields.fault("until", &format!("is not a check: {error}")))?;
    if until.to_string().len() > UNTIL_BYTES {
        return Err(fields.fault("until", &format!("is longer than {UNTIL_BYTES} bytes")));
    }
    match fields.number("timeout")?.unwrap_or(WAIT_SECONDS.0) {
        seconds if seconds > 0.0 => Ok(Route::Wait { until, timeout: seconds.min(WAIT_SECONDS.1).ceil() as u64 }),
        _ => Err(fields.fault("timeout", "must be a number of seconds, above zero")),
    }
}

fn step(fields: &Fields<'_>, surface: Surface) -> Result<Step, String> {
    let texts = |key| Ok::<_, String>(fields.texts(key)?.unwrap_or_default());
    Ok(Step {
        surface,
        goal: fields.required("goal", fields.text("goal")?)?,
        requirements: ids(fields.required("requirements", fields.texts("requirements")?)?),
        acceptance: texts("acceptance")?,
        boundaries: texts("boundaries")?,
        related_rounds: texts("related_rounds")?.iter().filter_map(|round| round.parse().ok()).collect(),
        may_break: texts("may_break")?.into_iter().map(CheckId::new).collect(),
        irreversible: fields.flag("irreversible")?.unwrap_or(false),
        changes_files: fields.flag("changes_files")?.unwrap_or(false),
        alone: fields.flag("alone")?.unwrap_or(false),
    })
}

/// A bare command stands for an app that takes any port.
fn app(requirement: &Fields<'_>) -> Result<Option<App>, String> {
    if let Ok(command) = requirement.text("app") {
        return Ok(command.map(|command| App::new(command, None)));
    }
    let Some(app) = requirement.object("app")? else { return Ok(None) };
    let port = app.number("port")?.and_then(std::num::NonZeroU16::new);
    Ok(Some(App::new(app.required("command", app.text("command")?)?, port)))
}

fn ids(texts: Vec<String>) -> Vec<RequirementId> {
    texts.into_iter().map(RequirementId::new).collect()
}

impl Edit {
    fn read(fields: &Fields<'_>) -> Result<Self, String> {
        let check = fields.value("check").map(check).transpose();
        let check = check.map_err(|error| fields.fault("check", &format!("is not a check: {error}")))?;
        Ok(Self {
            id: fields.required("id", fields.text("id")?)?,
            text: fields.text("text")?,
            source: Some(clip(&fields.prose("source"), 600).into_owned()).filter(|source| !source.is_empty()),
            depends_on: fields.texts("depends_on")?.map(ids),
            check: if fields.is_blank("check") { Some(None) } else { check.map(Some) },
            app: app(fields)?,
            interim: fields.flag("interim")?,
            answer: fields.flag("answer")?,
            service: fields.flag("service")?,
            retired: fields.flag("retired")?,
        })
    }

    /// The shell commands that it brings.
    #[cfg(feature = "driver")]
    fn shell_commands(&self) -> impl Iterator<Item = &str> {
        let app = self.app.as_ref().map(|app| app.command.as_str());
        self.check.iter().flatten().flat_map(Check::shell_commands).chain(app)
    }

    pub(crate) fn applied_to(self, old: Terms) -> Terms {
        Terms {
            text: self.text.unwrap_or(old.text),
            source: self.source.or(old.source),
            depends_on: self.depends_on.unwrap_or(old.depends_on),
            check: self.check.unwrap_or(old.check),
            app: self.app.or(old.app),
            interim: self.interim.unwrap_or(old.interim),
            answer: self.answer.unwrap_or(old.answer),
            service: self.service.unwrap_or(old.service),
            retired: self.retired.unwrap_or(old.retired),
        }
    }
}

/// A probe may come as JSON within a string, which is how prompts show it. No shell command starts like that.
fn check(written: &Value) -> serde_json::Result<Check> {
    let is_probe = |text: &&str| {
        let mut parts = text.split('"').map(str::trim);
        parts.next() == Some("{") && parts.nth(1).is_some_and(|after_key| after_key.starts_with(':'))
    };
    let mut check = written.as_str().filter(is_probe).map_or_else(|| Ok(written.clone()), serde_json::from_str)?;
    if let Some(table) = check.as_object_mut() {
        table.retain(|_, value| !value.is_null());
    }
    Check::deserialize(check)
}
