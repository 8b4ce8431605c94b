//! Runs that the workbench starts, finds and steers.

use serde_json::json;

use super::{go, rig, serve, wait_for_go};
use crate::rig::{done, plan, say, until};

#[test]
fn a_run_outlives_the_server_that_started_it_and_waits_at_its_gate() {
    let rig = rig();
    let ask = say(json!({"next": "ask", "question": "Which name?"}));
    rig.script("manager", [format!("{}; {ask}", wait_for_go(&rig)), plan("R1"), done()]);
    let (server, web) = serve(&rig, &[]);
    let task = "@notes.md --dry-run $(touch planted)";
    let body = json!({"task": task, "run_id": "r", "max_time": 5_400_000, "checks": ["! test -e --x"]});
    web.post("runs", body, 200);
    server.signal("TERM");
    server.wait().exits(0);

    go(&rig);
    let (_server, web) = serve(&rig, &[]);
    let run = web.reaches("r", "waiting");
    assert_eq!(json!([run["goal"], run["budget"]["max_time"]]), json!([task, 5_400_000]));
    assert_eq!(run["checks"][0]["command"], "! test -e --x");
    web.answer(&run, json!({"user_input": "R1"}));
    assert_eq!(web.reaches("r", "complete")["reply"], "The work is finished.");
    assert!(rig.has("R1") && !rig.has("planted"));
}

#[test]
fn a_run_is_stopped_resumed_followed_up_rolled_back_and_restarted() {
    let rig = rig();
    let work = "echo made > \"R$LH_HARNESS_ROUND\"; echo Made it.";
    rig.script("executor", [work]);
    rig.script("manager", [wait_for_go(&rig), plan("R1"), done(), plan("R2"), done()]);
    let (_server, web) = serve(&rig, &[]);
    web.post("runs", json!({"task": "Make the files.", "run_id": "r", "max_rounds": 7}), 200);
    until("the manager", || rig.prompts("manager").len() == 1);
    let busy = web.post("runs", json!({"task": "Another."}), 400);
    assert!(busy["detail"].as_str().unwrap().contains("run r"), "{busy}");
    web.post("runs/r/stop", json!({}), 200);
    web.reaches("r", "cancelled");

    web.post("runs/r/resume", json!({}), 200);
    web.reaches("r", "complete");
    web.post("runs/r/resume", json!({"message": "@all: one more"}), 200);
    assert_eq!(web.reaches("r", "complete")["messages"][0]["text"], "@all: one more");
    assert_eq!(web.get("runs/r/rounds/2/diff")["files"][0]["lines"]["hunks"], "@@ -0,0 +1 @@\n+made\n");

    assert_eq!(web.post("runs/r/rollback/preview", json!({"round": 1}), 200)["removed"], json!(["R2"]));
    assert!(rig.has("R2"));
    web.post("runs/r/rollback", json!({"round": 1}), 200);
    assert!(rig.has("R1") && !rig.has("R2"));

    rig.script("manager", [wait_for_go(&rig)]);
    let again = web.post("runs/r/resume", json!({"mode": "retry"}), 200);
    let again = again["run"]["id"].as_str().unwrap();
    web.post(&format!("runs/{again}/abort"), json!({}), 200);
    let run = web.reaches(again, "cancelled");
    let goal = "Make the files.\n\nAdded later: @all: one more";
    assert_eq!(json!([run["goal"], run["max_rounds"], run["rounds_run"]]), json!([goal, 7, 0]));
}

#[test]
fn a_refused_start_shows_the_commands_own_error() {
    let rig = rig();
    let (_server, web) = serve(&rig, &[]);
    let problem = web.post("runs", json!({"task": "t", "roles": {"auditor": {"agent": "codex"}}}), 400);
    let printed = rig.lh(&["run", "--task", "t", "--auditor-agent", "codex"]).exits(2);
    let (detail, hint) = (problem["detail"].as_str().unwrap(), problem["hint"].as_str().unwrap());
    printed.says(&format!("error: {detail}\n  hint: {hint}"));
    assert_eq!(web.get("runs"), json!({"runs": []}));

    let agents = web.get("meta")["agents"].as_array().unwrap().clone();
    let usable: Vec<_> = agents.iter().filter(|agent| agent["usable"] == true).map(|agent| &agent["id"]).collect();
    assert_eq!(usable, ["acp", "command"], "the two that run the configured command");
}

#[test]
fn every_flag_of_run_is_a_field_of_the_form_in_both_languages() {
    let rig = rig();
    let (_server, web) = serve(&rig, &[]);
    let outlook = web.post("outlook", json!({}), 200);
    for key in lh_project::config::keys().iter().filter(|key| key.heading != "Dashboard") {
        let field = outlook["fields"].as_array().unwrap().iter().find(|field| field["key"] == *key.name).unwrap();
        assert_eq!(field["kind"] == "fixed", key.flag.is_none(), "{field}");
        for words in [&field["group"], &field["help"]] {
            assert_ne!(words["zh"], words["en"], "lh-project's web/chinese.rs lacks `{}`", key.name);
        }
    }
    web.post("runs", json!({"task": "t", "settings": {"runs_root": "/"}}), 400);
}

#[test]
fn runs_from_a_terminal_appear_if_they_are_under_the_root() {
    let rig = rig();
    rig.script("manager", [say(json!({"next": "blocked"}))]);
    rig.write("project/README", "");
    std::fs::create_dir(rig.root.join("elsewhere")).unwrap();
    let (_server, web) = serve(&rig, &[]);
    rig.run(&["--run-id", "below", "--workspace", "project"]).exits(4);
    rig.run(&["--run-id", "outside", "--workspace", "../elsewhere"]).exits(4);
    rig.run(&[]).exits(4);
    let runs = web.get("runs")["runs"].as_array().unwrap().clone();
    assert_eq!(runs.iter().map(|run| &run["id"]).collect::<Vec<_>>(), ["r", "below"]);
    assert_eq!(web.call("GET", "runs/outside/summary", "").0, 404);

    let (_server, web) = serve(&rig, &["--log-dir", "project/.lh-harness/runs/below/logs"]);
    assert_eq!(web.get("meta")["home_run"], "below");
    assert_eq!(web.get("runs/below/status")["status"], "blocked");
    rig.lh(&["dashboard", "--log-dir", "project"]).exits(2).says("not the folder of a run");
}

#[test]
fn an_exported_page_holds_the_run_and_no_key() {
    let mut rig = rig();
    rig.set_var("SERVICE_API_KEY", "sk-a-made-up-key-0123456789");
    rig.script("executor", ["echo \"<b>key</b> $SERVICE_API_KEY\" > R1; echo Made it."]);
    rig.script("auditor", [crate::secrets::approve_finding()]);
    rig.run(&[]).exits(0);
    let page = rig.lh(&["export", "--format", "html"]).exits(0).stdout;
    assert!(page.starts_with("<!doctype html>") && page.contains(r"+\u003cb>key"));
    assert!(!page.contains("sk-a-made-up-key") && !page.contains(super::TOKEN));
}
