//! Choosing an agent, saying how it logs in, and `doctor`. The agent CLIs here are shell scripts.

use std::fs;

use lh_mock_model::{Fault, MockModel, Reply, Request};
use serde_json::{Value, json};

use crate::rig::{Ended, Rig};

fn item<'a>(chart: &'a Value, subject: &str, status: &str) -> &'a Value {
    let mut checks = chart["checks"].as_array().unwrap().iter();
    let found = checks.find(|item| item["subject"] == subject && item["status"] == status);
    found.unwrap_or_else(|| panic!("no {status} for {subject} in {chart:#}"))
}

#[test]
fn with_no_agent_there_is_a_hint_and_no_run() {
    let rig = Rig::new();
    rig.lh(&["run", "--task", "Anything."]).exits(2).says("no agent is installed").says("demo");
    assert!(!rig.has(".lh-harness"));
}

#[test]
fn the_agent_that_was_picked_and_its_login_are_named() {
    let mut rig = Rig::new();
    rig.install("codex", "exit 1");
    rig.lh(&["run", "--dry-run"]).exits(0).says("so codex is used").says("warning");

    rig.install("claude", "exit 1");
    rig.set_var("ANTHROPIC_API_KEY", "dummy-key-value");
    let ended = rig.lh(&["run", "--dry-run"]).exits(0).says("so claude_code is used").says("ANTHROPIC_API_KEY");
    assert!(!format!("{ended:?}").contains("dummy-key-value"));
}

#[test]
fn a_preset_is_picked_unless_a_provider_is_given() {
    let rig = Rig::new();
    rig.install("gemini", "echo 0.72.0");
    rig.lh(&["run", "--dry-run"]).exits(0).says("so gemini is used").says("GEMINI_API_KEY");
    assert!(item(&rig.lh(&["doctor", "--json"]).exits(0).json(), "gemini", "ok").to_string().contains("0.72.0"));
    rig.lh(&["run", "--dry-run", "--base-url", "http://localhost:9"]).exits(0).says("so api is used");
    rig.lh(&["run", "--dry-run", "--agent", "qwen"]).exits(2).says("@qwen-code/qwen-code");
}

#[test]
fn a_key_with_no_address_goes_to_one_agent_only() {
    let rig = Rig::new();
    rig.install("claude", "exit 1");
    rig.install("codex", "exit 1");
    let logins = |more: &[&str]| {
        let args = ["run", "--dry-run", "--agent", "claude", "--auditor-agent", "codex", "--api-key", "dummy"];
        let stderr = rig.lh(&[&args, more].concat()).exits(0).stderr;
        stderr.lines().filter(|line| line.trim_start().starts_with("login")).count()
    };
    assert_eq!((logins(&[]), logins(&["--base-url", "http://localhost:9"])), (1, 2));
}

#[test]
fn a_cost_cap_that_cannot_hold_gets_a_warning() {
    let rig = Rig::new();
    rig.install("codex", "exit 1");
    let args = ["run", "--dry-run", "--max-cost", "5"];
    rig.lh(&args).exits(0).says("cannot be enforced");
    rig.configure("[prices.Codex]\ninput = 1\noutput = 8");
    assert!(!rig.lh(&args).exits(0).stderr.contains("cannot be enforced"));
}

#[test]
fn an_agent_that_says_nothing_stops_the_run_with_its_stderr() {
    let rig = Rig::new();
    rig.install("claude", "cat > /dev/null; echo a hook refused the prompt >&2");
    rig.run(&["--agent", "claude_code"]).exits(1).says("a hook refused the prompt");
}

#[test]
fn doctor_runs_each_program_and_writes_nothing() {
    let mut rig = Rig::new();
    rig.install("claude", "echo 99.1.2");
    rig.install("codex", "echo node: not found >&2; exit 127");
    rig.set_var("ANTHROPIC_API_KEY", "dummy-key-value");
    rig.set_var("WAYLAND_DISPLAY", "wayland-0");
    let chart = rig.lh(&["doctor", "--json"]).exits(0).json();
    let claude = item(&chart, "claude_code", "ok")["message"].as_str().unwrap();
    assert!(claude.contains("99.1.2") && claude.contains("ANTHROPIC_API_KEY"), "{claude}");
    assert!(chart["agents"][1].to_string().contains("node: not found"));
    #[cfg(target_os = "linux")]
    assert!(item(&chart, "display", "warning")["message"].as_str().unwrap().contains("Wayland"));
    assert!(!chart.to_string().contains("dummy-key-value"));
    for folder in [&rig.home, &rig.workspace, &rig.root.join("tmp")] {
        assert_eq!(fs::read_dir(folder).unwrap().count(), 0, "{folder:?}");
    }
    rig.lh(&["doctor", "--agent", "codex"]).exits(1).prints("FAIL  codex").prints("hint: ");
}

#[test]
fn doctor_reports_a_bad_config_and_goes_on() {
    let mut rig = Rig::new();
    rig.configure("[run]\nmax_round = 3");
    rig.set_var("LH_HARNESS_STATE_ROOT", ".lh-harness/config.toml/state");
    let chart = rig.lh(&["doctor", "--json"]).exits(1).json();
    assert_eq!(item(&chart, "config", "error")["hint"], "did you mean `max_rounds`?");
    assert!(item(&chart, "agent", "error")["hint"].is_string());
    assert!(item(&chart, "records", "error")["hint"].is_string());
    assert_eq!(chart["ready"], false);
}

#[test]
fn doctor_tells_which_mcp_servers_could_not_start() {
    let rig = Rig::new();
    rig.configure(
        "[mcp.found]\ncommand = 'cat'\n[mcp.lost]\ncommand = 'no-such-server'\n\
         [mcp.unset]\nurl = '${NO_SUCH_ADDRESS}'",
    );
    let chart = rig.lh(&["doctor", "--json"]).exits(1).json();
    let message = |status| item(&chart, "mcp", status)["message"].as_str().unwrap();
    assert_eq!(message("ok"), "found");
    assert_eq!(message("warning"), "lost: its program was not found");
    assert!(message("error").contains("NO_SUCH_ADDRESS"));
}

fn doctor_live(rig: &Rig, server: &MockModel, more: &[&str]) -> Ended {
    let url = server.url();
    let args = ["doctor", "--json", "--agent", "api", "--model", "claude-sonnet-5-6", "--base-url", &url];
    rig.lh(&[&args[..], &["--api-key", "dummy-key-0123456789"], more].concat())
}

/// It says what it is told to.
fn parrot(request: &Request) -> Reply {
    Reply::text(request.prompt().rsplit_once("just this: ").unwrap().1)
}

#[test]
fn a_live_doctor_calls_each_roles_backends_once_with_their_schemas_and_tools() {
    let (rig, server) = (Rig::new(), MockModel::start(parrot));
    doctor_live(&rig, &server, &[]).exits(0);
    assert!(server.requests().is_empty());

    let chart = doctor_live(&rig, &server, &["--live", "--executor-escalate", "api:claude-opus-5-5"]).exits(0).json();
    for role in ["manager", "cli_executor", "cli_auditor", "final_response"] {
        assert!(item(&chart, role, "ok")["message"].as_str().unwrap().contains("answered in"), "{role}");
    }
    let sent = Value::from_iter(server.requests().iter().map(|request| {
        let first = request.schema.as_ref().map(|schema| schema["required"][1].clone());
        json!([request.model, first, !request.tools.is_empty()])
    }));
    let expected = json!([
        ["claude-sonnet-5-6", "next", false],
        ["claude-sonnet-5-6", null, true],
        ["claude-opus-5-5", null, true],
        ["claude-sonnet-5-6", "verdicts", true],
        ["claude-sonnet-5-6", null, false],
    ]);
    assert_eq!(sent, expected);
    assert!(!rig.has(".lh-harness"));
}

#[test]
fn a_live_doctor_names_each_role_that_would_fail_and_why() {
    let server = MockModel::start(|request| match (request.model.as_str(), &request.schema) {
        ("claude-typo", _) => Reply::fault(Fault::UnknownModel),
        (_, Some(_)) => Reply::text("Happy to help! The key is dummy-key-0123456789."),
        _ => parrot(request),
    });
    let ended = doctor_live(&Rig::new(), &server, &["--live", "--auditor-model", "claude-typo"]).exits(1);
    let chart = ended.json();
    assert!(item(&chart, "manager", "error")["message"].as_str().unwrap().contains("cannot be used"));
    assert!(item(&chart, "cli_auditor", "error")["hint"].as_str().unwrap().contains("model"));
    item(&chart, "cli_executor", "ok");
    assert!(!chart.to_string().contains("dummy-key-0123456789"));
}
