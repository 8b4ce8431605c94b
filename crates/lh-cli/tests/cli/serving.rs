//! `mcp serve`.

use std::fs;

use serde_json::{Value, json};

use crate::detaching::{held_rig, plan_to_send};
use crate::rig::{Rig, Running, done, plan, say};

fn configure(rig: &Rig, more: &str) {
    rig.configure(format!("[run]\nagent = 'command'\nagent_command = {:?}\n{more}", rig.agent_command()));
}

/// One request to a new server, which ends once it has answered.
fn ask(rig: &Rig, method: &str, params: Value) -> Value {
    let request = rig.root.join("request");
    fs::write(&request, json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string()).unwrap();
    let mut server = rig.command(&["mcp", "serve"]);
    Running::spawn(server.stdin(fs::File::open(request).unwrap())).wait().exits(0).json()["result"].take()
}

#[track_caller]
fn call(rig: &Rig, tool: &str, arguments: Value, expected: Result<&str, &str>) -> String {
    let result = ask(rig, "tools/call", json!({"name": tool, "arguments": arguments}));
    let (text, Ok(words) | Err(words)) = (result["content"][0]["text"].as_str().unwrap(), expected);
    assert!(text.contains(words) && (result["isError"] == true) == expected.is_err(), "{result}");
    text.into()
}

#[test]
fn a_run_outlives_the_server_and_is_watched_told_stopped_and_resumed_through_it() {
    let rig = held_rig();
    configure(&rig, "");
    let tools = ask(&rig, "tools/list", json!({}))["tools"].take();
    let names = Vec::from_iter(tools.as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap()));
    assert_eq!(names, ["start", "status", "wait", "message", "stop"]);
    assert_eq!(tools[0]["inputSchema"]["properties"].as_object().unwrap().len(), 14);

    call(&rig, "start", json!({"task": "@me: make R1", "max_time": "", "plan": null}), Ok("has started"));
    call(&rig, "wait", json!({"seconds": 0.5, "run": ""}), Ok("is still at work"));
    call(&rig, "message", json!({"text": "Use tabs."}), Ok("Run "));
    call(&rig, "stop", json!({}), Ok("is not complete"));
    rig.write("../go", "");
    rig.script("manager", [format!("if [ -e R1 ]; then {}; else {}; fi", done(), plan("R1"))]);
    rig.script("executor", ["touch R1"]);
    call(&rig, "message", json!({}), Ok("goes on"));
    let result = call(&rig, "wait", json!({"seconds": 100}), Ok("is complete and verified"));
    assert!(["@me: make R1", "Use tabs.", "The work is finished."].iter().all(|it| result.contains(it)), "{result}");
}

#[test]
fn it_answers_a_question_and_approves_nothing() {
    let rig = Rig::new();
    configure(&rig, "");
    rig.script("manager", [say(json!({"next": "ask", "question": "To Bob?"})), plan_to_send(), done()]);
    call(&rig, "start", json!({"task": "Mail it."}), Ok("has started"));
    call(&rig, "wait", json!({"seconds": 100}), Ok("needs an answer"));
    call(&rig, "message", json!({"text": "yes"}), Ok("goes on"));
    call(&rig, "wait", json!({"seconds": 100}), Ok("needs the user"));
    for words in ["yes", "OK, go ahead!", "continue", "批准"] {
        call(&rig, "message", json!({"text": words}), Err("only the user"));
    }
    call(&rig, "message", json!({"text": "yes", "approve": true}), Err("unknown field"));
    call(&rig, "message", json!({}), Err("--yes --gate"));
    assert!(rig.prompts("executor").is_empty());
}

#[test]
fn it_adds_to_the_users_settings_and_loosens_none() {
    let rig = Rig::new();
    configure(&rig, "check = ['test -f R1']\nmax_cost = 5\nmax_time = '2h'\nworktree = true\n");
    for (more, fault) in [
        (json!({"max_cost": 6}), "limited `max_cost`"),
        (json!({"max_cost": "none"}), "not an amount of dollars"),
        (json!({"max_time": ["1h", "3h"]}), "limited `max_time`"),
        (json!({"sandbox": "off"}), "cannot be set from here"),
        (json!({"check": ["echo 'open"]}), "cannot parse"),
        (json!({"task": " "}), "no goal"),
    ] {
        let mut arguments = json!({"task": "Make R1."});
        arguments.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        call(&rig, "start", arguments, Err(fault));
    }
    call(&rig, "status", json!({"run": "../other"}), Err(""));
    let arguments = json!({"task": "Make R1.", "check": ["test ! -f R9"], "max_cost": 1, "worktree": false});
    call(&rig, "start", arguments, Ok("has started"));
    let result = call(&rig, "wait", json!({"seconds": 100}), Ok("is complete"));
    assert!(["check-1: test -f R1", "test ! -f R9", "$1.00"].iter().all(|it| result.contains(it)), "{result}");
    assert!(!rig.has("R1"));
}

#[test]
fn it_starts_nothing_without_consent_or_checkpoints() {
    let mut rig = Rig::new();
    configure(&rig, "");
    let config = fs::File::open(rig.workspace.join(".lh-harness/config.toml")).unwrap();
    config.set_modified(std::time::UNIX_EPOCH + std::time::Duration::from_secs(1_000_000_000)).unwrap();
    call(&rig, "start", json!({"task": "Make R1."}), Err("trust"));
    rig.workspace = rig.home.clone();
    configure(&rig, "");
    call(&rig, "start", json!({"task": "Make R1."}), Err("could not be undone"));
    assert!(rig.prompts("manager").is_empty());
}

#[test]
fn a_runs_own_agents_cannot_reach_it_even_with_their_variables_cleared() {
    let rig = Rig::new();
    let serve = format!("env -i HOME=$HOME '{}' mcp serve </dev/null 2>R1", env!("CARGO_BIN_EXE_lh-harness"));
    rig.script("executor", [format!("{serve}; echo $? >> R1")]);
    rig.run(&[]).exits(0);
    assert_eq!(rig.read("R1"), "error: the agents and checks of a run cannot start or steer runs\n2\n");
}

#[test]
fn it_leaves_the_users_score_alone() {
    let rig = Rig::new();
    configure(&rig, "minimize = 'echo 200'\ntarget = 100\n");
    call(&rig, "start", json!({"task": "Be fast.", "minimize": "echo 1"}), Err("the user has set"));
    call(&rig, "start", json!({"task": "Be fast.", "target": 300}), Err("the user has set"));
}

#[test]
fn the_skill_goes_even_when_its_agent_has_gone() {
    let (rig, skill) = (Rig::new(), ".claude/skills/lh-harness/SKILL.md");
    rig.install("claude", "true");
    rig.lh(&["skill", "install"]).exits(0);
    assert!(rig.home.join(skill).exists());
    std::fs::remove_file(rig.root.join("bin/claude")).unwrap();
    rig.lh(&["skill", "install", "--agent", "claude_code"]).exits(2).says("is not installed");
    rig.lh(&["skill", "uninstall"]).exits(0).says("Removed");
    assert!(!rig.home.join(skill).exists());
}

#[test]
fn a_wait_makes_way_for_a_stop() {
    let rig = held_rig();
    rig.run(&["--detach"]).exits(0);
    let calls = [(1, "wait", json!({"seconds": 9000})), (2, "stop", json!({}))].map(|(id, name, arguments)| {
        json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": name, "arguments": arguments}})
    });
    rig.write("../requests", format!("{}\n{}\n", calls[0], calls[1]));
    let requests = fs::File::open(rig.root.join("requests")).unwrap();
    let served = Running::spawn(rig.command(&["mcp", "serve"]).stdin(requests)).wait();
    served.exits(0).prints("is still at work").prints("is not complete");
}
