//! What a model is told of the tools, and the arguments that it may give.

use std::collections::BTreeMap;
use std::time::Duration;

use lh_core::RunId;
use lh_project::config::{Shape, keys};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::error::{Error, Result};

/// The settings that a model may give. None of them widens the sandbox, or chooses a program or an account.
const SETTINGS: [&str; 13] = [
    "check",
    "protect",
    "quick",
    "plan",
    "minimize",
    "maximize",
    "target",
    "worktree",
    "parallel",
    "max_cost",
    "max_tokens",
    "max_time",
    "max_rounds",
];
/// Codex gives up on a call after a minute.
const USUAL_WAIT: f64 = 50.0;

/// A call of one of the tools.
#[derive(Debug, Deserialize)]
#[serde(tag = "tool", content = "arguments", rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum Call {
    Start(Map<String, Value>),
    Status { run: Option<RunId> },
    Wait { run: Option<RunId>, seconds: Option<f64> },
    Message { run: Option<RunId>, text: Option<String> },
    Stop { run: Option<RunId> },
}

/// Models fill in what they do not mean to set, and a switch that the user has turned on stays on.
pub(super) fn is_meant(value: &Value) -> bool {
    !(value.is_null() || *value == false || value.as_str().is_some_and(|text| text.trim().is_empty()))
}

pub(super) fn patience(seconds: Option<f64>) -> Result<Duration> {
    Duration::try_from_secs_f64(seconds.unwrap_or(USUAL_WAIT)).map_err(|fault| Error::refused(fault).at("`seconds`"))
}

pub(super) fn tools() -> Vec<Value> {
    let text = |description: &str| json!({"type": "string", "description": description});
    let mut start = json!({"task": text("The whole goal. The run sees nothing else of your conversation")});
    for key in keys().iter().filter(|key| SETTINGS.contains(&key.name.as_str())) {
        start[&key.name] = match key.shape {
            Shape::Switch => json!({"type": "boolean"}),
            Shape::Many => json!({"type": "array", "items": {"type": "string"}}),
            Shape::One if key.name == "target" || key.placeholder == "USD" => json!({"type": "number"}),
            Shape::One if key.placeholder == "N" => json!({"type": "integer"}),
            Shape::One => json!({"type": "string"}),
        };
        start[&key.name]["description"] = json!(key.help);
    }
    start["check"]["description"] = json!("Shell commands that must exit 0 for the run to complete");
    let run = text("The run's id. By default, the latest");
    let seconds = json!({"type": "number", "description": format!("The longest wait. By default {USUAL_WAIT}")});
    let words = text("An answer to its question, or an addition to its goal");
    let tool = |name: &str, is_read_only: bool, description: &str, properties: Value| {
        let schema = json!({"type": "object", "properties": properties, "additionalProperties": false});
        let annotations = json!({"readOnlyHint": is_read_only});
        json!({"name": name, "description": description, "inputSchema": schema, "annotations": annotations})
    };
    vec![
        tool(
            "start",
            false,
            "Start a run, which works on a goal in this project until it is verified. It spends the user's money, \
             edits their files, and outlives this session.",
            start,
        ),
        tool("status", true, "Show what a run is doing, and what it has verified and spent.", json!({"run": run})),
        tool(
            "wait",
            true,
            "Wait until a run ends or needs the user, and give its result.",
            json!({"run": run, "seconds": seconds}),
        ),
        tool(
            "message",
            false,
            "Tell a run something. One that is not live is resumed, with or without a text. It cannot approve.",
            json!({"run": run, "text": words}),
        ),
        tool("stop", false, "Stop a live run. Its work is kept.", json!({"run": run})),
    ]
}

/// The arguments of `start` other than the task, as the values of their flags.
pub(super) fn settings(arguments: Map<String, Value>) -> Result<BTreeMap<String, Vec<String>>> {
    let mut settings = BTreeMap::new();
    for (name, value) in arguments {
        if !SETTINGS.contains(&name.as_str()) {
            return Err(Error::refused(format!("`{name}` cannot be set from here"))
                .with_hint(format!("there are task, {}; all else is in the user's config", SETTINGS.join(", "))));
        }
        let items = value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice);
        let given = items.iter().filter(|item| is_meant(item));
        let words = Vec::from_iter(given.map(|item| item.as_str().map_or_else(|| item.to_string(), str::to_owned)));
        settings.extend((!words.is_empty()).then_some((name, words)));
    }
    Ok(settings)
}
