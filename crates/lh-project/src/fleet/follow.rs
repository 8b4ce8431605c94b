//! Following a batch through the runs root alone, so that neither Temporal nor the workers are missed.

use std::time::{Duration, Instant};

use lh_core::RunId;
use lh_core::journal::{End, Gate, RunStatus};
use lh_core::text::one_line;
use lh_store::{Run, SharedRuns};
use lh_temporal::Job;

use super::order::Order;
use super::slice::existing;
use super::{News, Tell};
use crate::batch::{Listing, Row, Step, Summary, Task};
use crate::command_line::CommandLine;
use crate::config::Place;
use crate::error::{Error, Result};
use crate::host::Host;

const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
/// Looking takes at most one part in this many of the time, however many runs there are.
const PAUSE_PER_COST: u32 = 20;
/// After this long with no worker at any task, the user is told.
const LONELINESS: Duration = Duration::from_secs(30);
const GATE_BYTES: usize = 200;

/// One run that has not ended.
struct Watch<'a> {
    job: &'a Job,
    run: Option<Run>,
    /// The length of its journal when that was last read, and the gate that it showed.
    seen: (u64, Option<Gate>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Sight {
    Ended,
    AtGate,
    OnWorker,
    Queued,
}

/// With `past_gates`, it waits for the runs at gates too.
pub(super) async fn until_settled(runs: &SharedRuns, jobs: &[Job], past_gates: bool, tell: &Tell) {
    let mut open = Vec::from_iter(jobs.iter().map(|job| Watch { job, run: None, seen: (0, None) }));
    let (mut ended, mut alone_since) = (0, Some(Instant::now()));
    loop {
        let (began, mut sights) = (Instant::now(), Vec::new());
        open.retain_mut(|watch| {
            // Shared storage can fail for a moment, and the summary reports what stays unreadable.
            let sight = watch.look(runs, tell).unwrap_or(Sight::Queued);
            if sight == Sight::Ended {
                ended += 1;
                let id = &watch.job.run;
                tell(News::Progress(format!("[{ended}/{}] {id}: {}", jobs.len(), ending(runs, id))));
            }
            sights.push(sight);
            sight != Sight::Ended
        });
        if sights.iter().all(|sight| *sight == Sight::Ended || (*sight == Sight::AtGate && !past_gates)) {
            return;
        }
        if sights.iter().any(|sight| matches!(sight, Sight::OnWorker | Sight::Ended)) {
            alone_since = None;
        } else if alone_since.take_if(|since| since.elapsed() > LONELINESS).is_some() {
            let hint = format!("one needs the same --temporal and --task-queue, and --runs-root {}", runs.runs().dir());
            tell(News::Warning(Error::failed("no worker has taken a task yet").with_hint(hint)));
        }
        tokio::time::sleep(SHORTEST_PAUSE.max(began.elapsed() * PAUSE_PER_COST)).await;
    }
}

impl Watch<'_> {
    fn look(&mut self, runs: &SharedRuns, tell: &Tell) -> Result<Sight> {
        let id = &self.job.run;
        if !runs.is_dispatched(id) {
            return Ok(Sight::Ended);
        }
        if self.run.is_none() {
            self.run = existing(runs, id)?;
        }
        let Some(run) = &self.run else { return Ok(Sight::Queued) };
        // In this order, a letter that is being taken shows in the inbox, the lock or the journal.
        let has_letters = !run.letters()?.is_empty();
        if run.holder()?.is_some_and(|holder| !holder.is_between_slices) {
            return Ok(Sight::OnWorker);
        }
        let length = run.dir().join("journal.jsonl").metadata().map_or(0, |meta| meta.len());
        if length != self.seen.0 {
            let state = run.state()?;
            // A run that ended at a gate is about to be resumed.
            self.seen = (length, state.gate().filter(|_| state.end().is_none()).cloned());
            self.seen.1.iter().for_each(|gate| tell(News::Progress(format!("{id}: {}", waits_at(gate)))));
        }
        Ok(if self.seen.1.is_some() && !has_letters { Sight::AtGate } else { Sight::Queued })
    }
}

fn waits_at(gate: &Gate) -> String {
    format!("waits at {}", one_line(&gate.to_string(), GATE_BYTES))
}

fn ending(runs: &SharedRuns, id: &RunId) -> String {
    let state = existing(runs, id).ok().flatten().and_then(|run| run.state().ok());
    match (refusal(runs, id), state.as_ref().and_then(|state| state.end())) {
        (Some(error), _) => format!("failed: {error}"),
        (None, Some(end)) => end.status().as_str().into(),
        (None, None) => "withdrawn".into(),
    }
}

fn refusal(runs: &SharedRuns, id: &RunId) -> Option<Error> {
    let text = runs.refusal(id).ok()??;
    let (message, hint) = text.split_once('\n').map_or((&*text, None), |(message, hint)| (message, Some(hint)));
    Some(Error::failed(message).with_hint_if(hint))
}

fn is_yet_to_resume(runs: &SharedRuns, id: &RunId, seq: u64) -> Result<bool> {
    let order = runs.dispatched(id)?.as_ref().map(Order::of).transpose()?;
    Ok(order.is_some_and(|order| order.at_seq == seq))
}

/// Where each task stands now.
pub(super) fn summary(host: &Host, runs: &SharedRuns, tasks: &[Task]) -> Summary {
    let (mut is_blocked, mut listing) = (false, Listing::default());
    let mut row = |task: &Task| {
        let survey = task.survey(host, &mut listing)?;
        let mut row = survey.row;
        let (Step::Start(id) | Step::Resume(id) | Step::Busy(id, _)) = &survey.step else { return Ok(row) };
        if let Some(error) = refusal(runs, id) {
            return Ok(row.failed(&error));
        }
        if let Some(run) = existing(runs, id)?.filter(lh_store::Run::is_dispatched) {
            let state = run.state()?;
            // Its ending is that of an earlier order, which may have asked for less.
            if state.end().is_some() && is_yet_to_resume(runs, id, state.seq())? {
                return Ok(row.reopened("it is queued for a worker"));
            }
            if let Some(gate) = state.gate() {
                let place = Place { workspace: None, runs_root: Some(runs.runs().dir().into()) };
                row.reason = Some(format!("it {}", waits_at(gate)));
                row.hint = Some(CommandLine::new(&host.command_name, id, &place).reply(gate, &state));
                is_blocked |= End::Unattended(gate.clone()).status() == RunStatus::Blocked;
            }
        }
        Result::<_>::Ok(row)
    };
    let rows = tasks.iter().map(|task| row(task).unwrap_or_else(|error| Row::pending(task, host).failed(&error)));
    Summary { rows: rows.collect(), is_blocked }
}
