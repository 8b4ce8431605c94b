//! A run in the Agent Trajectory Interchange Format, which Harbor and its viewers read.
//!
//! The root is the harness's own story, in which each episode is a call to a sub-agent.

mod episode;
mod format;

use std::collections::BTreeMap;

use lh_core::agent::{Ending, Role, Usage};
use lh_core::journal::{Entry, Event};
use lh_core::ledger::Amendment;
use lh_core::machine::RunState;
use lh_core::narration::{Moment, Narrator};
use lh_core::{BlobId, EpisodeId, Timestamp};
use lh_store::Run;
use serde_json::{Value, json};

use self::episode::Episode;
use self::format::{Agent, Observed, SCHEMA_VERSION, Source, Steps, ToolCall, Trajectory};
use crate::error::{Error, Result};
use crate::manifest::Manifest;
use crate::standing::{self, Standing};

const NOTES: &str = "The harness calls no model itself. Each episode is a sub-trajectory, and the totals are theirs.";

pub(crate) fn export(run: &Run) -> Result<Vec<u8>> {
    let was_live = run.holder()?.is_some();
    let mut story =
        Story { run, manifest: Manifest::of(run), steps: Steps::default(), open: BTreeMap::new(), ended: Vec::new() };
    let (mut state, mut narrator) = (RunState::default(), Narrator::default());
    for entry in run.entries()? {
        let entry = entry?;
        state.apply(&entry);
        for (event, moment) in narrator.full(&entry, &state) {
            story.tell(event, moment, &entry, &state)?;
        }
    }
    if state.seq() == 0 {
        return Err(Error::refused(format!("run {} has not begun", run.id())));
    }
    let json = serde_json::to_string_pretty(&story.finish(&state, was_live)).map_err(Error::failed)?;
    Ok((json + "\n").into_bytes())
}

struct Story<'a> {
    run: &'a Run,
    manifest: Manifest,
    steps: Steps,
    /// The episodes that have not ended, each with the step that calls it.
    open: BTreeMap<EpisodeId, (usize, Episode)>,
    ended: Vec<Trajectory>,
}

impl Story<'_> {
    fn tell(&mut self, event: &Event, moment: Option<Moment<'_>>, entry: &Entry, state: &RunState) -> Result<()> {
        let (at, news) = (Some(entry.at), moment.map(|moment| moment.sentence()).unwrap_or_default());
        match event {
            Event::Started { goal: text, .. } | Event::Amended(Amendment { text, .. }) => {
                self.steps.add(Source::User, at, text);
                return Ok(());
            }
            Event::EpisodeStarted { episode, prompt, .. } => return self.launch(*episode, prompt, entry, state),
            Event::EpisodeEnded { episode, ending, usage, reply, .. } => {
                let reply = reply.as_ref().map(|reply| self.text(reply)).transpose()?;
                self.close(*episode, Some((entry.at, ending.clone())), *usage, reply.unwrap_or_default());
                return Ok(());
            }
            Event::Checked { check, status, excerpt, .. } => {
                let step = self.steps.add(Source::System, at, news.en());
                step.extra = json!({"event": "checked", "check": check, "status": status});
                let output = Observed { content: excerpt.clone(), ..Observed::default() };
                step.observation.results.extend((!excerpt.is_empty()).then_some(output));
                return Ok(());
            }
            Event::Resumed { .. }
            | Event::TakenOver { .. }
            | Event::Verified { .. }
            | Event::RolledBack(_)
            | Event::RoundEnded { .. }
            | Event::WaitStarted(_)
            | Event::AwaitStarted(_)
            | Event::Measured(_)
            | Event::GateOpened(_)
            | Event::Ended(_) => {}
            _ => return Ok(()),
        }
        let mut extra = json!(event);
        // The settings are in the journal, and their hash is in the manifest.
        extra.as_object_mut().into_iter().for_each(|it| it.retain(|key, _| key != "settings" && key != "environment"));
        self.steps.add(Source::System, at, news.en()).extra = extra;
        Ok(())
    }

    fn launch(&mut self, id: EpisodeId, prompt: &BlobId, entry: &Entry, state: &RunState) -> Result<()> {
        let Some(launch) = state.in_flight().find(|running| running.episode == id).cloned() else { return Ok(()) };
        let versions = self.manifest.at(entry.seq).map(|stretch| &stretch.agent_versions);
        let episode = Episode {
            agent_version: versions.and_then(|versions| versions.get(&launch.backend.agent)?.clone()),
            prompt: self.text(prompt)?,
            activities: self.run.trajectory(launch.episode)?,
            usage: Usage::default(),
            end: None,
            reply: String::new(),
            launch,
        };
        let (round, role, duty) = (episode.launch.round, episode.launch.role, episode.launch.duty.as_str());
        let step = self.steps.add(Source::Agent, Some(entry.at), format!("Round {round}: {duty}"));
        step.llm_call_count = Some(0);
        let arguments = json!({"round": round, "duty": duty});
        step.tool_calls.push(ToolCall { tool_call_id: episode.name(), function_name: role.to_string(), arguments });
        self.open.insert(id, (self.steps.0.len() - 1, episode));
        Ok(())
    }

    fn close(&mut self, id: EpisodeId, end: Option<(Timestamp, Ending)>, usage: Usage, reply: String) {
        let Some((step, episode)) = self.open.remove(&id) else { return };
        let episode = Episode { end, usage, reply, ..episode };
        self.steps.0[step].observation.results.push(Observed {
            source_call_id: Some(episode.name()),
            content: episode.outcome(),
            subagent_trajectory_ref: json!([{"trajectory_id": episode.name()}]),
            extra: Value::Null,
        });
        self.ended.push(episode.trajectory(self.run.id()));
    }

    fn finish(mut self, state: &RunState, was_live: bool) -> Trajectory {
        // What an episode had used when its process died was paid for all the same.
        let mut in_flight = Usage::default();
        for running in state.in_flight() {
            let used = standing::used_by(self.run, running.episode);
            self.close(running.episode, None, used, String::new());
            in_flight += used;
        }
        let (spent, mut usage) = (state.spending().total, in_flight);
        usage += spent.usage;
        let known_cost = usage.cost_usd;
        if spent.unpriced_episodes > 0 || (in_flight.cost_usd.is_none() && in_flight.total_tokens() > 0) {
            usage.cost_usd = None;
        }
        if let Some(reply) = state.final_response() {
            self.steps.add(Source::Agent, Some(state.updated_at()), reply).llm_call_count = Some(0);
        }
        let mut final_metrics = format::final_metrics(&usage, &self.steps);
        final_metrics["extra"]["known_cost_usd"] = known_cost.into();
        let version = self.manifest.at(state.seq()).map(|stretch| stretch.harness_version.as_str());
        Trajectory {
            schema_version: SCHEMA_VERSION,
            session_id: state.id().to_string(),
            trajectory_id: state.id().to_string(),
            agent: Agent::new("lh-harness", version, state.settings().role(Role::CliExecutor).backend.model),
            notes: NOTES,
            final_metrics,
            extra: json!({
                "status": Standing::new(Some(state.status()), was_live),
                "rounds_run": state.rounds_run(),
                "manifest": self.manifest,
            }),
            steps: self.steps,
            subagent_trajectories: self.ended,
        }
    }

    fn text(&self, blob: &BlobId) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.run.blob(blob)?).into_owned())
    }
}
