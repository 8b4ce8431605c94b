//! The real binary and the real agent CLIs mend a project, with a scripted model on loopback.

mod handing_over;
pub(crate) mod model;
mod weight;

use std::fs;
use std::process::Command;

use lh_mock_model::{MockModel, Scratch, User, Wire, isolate};
use serde_json::{Value, json};

const KEY: &str = "dummy-key-0123456789";

struct Job {
    scratch: Scratch,
    model: MockModel,
    env: Vec<(&'static str, String)>,
}

impl Job {
    /// `None` in the outer run of a test; see [`isolate`].
    fn isolated(user: User) -> Option<Self> {
        let scratch = isolate(user)?.scratch();
        fs::write(scratch.workspace().join("stats.js"), model::BROKEN).unwrap();
        fs::write(scratch.workspace().join("stats.test.js"), model::TESTS).unwrap();
        Some(Self { scratch, model: MockModel::start(model::reply), env: Vec::new() })
    }

    fn command(&self) -> Command {
        let mut command = self.scratch.command(env!("CARGO_BIN_EXE_lh-harness"));
        // With no network, these CLIs would only wait for their catalogues of models.
        command.env("OPENCODE_DISABLE_MODELS_FETCH", "1").env("PI_OFFLINE", "1");
        command.envs(self.env.iter().cloned());
        command
    }

    /// Runs with the scripted model as the provider, at `path` below its address.
    fn run(&self, path: &str, flags: &[&str]) -> Value {
        let url = format!("{}{path}", self.model.url());
        self.run_as_configured(&[&["--base-url", &url, "--api-key", KEY], flags].concat())
    }

    /// Holds the run to its whole story, and gives its report.
    fn run_as_configured(&self, flags: &[&str]) -> Value {
        let mut run = self.command();
        run.args(["run", "--no-dashboard", "--task", model::TASK]);
        // A script that goes in circles then fails soon.
        run.args(["--max-rounds", "1", "--max-tokens", "50k"]);
        let output = run.args(["--check", model::CHECK]).args(flags).output().unwrap();
        let [reply, progress] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!((output.status.code(), reply.trim()), (Some(0), model::FINAL_REPLY), "{progress}");
        assert!(!progress.contains(KEY), "{progress}");

        let workspace = self.scratch.workspace();
        assert_eq!(fs::read_to_string(workspace.join("stats.js")).unwrap(), model::FIXED);
        assert!(!workspace.join("audit-notes").exists(), "what the auditor wrote has lasted");

        let status = self.command().args(["status", "--json"]).output().unwrap();
        let report: Value = serde_json::from_slice(&status.stdout).unwrap();
        let (requirement, counters) = (&report["requirements"][0], &report["counters"]);
        assert_eq!(json!([requirement["basis"], requirement["evidence"]["summary"]]), json!(["check", "median=11.5"]));
        assert_eq!(
            json!([counters["refuted_claims"], counters["repairs"], counters["retries"]]),
            json!([1, 1, 0]),
            "{progress}"
        );
        self.assert_exported(&report);
        report
    }

    /// The trajectory has each CLI's version, the tokens of the report, and the repair's command.
    fn assert_exported(&self, report: &Value) {
        let export = self.command().args(["export", "--format", "atif"]).output().unwrap();
        let trajectory: Value = serde_json::from_slice(&export.stdout).unwrap();
        let tokens = trajectory["final_metrics"]["total_completion_tokens"].as_u64().unwrap_or(0);
        assert_eq!(report["usage"]["output_tokens"], tokens);
        let episodes = trajectory["subagent_trajectories"].as_array().unwrap();
        for agent in episodes.iter().map(|episode| &episode["agent"]) {
            assert_eq!(agent["version"] == "unknown", agent["name"] == "acp", "{agent}");
        }
        let repair = episodes.iter().find(|episode| episode["extra"]["duty"] == "repair").unwrap();
        let mut calls = repair["steps"].as_array().unwrap().iter().map(|step| step["tool_calls"].to_string());
        assert!(calls.any(|calls| calls.contains("a - b")), "{repair:#}");
    }

    /// The wire formats in which a role spoke to the model.
    fn wires(&self, role: &str) -> Vec<Wire> {
        let requests = self.model.requests().into_iter();
        let mut wires: Vec<_> = requests.filter(|r| model::role(r) == Some(role)).map(|r| r.wire).collect();
        wires.dedup();
        wires
    }

    fn assert_spoke(&self, [manager, executor, auditor]: [Wire; 3]) {
        assert_eq!(["manager", "executor", "auditor"].map(|role| self.wires(role)), [[manager], [executor], [auditor]]);
    }

    /// Every request that the model answered is charged, once.
    fn assert_charged(&self, report: &Value) {
        let requests = self.model.requests().iter().filter(|r| model::role(r).is_some()).count();
        assert_eq!(report["usage"]["output_tokens"], 50 * requests, "{:#}", report["usage"]);
    }
}

macro_rules! in_every_role {
    ($($name:ident: $user:ident, $wire:ident, $path:literal, $flags:expr;)*) => {$(
        #[test]
        #[ignore = "needs the pinned agents and namespaces"]
        fn $name() {
            let Some(job) = Job::isolated(User::$user) else { return };
            let report = job.run($path, &$flags);
            job.assert_spoke([Wire::$wire; 3]);
            job.assert_charged(&report);
        }
    )*};
}

in_every_role! {
    claude_code: Current, Messages, "", ["--agent", "claude_code"];
    claude_code_as_an_ordinary_user: Ordinary, Messages, "", ["--agent", "claude_code"];
    codex: Current, Responses, "", ["--agent", "codex"];
    codex_as_an_ordinary_user: Ordinary, Responses, "", ["--agent", "codex"];
    opencode: Ordinary, Chat, "", ["--agent", "opencode", "--model", "scripted"];
    deepseek_harness: Ordinary, Chat, "", ["--agent", "deepseek_harness"];
    pi: Ordinary, Chat, "", ["--agent", "pi", "--model", "scripted"];
    api_over_messages: Current, Messages, "/v1/messages", ["--agent", "api", "--model", "scripted"];
    api_over_chat: Ordinary, Chat, "/v1/chat/completions", ["--agent", "api", "--model", "scripted"];
}

#[test]
#[ignore = "needs the pinned agents and namespaces"]
fn codex_works_for_claude_code() {
    let Some(job) = Job::isolated(User::Current) else { return };
    let report = job.run("", &["--agent", "claude_code", "--executor-agent", "codex"]);
    job.assert_spoke([Wire::Messages, Wire::Responses, Wire::Messages]);
    // Only Claude Code knows its prices, and half a bill is not the bill.
    assert!(report["usage"]["cost_usd"].is_null() && report["usage"]["known_cost_usd"].as_f64() > Some(0.0));
}

#[test]
#[ignore = "needs the pinned agents and namespaces"]
fn claude_code_works_for_codex_as_an_ordinary_user() {
    let Some(job) = Job::isolated(User::Ordinary) else { return };
    job.run("", &["--agent", "codex", "--executor-agent", "claude_code"]);
    job.assert_spoke([Wire::Responses, Wire::Messages, Wire::Responses]);
}

#[test]
#[ignore = "needs the pinned agents and namespaces"]
fn opencode_over_acp() {
    let Some(job) = Job::isolated(User::Ordinary) else { return };
    let provider = json!({
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": job.model.url(), "apiKey": KEY},
        "models": {"scripted": {}},
    });
    let folder = job.scratch.home().join(".config/opencode");
    fs::create_dir_all(&folder).unwrap();
    let settings =
        json!({"$schema": "https://opencode.ai/config.json", "provider": {"mock": provider}, "model": "mock/scripted"});
    fs::write(folder.join("opencode.json"), settings.to_string()).unwrap();
    job.run_as_configured(&["--agent", "acp", "--agent-command", "opencode acp"]);
    job.assert_spoke([Wire::Chat; 3]);
}

/// A preset takes its provider from its own variables.
fn run_preset(agent: &str, wire: Wire, [key, url]: [&'static str; 2]) {
    let Some(mut job) = Job::isolated(User::Ordinary) else { return };
    job.env = vec![(key, KEY.into()), (url, job.model.url())];
    let report = job.run_as_configured(&["--agent", agent, "--model", "scripted"]);
    job.assert_spoke([wire; 3]);
    job.assert_charged(&report);
}

#[test]
#[ignore = "needs the pinned agents and namespaces"]
fn gemini() {
    run_preset("gemini", Wire::Gemini, ["GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL"]);
}

#[test]
#[ignore = "needs the pinned agents and namespaces"]
fn qwen() {
    run_preset("qwen", Wire::Chat, ["OPENAI_API_KEY", "OPENAI_BASE_URL"]);
}

#[test]
#[ignore = "needs the pinned agents and namespaces"]
fn copilot() {
    run_preset("copilot", Wire::Chat, ["COPILOT_PROVIDER_API_KEY", "COPILOT_PROVIDER_BASE_URL"]);
}
