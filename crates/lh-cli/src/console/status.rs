//! The status area of a terminal: what the run is doing at this moment.

use std::collections::BTreeMap;
use std::time::Duration;

use anstyle::AnsiColor;
use lh_core::agent::Activity;
use lh_core::machine::{Effect, Lane, Next, RunState, Spent};
use lh_core::narration::Worded;
use lh_core::text::{list, one_line};
use lh_core::{EpisodeId, Timestamp};

use super::line::fit;
use super::{Painter, Tone, style, words};

const SPINNER: [&str; 10] = ["⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"];
/// How long the spinner shows each of its frames.
pub(super) const FRAME: Duration = Duration::from_millis(125);
const CALL_BYTES: usize = 400;

/// What the area needs of a state, so that it can be drawn again as time passes.
#[derive(Debug, Clone)]
pub(super) struct Status {
    progress: String,
    spent: Spent,
    /// The run's time, as it stood at `since`.
    elapsed: Duration,
    since: Timestamp,
    doing: String,
    doing_since: Timestamp,
    wait_ends: Option<Timestamp>,
    running: Option<EpisodeId>,
    /// What each lane at work is called, and since when it works.
    lanes: Vec<(EpisodeId, String, Timestamp)>,
    /// For each episode in flight.
    reports: BTreeMap<EpisodeId, Reported>,
}

#[derive(Debug, Clone, Default)]
struct Reported {
    /// The tool call in flight, with its id, or the backend's own trouble.
    call: Option<(String, String)>,
    cost: Option<f64>,
}

/// The little that the area shows of an [`Activity`].
#[derive(Debug)]
pub(super) enum News {
    Began { id: String, text: String },
    Ended { id: String },
    Cost(f64),
}

impl News {
    pub(super) fn of(activity: &Activity) -> Option<Self> {
        let began = |id: &str, what: &str, text: &str| Self::Began {
            id: id.into(),
            text: format!("{what}: {}", one_line(text, CALL_BYTES)),
        };
        match activity {
            Activity::ToolCall { id, name, input, .. } => Some(began(id, name, input)),
            Activity::ToolResult { id, .. } => Some(Self::Ended { id: id.clone() }),
            // A retry has no id, and is over when the model speaks again.
            Activity::Retry { reason, .. } => Some(began("", "retrying", reason)),
            Activity::Text { .. } => Some(Self::Ended { id: String::new() }),
            Activity::Usage(usage) => usage.cost_usd.map(Self::Cost),
            _ => None,
        }
    }
}

impl Status {
    /// `None` while the run waits for a person, and once it is over.
    pub(super) fn of(state: &RunState) -> Option<Self> {
        let round = match state.rounds_run() {
            0 => "starting".into(),
            round => format!("round {round} of {}", state.settings().budget.max_rounds),
        };
        let lane_of = |episode| state.lanes().find(|lane| lane.episode == episode);
        Some(Self {
            progress: format!("{round} · {}", words::verified(state)),
            spent: state.spending().total,
            elapsed: state.spending().elapsed,
            since: state.updated_at(),
            doing: doing(state)?,
            doing_since: state.running().map_or(state.updated_at(), |running| running.since),
            wait_ends: wait_ends(state),
            running: state.running().map(|running| running.episode),
            lanes: state
                .in_flight()
                .filter_map(|it| Some((it.episode, lane_name(lane_of(it.episode)?), it.since)))
                .collect(),
            reports: state.in_flight().map(|running| (running.episode, Reported::default())).collect(),
        })
    }

    /// Keeps what episodes have reported, across an entry that did not end them.
    pub(super) fn after(mut self, earlier: Option<Self>) -> Self {
        for (episode, reported) in earlier.into_iter().flat_map(|earlier| earlier.reports) {
            self.reports.entry(episode).and_modify(|known| *known = reported);
        }
        self
    }

    pub(super) fn take(&mut self, episode: EpisodeId, news: News) {
        let Some(reported) = self.reports.get_mut(&episode) else { return };
        match news {
            News::Began { id, text } => reported.call = Some((id, text)),
            News::Ended { id } => drop(reported.call.take_if(|(call, _)| *call == id)),
            News::Cost(usd) => reported.cost = Some(usd),
        }
    }

    fn with_call(&self, episode: Option<EpisodeId>, doing: String) -> String {
        match episode.and_then(|episode| self.reports.get(&episode)?.call.as_ref()) {
            Some((_, call)) => format!("{doing} · {call}"),
            None => doing,
        }
    }

    /// What the run does, what each lane does, and the totals. No row reaches the last column, where some terminals wrap.
    pub(super) fn rows(&self, now: Timestamp, painter: Painter) -> Vec<String> {
        let room = painter.columns.unwrap_or(80).saturating_sub(3);
        let doing = match self.wait_ends {
            Some(end) => format!("{} left · {}", words::countdown(end.since(now)), self.doing),
            None => format!("{} · {}", self.doing, words::span(now.since(self.doing_since))),
        };
        let doing = self.with_call(self.running, doing);
        let mut spent = self.spent;
        for cost in self.reports.values().filter_map(|reported| reported.cost) {
            spent.usage.cost_usd = Some(spent.usage.cost_usd.unwrap_or(0.0) + cost);
        }
        let time = words::span(self.elapsed + now.since(self.since));
        let totals = format!("{} · {time} · {}", self.progress, words::cost(&spent));

        let frame = u128::from(now.unix_millis()) / FRAME.as_millis() % SPINNER.len() as u128;
        let spinner = painter.styled(AnsiColor::Cyan.on_default(), SPINNER[frame as usize]);
        let lanes = self.lanes.iter().map(|(episode, name, since)| {
            let doing = self.with_call(Some(*episode), format!("{name} · {}", words::span(now.since(*since))));
            format!("  {}", fit(&doing, room))
        });
        let totals = format!("  {}", painter.styled(style(Tone::Quiet), &fit(&totals, room)));
        [format!("{spinner} {}", fit(&doing, room))].into_iter().chain(lanes).chain([totals]).collect()
    }
}

/// When the wait for a provider or a check is over at the latest.
pub(crate) fn wait_ends(state: &RunState) -> Option<Timestamp> {
    state.wait().map(|wait| wait.until).or(state.awaiting().map(|awaiting| awaiting.deadline))
}

pub(crate) fn lane_name(lane: &Lane) -> String {
    format!("lane {} ({})", lane.number, list(&lane.step.requirements))
}

/// What a live run is busy with, unless it waits for a person or is over.
#[deny(clippy::wildcard_enum_match_arm)]
pub(crate) fn doing(state: &RunState) -> Option<String> {
    if let Some(running) = state.running() {
        return Some(format!("{} {}", running.role.short_name().en(), running.duty.text().en()));
    }
    if let Some(wait) = state.wait() {
        return Some(format!("waiting for {}: {}", wait.backend, one_line(&wait.fault.message, 200)));
    }
    if let Some(awaiting) = state.awaiting() {
        return Some(awaiting.text().en().into());
    }
    let next = state.next();
    let Next::Effect(effect) = next else { return matches!(next, Next::Lanes).then(|| "waiting for a lane".into()) };
    Some(match effect {
        Effect::Checks(requests) => {
            let verb = if state.is_measuring() { "measuring" } else { "checking" };
            format!("{verb}: {}", list(requests.iter().map(|r| &r.check)))
        }
        Effect::Snapshot(_) => "taking a snapshot".into(),
        Effect::Restore { .. } => "restoring files".into(),
        Effect::Merge { .. } => "merging the work of lanes".into(),
        Effect::Sweep(_) => "ending leftover processes".into(),
        Effect::Recall(_) => "searching the history".into(),
        Effect::Episode(_) => "starting an agent".into(),
        _ => "working".into(),
    })
}
