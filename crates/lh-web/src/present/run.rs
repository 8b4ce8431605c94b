//! A run at a glance.

use lh_core::RunId;
use lh_core::agent::Role;
use lh_core::journal::End;
use lh_core::ledger::{CheckOwner, Step};
use lh_core::machine::RunState;
use lh_core::narration::{Text, Worded, assuming, death, ending, unrestored};
use lh_core::ports::Command;
use lh_core::text::{clip, one_line};

use super::{Window, fitting, ledger, moments, words};
use crate::open_runs::Reading;
use crate::view::{self, Capabilities, Message, Meta, RoleRow, RunRow, RunView, Status};
use crate::{Error, Launcher};

/// The bytes that each part of a summary may take. Together they come to about 300 KB.
mod room {
    pub(super) const GOAL: usize = 40_000;
    pub(super) const REPLY: usize = 48_000;
    pub(super) const REQUIREMENTS: usize = 80_000;
    pub(super) const ROUNDS: usize = 32_000;
    pub(super) const MESSAGES: usize = 20_000;
    pub(super) const SMALL_LIST: usize = 10_000;
    pub(super) const SENTENCE: usize = 4_000;
}

const FIRST_REQUIREMENTS: usize = 100;
const FIRST_QUEUED: usize = 50;
const LATEST_ROUNDS: usize = 50;

/// Without a launcher nothing can be started, and `steerable` is false for a page with no server.
pub(crate) fn meta(launcher: Option<&dyn Launcher>, home: Option<&RunId>, steerable: bool) -> Meta {
    let launches = launcher.is_some();
    Meta {
        service: "lh-harness".into(),
        version: env!("CARGO_PKG_VERSION").into(),
        api_version: "1".into(),
        workspace_root: launcher.map(|it| it.workspace_root().to_string()).unwrap_or_default(),
        home_run: home.map(RunId::to_string),
        capabilities: Capabilities { create_run: launches, resume: launches, run_control: steerable },
        agents: launcher.map(Launcher::agents).unwrap_or_default(),
    }
}

pub(crate) fn row(run: &Reading) -> RunRow {
    let state = &run.state;
    let status = match state.end() {
        None if !run.live => Status::Crashed,
        _ => words::status(state.status()),
    };
    let (reason, code) = match (state.end(), state.gate(), state.wait()) {
        (Some(End::Complete), ..) => (None, None),
        (None, None, None) => state.awaiting().map(|awaiting| (awaiting.text().capitalised(), "check")).unzip(),
        (Some(end), ..) => (Some(run.ending.clone()), end.code()),
        (None, Some(gate), _) => (Some(gate.text()), Some(gate.code())),
        (None, None, Some(wait)) => (Some(wait.fault.message.text()), Some("provider")),
    };
    let is_dead = status == Status::Crashed && state.gate().is_none();
    let why = is_dead.then(|| death().sentence()).or(reason.clone());
    RunRow {
        id: run.run.id.to_string(),
        task: one_line(state.goal(), 300),
        workspace: run.run.records.workspace().to_string(),
        workspace_gone: run.run.records.has_lost_workspace(),
        checkout: run.run.records.checkout().map(ToString::to_string),
        status,
        live: run.live,
        needs_you: state.gate().is_some() && status != Status::Cancelled,
        reason: reason.map(|reason| within(reason.en(), room::SENTENCE)),
        why: why.as_ref().map(sentence),
        reason_code: code.map(str::to_owned),
        started_at: state.started_at().unix_millis(),
        updated_at: state.updated_at().unix_millis(),
        rounds_run: state.rounds_run(),
        max_rounds: state.settings().budget.max_rounds,
        tally: ledger::tally(state),
        usage: words::spent(&run.spending().total),
    }
}

pub(crate) fn unreadable(id: &RunId, error: &Error) -> RunRow {
    let (reason, why) = (Some(error.to_string()), Some(error.message.clone().into()));
    RunRow { id: id.to_string(), status: Status::Unreadable, reason, why, ..RunRow::default() }
}

pub(crate) fn gate_id(run: &Reading) -> Option<String> {
    run.state.gate().map(|_| run.gate_seq.to_string())
}

pub(crate) fn summary(run: &Reading) -> RunView {
    let state = &run.state;
    let (settings, environment) = (state.settings(), state.environment());
    let mut requirements = ledger::requirements(run, Window::first(FIRST_REQUIREMENTS));
    requirements.items = fitting(requirements.items, room::REQUIREMENTS);
    let offset = state.rounds().len().saturating_sub(LATEST_ROUNDS);
    let mut rounds = super::rounds(run, Window { offset, limit: LATEST_ROUNDS });
    rounds.items = latest(rounds.items, room::ROUNDS);
    rounds.offset = rounds.total - rounds.items.len();

    let messages = state.amendments().iter().zip(&run.asked).map(|(amendment, asked)| Message {
        text: within(&amendment.text, room::SENTENCE),
        answers: asked.as_ref().map(sentence),
    });
    let queued = run.waiting.iter().filter_map(|command| {
        let Command::Message { text, .. } = command else { return None };
        Some(within(text, room::SENTENCE))
    });
    let checks = state.checks().filter(|check| check.owner != CheckOwner::Requirement);
    let rubric = settings.rubric.iter().map(|line| view::Criterion {
        name: line.name.clone(),
        threshold: line.threshold,
        score: state.score(&line.name).map(|score| score.score),
        evidence: state.score(&line.name).map(|score| words::evidence(&score.evidence)),
    });
    RunView {
        row: row(run),
        name: state.id().to_string(),
        place_flags: run.run.place_flags().into(),
        checkout_gone: run.run.has_lost_checkout(),
        warnings: fitting(run.run.records.warnings().iter().map(|it| within(it, 1_000)), room::SENTENCE),
        seq: state.seq(),
        goal: within(state.goal(), room::GOAL),
        messages: latest(messages, room::MESSAGES),
        queued_messages: latest(queued, room::SMALL_LIST),
        assumptions: assumptions(state),
        stopping_since: run.stop_asked.map(|at| at.unix_millis()),
        hint: state.end().and_then(|end| Some(ending(end).details.pop()?.text.into())),
        // The reply writer has its turn after the run has ended.
        reply: (state.running().is_none() || !run.live)
            .then(|| state.final_response())
            .flatten()
            .map(|reply| within(&reply, room::REPLY)),
        gate: state.gate().zip(gate_id(run)).map(|(gate, id)| view::Gate {
            assuming: assuming(state).as_ref().map(sentence),
            id,
            summary: sentence(&gate.text().capitalised()),
            ask: words::ask(gate),
        }),
        wait: state.wait().filter(|_| run.live).map(words::wait),
        awaiting: state.awaiting().filter(|_| run.live).map(|awaiting| view::Awaiting {
            check: within(&awaiting.until.to_string(), room::SENTENCE),
            since: awaiting.since.unix_millis(),
            deadline: awaiting.deadline.unix_millis(),
        }),
        running: running(state).filter(|_| run.live),
        elapsed: words::millis(run.spending().elapsed),
        budget: view::Budget {
            max_rounds: settings.budget.max_rounds,
            max_cost_usd: settings.budget.max_cost_usd,
            max_tokens: settings.budget.max_tokens,
            max_time: settings.budget.max_time.map(words::millis),
        },
        spent: spent(state),
        queue: queue(state),
        lanes: lanes(state),
        roles: roles(run),
        has_virtual_screen: environment.screen == lh_core::desk::Screen::Virtual,
        isolation: view::Isolation {
            freeze: environment.isolation.freeze.clone(),
            confine: environment.isolation.confine.clone(),
            notes: environment.isolation.notes.clone(),
        },
        can_roll_back: environment.checkpoints && state.first_snapshot().is_some(),
        rollbacks: state.spending().counters.rollbacks,
        rolled_back: rolled_back(run),
        open_issues: state.issues().filter(|issue| issue.is_open()).count(),
        total_issues: state.issues().count(),
        checks: fitting(checks.map(|check| ledger::check(state, check)), room::SMALL_LIST),
        score: super::score::score(state),
        protect: fitting(settings.protect.globs().iter().cloned(), room::SENTENCE),
        rubric: fitting(rubric, room::SMALL_LIST),
        requirements,
        rounds,
    }
}

/// The user's rollback, for as long as the run has done nothing since.
fn rolled_back(run: &Reading) -> Option<view::RolledBack> {
    let rollback = run.last_rollback.as_ref().filter(|_| matches!(run.state.end(), Some(End::RolledBack { .. })))?;
    Some(view::RolledBack {
        saved: rollback.saved.to_string(),
        reverted: rollback.reverted.len(),
        unrestored: unrestored(&rollback.left, &rollback.lost).into_iter().map(moments::detail).collect(),
    })
}

fn spent(state: &RunState) -> view::Budget {
    let (spending, usage) = (state.spending(), state.spending().total.usage);
    view::Budget {
        max_rounds: state.rounds_run(),
        max_cost_usd: usage.cost_usd.map(|known| known + spending.estimated_cost()),
        max_tokens: Some(usage.total_tokens()),
        max_time: Some(words::millis(spending.elapsed)),
    }
}

fn queue(state: &RunState) -> view::Page<view::Step> {
    let brief = |step: &Step| view::Step {
        goal: one_line(&step.goal, 300),
        acceptance: Vec::new(),
        boundaries: Vec::new(),
        ..words::step(step)
    };
    let has_lane = |step: &Step| {
        state.lanes().any(|lane| lane.step.goal == step.goal && lane.step.requirements == step.requirements)
    };
    let page = Window::first(FIRST_QUEUED).on(state.queued_steps().filter(|step| !has_lane(step)), brief);
    view::Page { items: fitting(page.items, room::SMALL_LIST), ..page }
}

fn lanes(state: &RunState) -> Vec<view::Lane> {
    let lanes = state.lanes().map(|lane| view::Lane {
        number: lane.number,
        episode: lane.episode.0,
        goal: one_line(&lane.step.goal, 300),
        working_since: state.in_flight().find(|it| it.episode == lane.episode).map(|it| it.since.unix_millis()),
    });
    fitting(lanes, room::SMALL_LIST)
}

fn assumptions(state: &RunState) -> Vec<view::Assumption> {
    let all = state.assumptions().iter();
    latest(all.map(|it| view::Assumption { question: it.question.clone(), text: it.text.clone() }), room::MESSAGES)
}

fn running(state: &RunState) -> Option<view::Running> {
    state.running().map(|running| view::Running {
        episode: running.episode.0,
        round: running.round,
        role: running.role.text().capitalised().into(),
        doing: running.text().into(),
        backend: running.backend.text().into(),
        since: running.since.unix_millis(),
    })
}

/// The desktop roles are left out where they can have no part.
fn roles(run: &Reading) -> Vec<RoleRow> {
    let state = &run.state;
    let rows = Role::all().filter_map(|role| {
        let spent =
            run.spending().by_role().find_map(|(known, spent)| (known == role).then_some(*spent)).unwrap_or_default();
        let backend = state.settings().role(role).backend;
        (!role.needs_desktop() || state.environment().desktop || spent.episodes > 0).then(|| RoleRow {
            role: role.as_str(),
            name: role.text().capitalised().into(),
            agent: backend.agent,
            model: backend.model,
            effort: backend.effort,
            episodes: spent.episodes,
            usage: words::spent(&spent),
        })
    });
    rows.collect()
}

/// The last of `items` that fit in `bytes`, in their order.
fn latest<T: serde::Serialize>(
    items: impl IntoIterator<Item = T, IntoIter: DoubleEndedIterator>,
    bytes: usize,
) -> Vec<T> {
    let mut kept = fitting(items.into_iter().rev(), bytes);
    kept.reverse();
    kept
}

fn sentence(text: &Text) -> view::Text {
    text.map(|words| within(words, room::SENTENCE)).into()
}

/// The head and tail of `text` that fit in about `bytes`, once escaped for JSON.
fn within(text: &str, bytes: usize) -> String {
    let mut limit = bytes;
    loop {
        let clipped = clip(text, limit);
        if serde_json::to_vec(&clipped).map_or(0, |json| json.len()) <= bytes + bytes / 20 {
            return clipped.into_owned();
        }
        limit -= limit / 4;
    }
}
