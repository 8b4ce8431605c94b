//! The controls that need a process: what the launcher is told, and how often.

use lh_core::machine::RollbackTarget;
use lh_core::settings::Settings;
use serde_json::json;

use crate::live::gate;
use crate::rig::{Order, Rig};
use crate::scripts::{question, two_parts, with_rounds};
use crate::views::finished;

#[test]
fn the_python_tools_request_starts_a_run() {
    let rig = Rig::new();
    let body = json!({
        "task": "  --help\n", "agent": "codex", "model": null, "reasoning_effort": "high",
        "workspace": "new/project", "create_workspace": true, "run_id": "mine", "max_rounds": 3, "prompt_language": "zh",
        "roles": {"manager": null, "auditor": {"agent": "claude_code", "model": " "}},
        "checks": ["make test", " "], "unheard_of": true,
    });
    assert_eq!(rig.serve().post("/api/runs", body).expect(200), json!({"ok": true, "run": {"id": "new-1"}}));
    let [Order::Start(run)] = &rig.orders()[..] else { panic!("no single start") };
    assert_eq!((run.task.as_str(), run.limits.rounds), ("  --help\n", Some(3)));
    assert!(run.workspace.is_dir() && run.workspace == rig.disk.root.join("new/project"));
    let settings = json!({
        "agent": ["codex"], "reasoning_effort": ["high"], "prompt_language": ["zh"],
        "roles.auditor.agent": ["claude_code"], "check": ["make test"],
    });
    assert_eq!(json!(run.settings), settings);
}

#[test]
fn a_bad_start_names_its_fault_and_leaves_nothing() {
    let rig = finished();
    let web = rig.serve();
    for (body, cause) in [
        (json!({}), "task"),
        (json!({"task": " \n"}), "task"),
        (json!({"task": 5}), "task: invalid type"),
        (json!({"task": "t", "max_tokens": "many"}), "max_tokens: invalid type"),
        (json!({"task": "t", "max_rounds": 0}), "max_rounds"),
        (json!({"task": "t", "max_cost_usd": -1}), "max_cost_usd"),
        (json!({"task": "t", "run_id": "../up"}), "cannot name a run"),
        (json!({"task": "t", "roles": {"boss": {}}}), "boss"),
        (json!({"task": "t", "model": "a\0b"}), "NUL"),
        (json!({"task": "t", "workspace": "~/project"}), "not expanded"),
        (json!({"task": "t", "prompt_language": "fr"}), "en or zh"),
        (json!({"task": "t", "agent": "absent", "workspace": "x/y", "create_workspace": true}), "not installed"),
        (json!({"task": "t", "workspace": "x/y"}), "there is no folder"),
    ] {
        web.post("/api/runs", body).refused(400, cause);
    }
    web.post("/api/runs", json!({"task": "t", "run_id": "a"})).refused(409, "already");
    assert!(rig.orders().is_empty() && !rig.disk.root.join("x").exists());
}

#[test]
fn a_request_with_a_key_is_carried_out_once_even_across_servers() {
    let rig = Rig::new();
    let web = rig.serve();
    let (keyed, body) = (web.with("Idempotency-Key", "k1"), json!({"task": "t", "max_rounds": 2}));
    keyed.post("/api/runs", json!({})).expect(400);
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(keyed.post("/api/runs", body.clone()).expect(200)["run"]["id"], "new-1"));
        }
    });
    keyed.post("/api/runs", json!({"task": "other"})).refused(409, "Idempotency-Key");

    let web = rig.serve();
    let again = web.with("Idempotency-Key", "k1").post("/api/runs", json!({"max_rounds": 2, "task": "t"}));
    assert_eq!(again.expect(200)["run"]["id"], "new-1");
    web.with("Idempotency-Key", "k2").post("/api/runs", body).expect(200);
    assert_eq!(rig.orders().len(), 2);
}

#[test]
fn a_key_belongs_to_one_run() {
    let rig = finished();
    rig.run("b", "Again.", with_rounds(1));
    let web = rig.serve();
    for run in ["a", "b", "a"] {
        let reply = web.with("Idempotency-Key", "k").post(&format!("/api/runs/{run}/resume"), json!({}));
        assert_eq!(reply.expect(200)["run"]["id"], run);
    }
    assert_eq!(rig.orders().len(), 2);
}

#[test]
fn a_finished_run_is_followed_up_restarted_and_rolled_back() {
    let rig = finished();
    let web = rig.serve();
    web.post("/api/runs/a/resume", json!({"message": "Add a third.", "extra_rounds": 3})).expect(200);
    let retry = web.post("/api/runs/a/resume", json!({"mode": "retry", "extra_rounds": 3}));
    assert_eq!(retry.expect(200)["run"]["id"], "new-2");
    web.post("/api/runs/a/resume", json!({"mode": "again"})).refused(400, "again");

    let preview = web.post("/api/runs/a/rollback/preview", json!({"round": 1})).expect(200);
    assert_eq!(preview["removed"], json!(["2.txt"]));
    web.get("/api/runs/a/rollback").refused(405, "method");
    web.post("/api/runs/a/rollback", json!({})).refused(400, "round");
    web.post("/api/runs/a/rollback", json!({"round": 3})).refused(400, "round 3");
    web.post("/api/runs/a/rollback", json!({"snapshot": "nothing"})).refused(400, "no rollback saved");
    web.post("/api/runs/a/rollback", json!({"round": 0, "digest": preview["digest"]}))
        .refused(409, "since the preview");
    web.post("/api/runs/a/rollback", json!({"round": 1, "digest": preview["digest"]})).expect(200);

    let [Order::Resume(how), Order::Restart(limits), Order::RollBack(RollbackTarget::Round(1))] = &rig.orders()[..]
    else {
        panic!("other orders were given")
    };
    assert_eq!((how.message.as_deref(), how.limits.rounds), (Some("Add a third."), Some(5)));
    assert_eq!(limits.rounds, Some(3));
}

#[test]
fn answering_a_run_that_ended_at_its_gate_resumes_it() {
    let mut approving = Settings::default();
    approving.approvals.contract = true;
    for (kind, settings, body, message, rounds) in [
        ("question", Settings::default(), json!({"user_input": "blue"}), Some("blue"), None),
        ("contract", approving, json!({}), None, None),
        ("budget", with_rounds(1), json!({}), None, Some(2)),
    ] {
        let rig = Rig::new();
        if kind == "question" {
            question(&rig.world)
        } else {
            two_parts(&rig.world)
        }
        rig.run("a", "Write two parts.", settings);
        let web = rig.serve();
        web.post(&gate(&web, kind), body).expect(200);
        let [Order::Resume(how)] = &rig.orders()[..] else { panic!("no single resume") };
        assert_eq!((how.message.as_deref(), how.limits.rounds), (message, rounds), "{kind}");
        assert_eq!(how.approves, (kind == "contract").then_some(1));
    }
}

#[test]
fn a_resume_raises_no_limit_unasked() {
    let rig = Rig::new();
    two_parts(&rig.world);
    rig.run("a", "Write two parts.", with_rounds(1));
    rig.serve().post("/api/runs/a/resume", json!({})).expect(200);
    assert_eq!(rig.orders(), [Order::Resume(lh_web::Resumption::default())]);
}

#[test]
fn a_no_is_never_taken_for_an_approval() {
    let rig = Rig::new();
    two_parts(&rig.world);
    let mut settings = Settings::default();
    settings.approvals.step = true;
    rig.run("a", "Write two parts.", settings);
    let web = rig.serve();
    let route = gate(&web, "step");
    for (body, cause) in [
        (json!({"approved": false}), "approved"),
        (json!({"action": "continue", "answer": "no"}), "answer"),
        (json!({"reason": "do not send"}), "reason"),
        (json!({"decision": "reject"}), "reject"),
        (json!({"action": "object"}), "object to nothing"),
        (json!({"action": "object", "user_input": "OK"}), "object to nothing"),
    ] {
        web.post(&route, body).refused(400, cause);
    }
    web.post(&route, json!({"action": "stop"})).refused(409, "not running");
    assert_eq!(rig.orders(), []);

    let pythons =
        json!({"action": "continue", "reason": "fine", "user_input": "", "extra_rounds": null, "expected_revision": 3});
    for (body, message) in [
        (json!({"message": "no"}), Some("no")),
        (json!({"action": "object", "message": "OK, but later"}), Some("OK, but later")),
        (json!({"message": "Yes."}), None),
        (pythons, None),
        (json!({"max_rounds": 9}), None),
    ] {
        web.post(&route, body).expect(200);
        let [Order::Resume(how)] = &rig.orders()[..] else { panic!("no single resume") };
        assert_eq!((how.message.as_deref(), how.approves), (message, message.is_none().then_some(1)));
    }
}
