//! What the command tells the `api` agent, and what the user hears back.

use lh_mock_model::{Fault, MockModel, Reply};

use crate::rig::Rig;

#[test]
fn a_key_of_unknown_make_needs_a_model_or_an_address() {
    let rig = Rig::new();
    let lh = |args: &[&str]| rig.lh(&[args, &["--agent", "api", "--api-key", "dummy-key-value"]].concat());
    lh(&["run", "--dry-run"]).exits(2).says("which provider");
    lh(&["doctor"]).exits(1).prints("which provider");
    lh(&["doctor", "--model", "gemini-3-pro"]).exits(0);
    lh(&["run", "--task", "Anything."]).exits(2).says("--base-url");
    assert!(!rig.has(".lh-harness"));
    lh(&["run", "--dry-run", "--model", "gemini-3-pro"]).exits(0).says("generativelanguage");
    lh(&["run", "--dry-run", "--model", "claude-x", "--base-url", "http://localhost:9"]).exits(0).says("/v1/messages");
}

#[test]
fn a_header_is_sent_but_never_saved_and_a_lost_effort_is_told_once() {
    let model = MockModel::start(|request| match request.effort {
        Some(_) => Fault::Http { status: 400, body: "no effort here".into() }.into(),
        _ => Reply::text(format!("I was sent {}", request.headers["x-plain"])),
    });
    let mut rig = Rig::new();
    rig.set_var("TEAM", "hunter2-team");
    let (url, team) = (model.url(), "X-Team: Bearer ${TEAM}");
    let headers = ["--header", "X-Plain: hunter2-plain", "--header", team, "--no-dashboard"];
    let run = [
        "run",
        "--run-id=r",
        "--task",
        "Anything.",
        "--agent",
        "api",
        "--base-url",
        &url,
        "--reasoning-effort",
        "high",
    ];
    let ended = rig.lh(&[&run[..], &headers].concat()).says("runs without the reasoning effort");
    assert_eq!(ended.stderr.matches("no effort here").count(), 1, "{}", ended.stderr);
    assert!(
        model.requests().len() > 2 && model.requests().iter().all(|r| r.headers["x-team"] == "Bearer hunter2-team")
    );
    let found = std::process::Command::new("grep").args(["-r", "hunter2"]).arg(rig.records()).output().unwrap();
    assert_eq!((found.status.code(), ended.stderr.contains("hunter2")), (Some(1), false), "{found:?}");

    let asked = model.requests().len();
    rig.lh(&["resume", "--no-dashboard"]).exits(2).says("`x-plain`, whose value is never saved");
    rig.lh(&[&["resume"][..], &headers].concat());
    assert!(model.requests().len() > asked);
    let refused = rig.lh(&["run", "--dry-run", "--header", "hunter2"]).exits(2).says("--header");
    assert!(!refused.stderr.contains("hunter2"));
}
