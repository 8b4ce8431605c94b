//! Following and steering a run while it works.

use lh_core::agent::{Activity, Role};
use lh_core::settings::Settings;
use lh_core::testing::Act;
use serde_json::{Value, json};

use crate::rig::{Rig, Served};
use crate::scripts::{question, two_parts, with_rounds};

const SUMMARY: &str = "/api/runs/a/summary";

/// The route that answers the run's gate, once that is open.
pub(crate) fn gate(web: &Served, kind: &str) -> String {
    let run = web.until(SUMMARY, |run| run["gate"]["ask"]["type"] == kind);
    format!("/api/runs/a/approvals/{}/resolve", run["gate"]["id"].as_str().unwrap())
}

#[test]
fn tool_calls_are_streamed_and_a_stop_ends_the_run() {
    let rig = Rig::new();
    two_parts(&rig.world);
    let call = Activity::tool_call("1", "shell", "make");
    rig.world.agent.script(Role::CliExecutor, [Act::hang().report(call)]);
    let (web, run) = (rig.serve(), rig.launch("a", "Build it.", Settings::default(), true));
    web.until(SUMMARY, |run| run["live"] == true);
    assert!(!web.audience.is_watching(&"a".parse().unwrap()));

    let mut updates = web.stream("/api/runs/a/stream");
    assert_eq!(updates.next().unwrap()["type"], "run");
    assert!(web.audience.is_watching(&"a".parse().unwrap()));
    let activity = updates.find(|update| update["type"] == "activity").unwrap();
    assert_eq!(json!([activity["offset"], activity["items"][0]["input"]]), json!([0, "make"]));

    web.post("/api/runs/a/instructions", json!({"instructions": "Use ninja."})).expect(200);
    updates.find(|update| update["run"]["messages"][0]["text"] == "Use ninja.").unwrap();
    web.post("/api/runs/a/resume", json!({})).refused(409, "still running");
    web.post("/api/runs/a/rollback", json!({"round": 0})).refused(409, "still running");

    web.without("Content-Type").send("POST", "/api/runs/a/stop", b"").expect(200);
    let last = updates.find(|update| update["run"]["live"] == false).unwrap();
    assert_eq!(json!([last["run"]["status"], last["run"]["stopping_since"]]), json!(["cancelled", null]));
    run.join().unwrap();
    for route in ["stop", "abort", "instructions"] {
        web.post(&format!("/api/runs/a/{route}"), json!({"text": "Hi"})).refused(409, "not running");
    }
}

#[test]
fn a_stream_resumes_on_another_server_and_names_what_was_missed() {
    let rig = Rig::new();
    two_parts(&rig.world);
    let (web, run) = (rig.serve(), rig.launch("a", "Write two parts.", with_rounds(1), true));
    let raise = gate(&web, "budget");
    let mut updates = web.stream("/api/runs/a/stream");
    let seq = updates.next().unwrap()["run"]["seq"].clone();
    drop(web);
    assert_eq!(updates.count(), 0, "the stream ends with its server");

    let web = rig.serve();
    let first = |after: &Value| web.stream(&format!("/api/runs/a/stream?after={after}")).next().unwrap();
    assert_eq!(first(&seq)["changed_from_round"], Value::Null);
    web.post(&raise, json!({"extra_rounds": 4})).expect(200);
    run.join().unwrap();
    let update = first(&seq);
    assert_eq!(json!([update["changed_from_round"], update["run"]["max_rounds"]]), json!([2, 5]));
    assert_eq!(update["run"]["status"], "complete");
}

#[test]
fn a_question_takes_one_answer() {
    let rig = Rig::new();
    question(&rig.world);
    let (web, run) = (rig.serve(), rig.launch("a", "Paint it.", Settings::default(), true));
    let route = gate(&web, "question");
    assert_eq!(web.view("/api/runs")["runs"][0]["needs_you"], true);
    web.post("/api/runs/a/budget", json!({})).refused(400, "no new budget");
    web.post("/api/runs/a/budget", json!({"max_cost_usd": 7.5})).expect(200);
    web.post("/api/runs/a/budget", json!({"max_time": 3_600_000})).expect(200);
    let budget = json!({"max_rounds": 25, "max_cost_usd": 7.5, "max_tokens": null, "max_time": 3_600_000});
    web.until(SUMMARY, |run| run["budget"] == budget);

    web.post(&route, json!({})).refused(400, "question");
    web.post(&route, json!({"action": "dance"})).refused(400, "dance");
    web.post("/api/runs/a/approvals/0/resolve", json!({"user_input": "red"})).expect(409);
    web.post(&route, json!({"action": "continue", "user_input": "blue"})).expect(200);
    web.post(&route, json!({"user_input": "red"})).refused(409, "answered");
    run.join().unwrap();
    let asked = "Which colour? (red / blue)";
    let messages = json!([{"text": "blue", "answers": {"en": asked, "zh": asked}}]);
    assert_eq!(web.view(SUMMARY)["messages"], messages);
}

#[test]
fn a_contract_is_objected_to_and_then_approved() {
    let rig = Rig::new();
    two_parts(&rig.world);
    let mut settings = Settings::default();
    settings.approvals.contract = true;
    let (web, run) = (rig.serve(), rig.launch("a", "Write two parts.", settings, true));
    let first = gate(&web, "contract");
    web.post(&first, json!({"user_input": "Part two is missing."})).expect(200);
    web.until(SUMMARY, |run| run["tally"]["total"] == 2);
    let second = gate(&web, "contract");
    web.post(&first, json!({})).expect(409);
    web.post(&second, json!({})).expect(200);
    web.until(SUMMARY, |run| run["rounds_run"] == 1);
    drop(web.post("/api/runs/a/abort", json!({})));
    run.join().unwrap();
}
