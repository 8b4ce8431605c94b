//! `status`: where one run stands.

use std::time::SystemTime;

use lh_core::Timestamp;
use lh_core::agent::Activity;
use lh_core::check::Status;
use lh_core::journal::{End, RunStatus};
use lh_core::ledger::CheckOwner;
use lh_core::machine::{RunState, Services};
use lh_core::narration::{self, Worded};
use lh_core::ports::Command;
use lh_core::text::one_line;
use lh_project::{Host, ProjectRun, Sighting, find_services};
use lh_store::{Checkout, Holder, Run};
use serde_json::{Value, json};

use crate::console::{self, Address, Line, Painter, Tone, doing, summary, tone_of, words};
use crate::error::{Exit, Result};
use crate::output;
use crate::place::WhichRun;

const LINE_BYTES: usize = 300;

const AFTER_HELP: &str = "\
Examples:
  lh-harness status
  lh-harness status --json | jq .requirements";

#[derive(Debug, clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Args {
    #[command(flatten)]
    run: WhichRun,
    /// Print the run's report, with `live`, `pid`, `worker`, `records` and `unread_messages`; `status` can also be `dead`
    #[arg(long)]
    json: bool,
}

pub(crate) fn perform(args: &Args, host: &Host) -> Result<Exit> {
    let run = args.run.open(host)?;
    let seen = run.status()?;
    if args.json {
        output::json(&to_json(run.records(), &seen, unread(run.records())?, &Address::of(&run)))?;
    } else {
        output::painted(&paint(&run, &seen, Painter::for_stdout())?)?;
    }
    Ok(Exit::Success)
}

/// All that `status` says of a run.
pub(crate) fn paint(run: &ProjectRun, seen: &Sighting, painter: Painter) -> Result<String> {
    let lines = describe(run.records(), seen, unread(run.records())?, &Address::of(run));
    Ok(painter.paint(&lines, "").trim_start().into())
}

fn unread(run: &Run) -> Result<usize> {
    Ok(run.letters()?.iter().filter(|letter| matches!(letter.command, Command::Message { .. })).count())
}

fn to_json(run: &Run, seen: &Sighting, unread: usize, address: &Address) -> Value {
    let mut report = json!(seen.state.report_with(&find_services(&seen.state)));
    report["run_id"] = json!(run.id());
    report["status"] = json!(seen.standing());
    report["live"] = json!(seen.holder.is_some());
    report["pid"] = json!(seen.holder.as_ref().and_then(|holder| holder.pid));
    report["worker"] = json!(seen.holder.as_ref().and_then(|holder| holder.worker.as_ref()));
    report["records"] = json!(run.dir());
    report["unread_messages"] = json!(unread);
    for (n, file) in seen.state.undone_files().enumerate() {
        report["undone_files"][n]["command"] = json!(address.command_line.command("rollback", &file.flags()));
    }
    report
}

fn describe(run: &Run, seen: &Sighting, unread: usize, address: &Address) -> Vec<Line> {
    let (state, fact) = (&seen.state, |label, text: String| Line::item(Tone::Plain, label, text));
    let mut lines = vec![
        Line::heading(Tone::Plain, format!("Run {} in {}", run.id(), run.root().workspace())),
        fact("goal", one_line(state.goal(), LINE_BYTES)),
    ];
    lines.extend(state.amendments().iter().map(|said| fact("you", one_line(&said.text, LINE_BYTES))));
    if state.seq() > 0 {
        lines.push(fact("started", address.time(state.started_at(), "%F %T %Z")));
        lines.push(fact("limits", state.settings().budget.text().en().into()));
    }
    if Checkout::of(run).is_ok_and(|checkout| checkout.is_some_and(|it| !it.is_removed())) {
        lines.push(Line::exact("merge", address.command_line.command("merge", "")));
    }
    if unread > 0 {
        let text = format!("{} not read yet", words::count(unread, "message"));
        lines.push(Line::item(Tone::Warning, "inbox", text));
    }
    let services = &find_services(state);
    let ledger = ledger(state, services);
    if !ledger.is_empty() {
        lines.push(Line::heading(Tone::Plain, "Requirements and checks"));
        lines.extend(ledger);
        lines.extend(lanes(run, state));
    }

    match (state.end(), &seen.holder) {
        (Some(end), _) => lines.extend(console::lines(&narration::ending(end), state)),
        (None, None) => {
            lines.extend(console::lines(&narration::death(), state));
            lines.extend(run.refusal().ok().flatten().map(|reason| Line::item(Tone::Bad, "worker", reason)));
        }
        (None, Some(holder)) => {
            lines.push(Line::heading(tone_of(seen.standing()), whereabouts(state, holder)));
            lines.extend(present(run, state, address));
            lines.push(fact("so far", summary::totals(state)));
            lines.extend(summary::curve(state));
            lines.extend(summary::setbacks(state));
            lines.extend(summary::review(state, services, address, usize::MAX));
            lines.push(Line::exact("records", run.dir()));
            return lines;
        }
    }
    // An ending at a gate has named it.
    if let Some(open) = state.gate().filter(|_| !matches!(state.end(), Some(End::Unattended(_)))) {
        lines.extend(console::lines(&narration::request(open, state), state));
    }
    lines.extend(summary::closing_with(state, services, address, usize::MAX));
    lines
}

fn whereabouts(state: &RunState, holder: &Holder) -> String {
    let is_waiting = state.status() == RunStatus::Waiting;
    let word = if is_waiting { "Waiting" } else { "Running" };
    match (holder.pid, &holder.worker) {
        (Some(pid), _) => format!("{word}, as process {pid}"),
        (None, Some(worker)) => format!("{word}, on worker {worker}"),
        _ if holder.is_between_slices && !is_waiting => "Queued for a worker".into(),
        _ => word.into(),
    }
}

fn ledger(state: &RunState, services: &Services) -> Vec<Line> {
    let mut lines = summary::contract(state, services);
    for check in state.checks().filter(|check| check.owner != CheckOwner::Requirement) {
        let (tone, label) = match check.status() {
            _ if check.latest().is_none() => (Tone::Quiet, "not run"),
            _ if state.has_lapsed(check) => (Tone::Quiet, "lapsed"),
            Status::Pass => (Tone::Good, "green"),
            Status::Fail if state.fails_as_before(check) => (Tone::Quiet, "as before"),
            Status::Fail => (Tone::Bad, "red"),
            Status::Unknown => (Tone::Warning, "unknown"),
        };
        let excuse = if state.fails_as_before(check) { " (red only for what failed before the run)" } else { "" };
        lines.push(Line::item(tone, label, format!("{}: {}{excuse}", check.id, check.check)));
    }
    lines.extend(summary::objective(state));
    let scores = state.settings().rubric.iter().map(|line| narration::score(line, state.score(&line.name)));
    lines.extend(scores.flat_map(|score| console::lines(&score, state)));
    lines
}

/// What a live run is doing, or needs.
fn present(run: &Run, state: &RunState, address: &Address) -> Vec<Line> {
    if let Some(open) = state.gate() {
        let answer = Line::exact("answer", address.command_line.reply(open, state));
        return console::lines(&narration::request(open, state), state).into_iter().chain([answer]).collect();
    }
    let (now, fact) = (Timestamp::from(SystemTime::now()), |label, text| Line::item(Tone::Plain, label, text));
    let round = state.rounds().next_back().filter(|round| round.outcome.is_none());
    let since = state.running().map(|running| running.since).or(state.awaiting().map(|awaiting| awaiting.since));
    let since = since.unwrap_or(state.updated_at());
    let lines = [
        round.map(|round| fact("round", format!("{}: {}", round.index, round.goal))),
        doing(state).map(|doing| fact("now", format!("{doing} (for {})", words::span(now.since(since))))),
        console::wait_ends(state).map(|end| {
            let left = words::span(end.since(now));
            fact("until", format!("{} (in {left})", address.deadline(end, now)))
        }),
        state.running().and_then(|running| latest_call(run, running.episode)).map(|call| fact("last tool", call)),
    ];
    lines.into_iter().flatten().collect()
}

fn lanes(run: &Run, state: &RunState) -> impl Iterator<Item = Line> {
    state.lanes().map(move |lane| {
        let (name, goal) = (console::lane_name(lane), one_line(&lane.step.goal, LINE_BYTES));
        match lane.is_working().then(|| latest_call(run, lane.episode)) {
            Some(Some(call)) => Line::item(Tone::Plain, "working", format!("{name}: {goal} · {call}")),
            Some(None) => Line::item(Tone::Plain, "working", format!("{name}: {goal}")),
            None => Line::item(Tone::Quiet, "to merge", format!("{name}: {goal}")),
        }
    })
}

fn latest_call(run: &Run, episode: lh_core::EpisodeId) -> Option<String> {
    let trajectory = run.trajectory(episode).ok()?;
    trajectory.iter().rev().find_map(|activity| match activity {
        Activity::ToolCall { name, input, .. } => Some(format!("{name}: {}", one_line(input, LINE_BYTES))),
        _ => None,
    })
}
