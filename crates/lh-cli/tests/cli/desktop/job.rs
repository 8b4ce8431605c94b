//! A run of the real binary with real agents and a scripted model, and what the scripts share.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use lh_mock_model::{MockModel, Reply, Request, Scratch, User, isolate};
use serde_json::{Value, json};

pub(super) struct Job {
    pub(super) scratch: Scratch,
}

impl Job {
    /// `None` in the outer run of a test; see [`isolate`].
    pub(super) fn isolated(user: User) -> Option<Self> {
        let isolated = isolate(user)?;
        isolated.agent("playwright-mcp");
        Some(Self { scratch: isolated.scratch() })
    }

    pub(super) fn write(&self, name: &str, content: &str) {
        fs::write(self.scratch.workspace().join(name), content).unwrap();
    }

    pub(super) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.scratch.workspace().join(name)).unwrap()
    }

    /// Runs to the exit code `expected`, and gives the report.
    pub(super) fn run(&self, model: &MockModel, task: &str, flags: &[&str], expected: i32) -> Value {
        let mut run = self.scratch.command(env!("CARGO_BIN_EXE_lh-harness"));
        run.env("OPENCODE_DISABLE_MODELS_FETCH", "1").env("PI_OFFLINE", "1");
        run.args(["run", "--run-id", "r", "--no-dashboard", "--contract-review", "never", "--task", task]);
        // A script that goes in circles then ends.
        run.args(["--max-tokens", "400k", "--base-url", &model.url(), "--api-key", "dummy-key-0123456789"]);
        let output = run.args(flags).output().unwrap();
        let latest = model.requests().into_iter().rfind(|request| !request.calls.is_empty()).map(|last| last.calls);
        assert_eq!(output.status.code(), Some(expected), "{}{latest:#?}", String::from_utf8_lossy(&output.stderr));
        serde_json::from_str(&self.read(".lh-harness/runs/r/logs/report.json")).unwrap()
    }
}

/// Who took each screenshot of a report, and with what.
pub(super) fn takers(report: &Value) -> Vec<String> {
    let taker = |shot: &Value| format!("{} {}", shot["role"].as_str().unwrap(), shot["source"].as_str().unwrap());
    report["screenshots"].as_array().unwrap().iter().map(taker).collect()
}

pub(super) fn decode(base64: &str) -> Vec<u8> {
    BASE64_STANDARD.decode(base64).unwrap()
}

/// Calls a tool of one of the harness's servers, under the name that this client gives it.
pub(super) fn tool(request: &Request, server: &str, name: &str, arguments: Value) -> Reply {
    let offered = request.tools.iter().find(|tool| {
        let whole = format!("{}{}", tool.namespace.as_deref().unwrap_or_default(), tool.name);
        whole.contains(server) && whole.ends_with(name)
    });
    Reply::tool(offered.map_or_else(|| format!("mcp__{server}__{name}"), |tool| tool.name.clone()), arguments)
}

/// What the latest call of a tool with this end to its name returned.
pub(super) fn result<'a>(request: &'a Request, name: &str) -> &'a str {
    let call = request.calls.iter().rfind(|call| call.name.ends_with(name));
    call.and_then(|call| call.result.as_deref()).unwrap_or_default()
}

/// The text between the first `start` and the `end` after it, or nothing.
pub(super) fn between<'a>(text: &'a str, start: &str, end: &str) -> &'a str {
    text.split_once(start).and_then(|(_, rest)| rest.split(end).next()).unwrap_or_default()
}

/// The manager takes these steps in order, and then asks to finish whatever became of them.
pub(super) fn manage(request: &Request, steps: &[Value]) -> Reply {
    let rounds: usize = between(&request.prompt(), "Rounds used: ", ".").trim().parse().unwrap();
    let mut plan = match steps.get(rounds) {
        Some(step) => step.clone(),
        None if request.mentions("`done` was refused") => json!({"next": "blocked"}),
        None => json!({"next": "done"}),
    };
    plan["summary"] = "As the script says.".into();
    Reply::answer(plan)
}

pub(super) fn step(route: &str, requirement: Value, goal: &str) -> Value {
    let step = json!({"goal": goal, "requirements": [requirement["id"]], "changes_files": false});
    json!({"next": route, "steps": [step], "then": "manager", "requirements": [requirement]})
}

/// The requirements that an audit is about.
pub(super) fn asked(request: &Request) -> Vec<String> {
    let prompt = request.prompt();
    let lines = between(&prompt, "# Judge these", "\n# ").lines();
    lines.filter_map(|line| Some(line.strip_prefix("- ")?.split_once(" [")?.0.to_owned())).collect()
}

/// An audit in which `judge` says of each requirement whether it holds, and what was seen.
pub(super) fn audit(request: &Request, judge: impl Fn(&str) -> (bool, String)) -> Reply {
    let verdict = |id: String| {
        let (holds, evidence) = judge(&id);
        json!({"requirement": id, "status": if holds { "pass" } else { "fail" }, "evidence": evidence})
    };
    let verdicts = Vec::from_iter(asked(request).into_iter().map(verdict));
    Reply::answer(json!({"summary": "I looked.", "verdicts": verdicts, "integrity": "clean", "contract": "aligned"}))
}
