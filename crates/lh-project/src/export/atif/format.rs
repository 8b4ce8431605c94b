//! The part of the Agent Trajectory Interchange Format that an export uses. Readers refuse any other key.

use lh_core::Timestamp;
use lh_core::agent::Usage;
use serde::Serialize;
use serde_json::{Value, json};

/// The first version with embedded sub-trajectories, so that the most readers accept it.
pub(super) const SCHEMA_VERSION: &str = "ATIF-v1.7";

#[derive(Debug, Serialize)]
pub(super) struct Trajectory {
    pub(super) schema_version: &'static str,
    pub(super) session_id: String,
    pub(super) trajectory_id: String,
    pub(super) agent: Agent,
    pub(super) notes: &'static str,
    pub(super) final_metrics: Value,
    pub(super) extra: Value,
    pub(super) steps: Steps,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) subagent_trajectories: Vec<Trajectory>,
}

#[derive(Debug, Serialize)]
pub(super) struct Agent {
    pub(super) name: String,
    pub(super) version: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) model_name: Option<String>,
}

impl Agent {
    /// The format demands a version.
    pub(super) fn new(name: &str, version: Option<&str>, model_name: Option<String>) -> Self {
        Self { name: name.into(), version: version.unwrap_or("unknown").into(), model_name }
    }
}

/// Steps, numbered from 1 with no gap.
#[derive(Debug, Default, Serialize)]
pub(super) struct Steps(pub(super) Vec<Step>);

impl Steps {
    pub(super) fn add(&mut self, source: Source, at: Option<Timestamp>, message: impl Into<String>) -> &mut Step {
        let index = self.0.len();
        self.0.push(Step { step_id: index + 1, source, timestamp: at, message: message.into(), ..Step::default() });
        &mut self.0[index]
    }
}

#[derive(Debug, Default, Serialize)]
pub(super) struct Step {
    step_id: usize,
    pub(super) source: Source,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) timestamp: Option<Timestamp>,
    pub(super) message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) reasoning_effort: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) tool_calls: Vec<ToolCall>,
    #[serde(skip_serializing_if = "Observation::is_empty")]
    pub(super) observation: Observation,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub(super) metrics: Value,
    /// Zero for what the harness did by itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) llm_call_count: Option<u32>,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub(super) extra: Value,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Source {
    #[default]
    System,
    User,
    Agent,
}

#[derive(Debug, Serialize)]
pub(super) struct ToolCall {
    pub(super) tool_call_id: String,
    pub(super) function_name: String,
    /// Always an object.
    pub(super) arguments: Value,
}

#[derive(Debug, Default, Serialize)]
pub(super) struct Observation {
    pub(super) results: Vec<Observed>,
}

impl Observation {
    fn is_empty(&self) -> bool {
        self.results.is_empty()
    }
}

#[derive(Debug, Default, Serialize)]
pub(super) struct Observed {
    /// A call of the same step.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) source_call_id: Option<String>,
    pub(super) content: String,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub(super) subagent_trajectory_ref: Value,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub(super) extra: Value,
}

/// A step's `metrics` with an empty `prefix`, and a trajectory's with `total_`. What is unknown is left out.
pub(super) fn metrics(prefix: &str, usage: &Usage) -> Value {
    let reported = |tokens: u64| json!((usage.total_tokens() > 0).then_some(tokens));
    let figures = [
        ("prompt_tokens", reported(usage.input_tokens)),
        ("completion_tokens", reported(usage.output_tokens)),
        ("cached_tokens", reported(usage.cached_input_tokens)),
        ("cost_usd", json!(usage.cost_usd)),
    ];
    let known = figures.into_iter().filter(|(_, figure)| !figure.is_null());
    let mut metrics = Value::from_iter(known.map(|(name, figure)| (format!("{prefix}{name}"), figure)));
    metrics["extra"] = json!({"cache_write_tokens": usage.cache_write_tokens});
    metrics
}

pub(super) fn final_metrics(usage: &Usage, steps: &Steps) -> Value {
    let mut metrics = metrics("total_", usage);
    metrics["total_steps"] = steps.0.len().into();
    metrics
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_that_were_not_reported_are_not_given_as_none_used() {
        let mut usage = Usage::default();
        assert_eq!(metrics("", &usage).get("prompt_tokens"), None);
        usage.output_tokens = 1;
        assert_eq!(metrics("", &usage)["prompt_tokens"], 0);
    }
}
