//! A journal entry, told to a person. The live console and `log` share every word.

mod checks;
mod opening;
mod work;

use lh_core::CheckId;
use lh_core::check::Status;
use lh_core::desk::Origin;
use lh_core::journal::{Entry, Event, Note};
use lh_core::ledger::Route;
use lh_core::machine::{RunState, Running};
use lh_core::settings::Budget;
use lh_core::text::{clip, list, one_line};

use super::{Address, Line, Tone, gate, summary, words};

/// How much of a model's reasoning a line gives. The records have all of it.
const GIST_BYTES: usize = 280;
const MESSAGE_BYTES: usize = 1_200;

/// Tells the entries of one journal, in order.
#[derive(Debug)]
pub(crate) struct Narrator {
    address: Address,
    before: Before,
}

impl Narrator {
    pub(crate) fn new(address: Address) -> Self {
        Self { address, before: Before::default() }
    }

    /// The lines for `entry`, which `state` includes.
    pub(crate) fn tell(&mut self, entry: &Entry, state: &RunState) -> Vec<Line> {
        let before = std::mem::replace(&mut self.before, Before::of(entry, state));
        let account = entry.events.iter().find_map(|event| match event {
            Event::EpisodeEnded { reply: Some(reply), .. } if before.was_executing() => self.address.reply(reply),
            _ => None,
        });
        lines(&Scene { entry, state, before: &before, account: account.as_deref(), address: &self.address })
    }
}

/// What the lines of an entry need to know of the one before.
#[derive(Debug, Default)]
struct Before {
    running: Option<Running>,
    budget: Option<Budget>,
    /// The checks that the last entry found red.
    red: Vec<CheckId>,
    rolled_back: bool,
}

impl Before {
    fn of(entry: &Entry, state: &RunState) -> Self {
        let red = entry.events.iter().filter_map(|event| match event {
            Event::Checked { check, status: Status::Fail, .. } => Some(check.clone()),
            _ => None,
        });
        Self {
            running: state.running().cloned(),
            budget: Some(state.settings().budget),
            red: red.collect(),
            rolled_back: entry.events.iter().any(|event| matches!(event, Event::RolledBack(_))),
        }
    }

    fn was_executing(&self) -> bool {
        self.running.as_ref().is_some_and(|running| running.role.is_executor())
    }
}

/// Everything that the lines of an entry depend on.
struct Scene<'a> {
    entry: &'a Entry,
    state: &'a RunState,
    before: &'a Before,
    /// The last words of an executor that has just ended.
    account: Option<&'a str>,
    address: &'a Address,
}

impl Scene<'_> {
    fn has(&self, wanted: impl Fn(&Event) -> bool) -> bool {
        self.entry.events.iter().any(wanted)
    }
}

/// The whole story is this pure function.
fn lines(scene: &Scene<'_>) -> Vec<Line> {
    let budget = &scene.state.settings().budget;
    let is_resumed = scene.has(|event| matches!(event, Event::Resumed { .. }));
    // A round can start with readings that it takes from identical checks. They go under its heading.
    let (mut lines, baseline) = match checks::readings(scene) {
        readings if scene.has(|event| matches!(event, Event::RoundStarted { .. })) => (Vec::new(), readings),
        readings => (readings, Vec::new()),
    };
    if !is_resumed && scene.before.budget.is_some_and(|before| before != *budget) {
        lines.push(Line::item(Tone::Plain, "limits", format!("now {}", words::budget(budget))));
    }
    lines.extend(scene.entry.events.iter().flat_map(|event| tell(scene, event)));
    lines.extend(baseline);
    // A question outlives its process, and no event opens it again.
    if let Some(open) = scene.state.gate()
        && is_resumed
        && !scene.has(|event| matches!(event, Event::GateOpened(_)))
    {
        lines.extend(gate::request(open, scene.state));
    }
    lines
}

fn tell(scene: &Scene<'_>, event: &Event) -> Vec<Line> {
    let Scene { entry, state, address, .. } = *scene;
    let line = match event {
        Event::Started { .. } => return opening::started(scene),
        Event::Resumed { .. } => return opening::resumed(scene),
        Event::Placed { worker, .. } => Line::item(Tone::Quiet, "worker", worker),
        Event::TakenOver { .. } => {
            Line::item(Tone::Warning, "worker", "lost; files moved to another, and desktop and service state did not")
        }
        Event::Amended(said) => Line::item(Tone::Plain, "you", clip(&said.text, MESSAGE_BYTES)),
        Event::Specified(_) => Line::exact("specified", address.records().join("spec")),
        Event::RequirementSet { id, terms, .. } => return work::requirement("contract", id, terms),
        Event::ChangeProposed { id, terms, .. } => return work::requirement("proposed", id, terms),
        Event::Planned { route, reasoning, .. } => return Vec::from_iter(plan(route, reasoning)),
        Event::Learned { lesson, .. } => Line::item(Tone::Quiet, "lesson", lesson),
        Event::RoundStarted { round, step, .. } => {
            let (goal, ids) = (one_line(&step.goal, GIST_BYTES), list(&step.requirements));
            Line::heading(Tone::Plain, format!("Round {round}: {goal} ({ids})"))
        }
        Event::Noted(note) => return noted(scene, note),
        Event::Pictured(shot) if shot.source == Origin::Harness => {
            Line::item(Tone::Quiet, "screen", format!("captured as {}", shot.file_name()))
        }
        Event::CaptureFailed { reason, .. } => Line::item(Tone::Warning, "screen", format!("not captured: {reason}")),
        Event::Escalated { .. } => Line::item(
            Tone::Warning,
            "escalated",
            "rounds have passed without progress, so the `escalate` backends take over",
        ),
        Event::BackendWarned { role, message, .. } => {
            Line::item(Tone::Warning, "warning", format!("the {role} {message}"))
        }
        Event::WriteDenied { path, .. } => {
            let cure = "If the task needs it, `--allow-write DIR` or `--sandbox none` allows it.";
            let refusal = format!("the sandbox seems to have refused a write to {path}");
            return vec![Line::item(Tone::Warning, "denied", refusal), Line::detail(cure)];
        }
        Event::WaitStarted(wait) => {
            let (until, left) = (address.deadline(wait.until, entry.at), wait.until.since(entry.at));
            let left = words::span(left + std::time::Duration::from_millis(999));
            let text = format!("for {} until {until} (in {left}), at no cost in rounds", wait.backend);
            Line::item(Tone::Warning, "waiting", text)
        }
        Event::GateOpened(open) => return gate::request(open, state),
        Event::GateClosed { .. } if !scene.has(|event| matches!(event, Event::Resumed { .. })) => {
            Line::item(Tone::Quiet, "answered", "the run goes on")
        }
        Event::Ended(end) => return summary::ending(end),
        _ => return work::tell(scene, event),
    };
    vec![line]
}

fn plan(route: &Route, reasoning: &str) -> Option<Line> {
    let choice = match route {
        Route::Audit { requirements, .. } => format!("Asks for an audit of {}.", list(requirements)),
        Route::Recall { query, .. } => format!("Looks up {:?} in the history.", one_line(query, 120)),
        Route::Rollback { to_round, .. } => format!("Asks to go back to round {to_round}."),
        Route::Done => "Asks to finish.".into(),
        // A round or a gate follows, and says the rest.
        _ => String::new(),
    };
    let text = format!("{} {choice}", one_line(reasoning, GIST_BYTES));
    Some(text.trim()).filter(|text| !text.is_empty()).map(|text| Line::item(Tone::Plain, "plan", text))
}

fn noted(scene: &Scene<'_>, note: &Note) -> Vec<Line> {
    let (tone, label) = match note {
        // These are told as they happen, or are for the manager alone.
        Note::CutShort { .. } | Note::CheckUnknown { .. } | Note::Recalled { .. } => return vec![],
        Note::ChangesRefused { .. } if scene.has(|e| matches!(e, Event::RoundStarted { .. })) => {
            return vec![];
        }
        Note::Refused { .. } | Note::NotDone { .. } | Note::ChangesRefused { .. } => (Tone::Bad, "refused"),
        Note::Integrity { .. } => (Tone::Bad, "integrity"),
        Note::ContractObjection { .. } => (Tone::Warning, "objection"),
        Note::CoversNothing { .. } => (Tone::Warning, "covers"),
        Note::CheckRuling { .. } => (Tone::Plain, "ruling"),
        Note::NoVerdict { fault, .. } => return vec![Line::item(Tone::Warning, "no verdict", fault)],
        Note::ChangeApproach { rounds, .. } => {
            let text =
                format!("{} without progress; the manager must change its approach", words::count(*rounds, "round"));
            return vec![Line::item(Tone::Warning, "stuck", text)];
        }
        Note::ContextFull => {
            let text = "the step filled the executor's context, so the manager must split it";
            return vec![Line::item(Tone::Warning, "too large", text)];
        }
        _ => (Tone::Warning, "note"),
    };
    [Line::item(tone, label, note)].into_iter().chain(note.quote().and_then(gist)).collect()
}

/// The beginning of what a model said, unless it said nothing.
fn gist(words: &str) -> Option<Line> {
    Some(one_line(words, GIST_BYTES)).filter(|gist| !gist.is_empty()).map(Line::quote)
}
