//! One episode as a trajectory of its own.

use std::collections::{BTreeMap, BTreeSet};

use lh_core::agent::{Activity, Ending, Usage};
use lh_core::machine::Running;
use lh_core::{RunId, Timestamp};
use serde_json::{Value, json};

use super::format::{self, Agent, Observed, SCHEMA_VERSION, Source, Step, Steps, ToolCall, Trajectory};

const NOTES: &str = "The usage of the whole episode is on its last agent step.";

/// What the records hold of an episode.
#[derive(Debug)]
pub(super) struct Episode {
    pub(super) launch: Running,
    pub(super) agent_version: Option<String>,
    pub(super) prompt: String,
    pub(super) activities: Vec<Activity>,
    pub(super) usage: Usage,
    /// It has none while it runs, or if its process died and the run was not resumed.
    pub(super) end: Option<(Timestamp, Ending)>,
    pub(super) reply: String,
}

impl Episode {
    pub(super) fn name(&self) -> String {
        format!("episode-{}", self.launch.episode)
    }

    /// Its reply, or why there is none.
    pub(super) fn outcome(&self) -> String {
        match &self.end {
            Some((_, Ending::Finished)) => self.reply.clone(),
            Some((_, ending)) => format!("The episode {ending}"),
            None => "The episode has not ended".into(),
        }
    }

    pub(super) fn trajectory(self, run: &RunId) -> Trajectory {
        let (name, outcome) = (self.name(), self.outcome());
        let Self { launch, agent_version, prompt, activities, usage, end, reply } = self;
        let (ended_at, ending) = end.unzip();
        let mut turns = Turns::default();
        turns.steps.add(Source::User, Some(launch.since), prompt);
        activities.into_iter().for_each(|activity| turns.take(activity));
        let mut steps = turns.steps;

        // A trajectory cuts long texts, and has nothing of an answer that was given in a schema.
        let last = steps.0.last_mut().filter(|step| step.source == Source::Agent && step.tool_calls.is_empty());
        match last.filter(|step| is_form_of(&step.message, &reply)) {
            Some(step) => (step.message, step.timestamp) = (reply, ended_at),
            None if !reply.is_empty() => drop(steps.add(Source::Agent, ended_at, reply)),
            None => {}
        }
        let is_agents = |step: &Step| step.source == Source::Agent;
        if usage != Usage::default() {
            if !steps.0.iter().any(is_agents) {
                steps.add(Source::Agent, ended_at, "");
            }
            if let Some(step) = steps.0.iter_mut().rfind(|step| is_agents(step)) {
                step.metrics = format::metrics("", &usage);
            }
        }
        for step in steps.0.iter_mut().filter(|step| is_agents(step)) {
            step.reasoning_effort.clone_from(&launch.backend.effort);
        }
        if ending != Some(Ending::Finished) {
            steps.add(Source::System, ended_at, outcome);
        }
        Trajectory {
            schema_version: SCHEMA_VERSION,
            session_id: run.to_string(),
            trajectory_id: name,
            agent: Agent::new(&launch.backend.agent, agent_version.as_deref(), launch.backend.model),
            notes: NOTES,
            final_metrics: format::final_metrics(&usage, &steps),
            extra: json!({"round": launch.round, "role": launch.role, "duty": launch.duty.as_str(), "ending": ending}),
            steps,
            subagent_trajectories: Vec::new(),
        }
    }
}

/// Whether `recorded` is `reply`, whole or with its middle cut out.
fn is_form_of(recorded: &str, reply: &str) -> bool {
    let head = recorded.split_once("\n[… ").map(|(head, _)| head.trim());
    !reply.is_empty() && (recorded.trim() == reply.trim() || head.is_some_and(|head| reply.trim().starts_with(head)))
}

/// Groups activities into turns: some words, the calls that follow them, and what those returned.
#[derive(Default)]
struct Turns {
    steps: Steps,
    /// The calls that await a result, by the backend's id: their step, and their id here.
    open: BTreeMap<String, (usize, String)>,
    ids: BTreeSet<String>,
}

impl Turns {
    #[deny(clippy::wildcard_enum_match_arm)]
    fn take(&mut self, activity: Activity) {
        match activity {
            Activity::Text { text, .. } => drop(self.steps.add(Source::Agent, None, text)),
            Activity::ToolCall { id, name, input, .. } => {
                let goes_on = |step: &Step| step.source == Source::Agent && step.observation.results.is_empty();
                if !self.steps.0.last().is_some_and(goes_on) {
                    self.steps.add(Source::Agent, None, "");
                }
                // Some backends give no ids, or count from the start in each turn.
                let is_own = !id.is_empty() && !self.ids.contains(&id);
                let tool_call_id = if is_own { id.clone() } else { format!("{id}#{}", self.ids.len()) };
                self.ids.insert(tool_call_id.clone());
                let step = self.steps.0.len() - 1;
                self.open.insert(id, (step, tool_call_id.clone()));
                let parsed = serde_json::from_str(&input).ok().filter(Value::is_object);
                let arguments = parsed.unwrap_or_else(|| json!({"input": input}));
                self.steps.0[step].tool_calls.push(ToolCall { tool_call_id, function_name: name, arguments });
            }
            Activity::ToolResult { id, output, failed, .. } => {
                let (step, source_call_id) = match self.open.remove(&id) {
                    Some((step, id)) => (&mut self.steps.0[step], Some(id)),
                    None => (self.steps.add(Source::System, None, "A tool returned whose call was not recorded"), None),
                };
                let extra = if failed { json!({"failed": true}) } else { Value::Null };
                step.observation.results.push(Observed {
                    source_call_id,
                    content: output,
                    extra,
                    ..Observed::default()
                });
            }
            Activity::Compaction => drop(self.steps.add(Source::System, None, "The agent folded its context")),
            Activity::Retry { reason, .. } => drop(self.steps.add(Source::System, None, format!("Retrying: {reason}"))),
            Activity::Usage(_) | Activity::Unknown { .. } => {}
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_result_goes_to_the_step_of_its_call_however_late_or_ill_named() {
        let call = |id: &str, input: &str| Activity::tool_call(id, "t", input);
        let result = |id: &str, text: &str| Activity::tool_result(id, text, false);
        let mut turns = Turns::default();
        for activity in [
            Activity::text("Looking."),
            call("a", "ls"),
            call("slow", r#"{"n": 1}"#),
            result("a", "first"),
            call("a", "[1]"),
            result("slow", "late"),
            result("a", "second"),
            result("lost", "stray"),
        ] {
            turns.take(activity);
        }
        let called = |id, arguments| json!({"tool_call_id": id, "function_name": "t", "arguments": arguments});
        let seen = |id, content| json!({"source_call_id": id, "content": content});
        assert_eq!(
            json!(turns.steps),
            json!([
                {"step_id": 1, "source": "agent", "message": "Looking.",
                 "tool_calls": [called("a", json!({"input": "ls"})), called("slow", json!({"n": 1}))],
                 "observation": {"results": [seen("a", "first"), seen("slow", "late")]}},
                {"step_id": 2, "source": "agent", "message": "",
                 "tool_calls": [called("a#2", json!({"input": "[1]"}))],
                 "observation": {"results": [seen("a#2", "second")]}},
                {"step_id": 3, "source": "system", "message": "A tool returned whose call was not recorded",
                 "observation": {"results": [{"content": "stray"}]}},
            ])
        );
    }
}
