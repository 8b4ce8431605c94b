//! Services that outlive their run: seeing them, ending them, and not calling a dead one verified.

use serde_json::{Value, json};

use crate::rig::{Rig, say, until};

/// A complete run whose service has forked, lost its parent and shed its environment. Gives its process id.
fn serving() -> (Rig, String) {
    let rig = Rig::new();
    let requirement = json!({"id": "R1", "text": "it serves", "service": true, "check": "test -d /proc/$(cat pid)/fd"});
    let step = json!({"goal": "Serve", "requirements": ["R1"]});
    let plan = json!({"requirements": [requirement], "next": "cli", "steps": [step], "then": "done"});
    rig.script("manager", [say(plan), say(json!({"next": "blocked"}))]);
    rig.script("executor", ["(env -i \"$(command -v sleep)\" 300 >/dev/null 2>&1 & echo $! > pid)"]);
    let ended = rig.run(&[]).exits(0);
    let pid = rig.read("pid").trim().to_owned();
    assert!(ended.stderr.contains(&format!("process {pid}")), "{}", ended.stderr);
    (rig, pid)
}

fn status(rig: &Rig) -> Value {
    serde_json::from_str(&rig.lh(&["status", "--json"]).exits(0).stdout).unwrap()
}

#[test]
fn a_service_is_listed_until_stop_ends_it_and_is_then_not_verified() {
    let (rig, pid) = serving();
    assert_eq!(status(&rig)["services"][0]["processes"][0]["pid"].to_string(), pid);
    assert_eq!(status(&rig)["requirements"][0]["status"], "verified");
    rig.lh(&["resume"]).exits(0);
    assert_eq!(rig.report()["services"], status(&rig)["services"]);
    rig.lh(&["stop", "--if-live"]).exits(0);
    assert!(rig.lh(&["status"]).stdout.contains("sleep 300"));

    rig.lh(&["stop"]).exits(0).says(&format!("process {pid}"));
    until("the service to go", || !std::path::Path::new(&format!("/proc/{pid}")).exists());
    assert_eq!(
        (&status(&rig)["services"], &status(&rig)["requirements"][0]["status"]),
        (&json!([]), &json!("regressed"))
    );
    let shown = rig.lh(&["status"]).stdout;
    assert!(rig.report()["review"].to_string().contains("service_stopped"));
    assert!(shown.contains("stopped") && !shown.contains("verified  R1"), "{shown}");
    rig.lh(&["stop"]).exits(0).says("nothing to stop");
    rig.lh(&["resume"]).exits(4);
}

#[test]
fn a_rollback_ends_the_service_of_an_undone_round_and_no_other() {
    let (rig, pid) = serving();
    rig.lh(&["rollback", "--round", "1"]).exits(0);
    assert_eq!(status(&rig)["services"][0]["processes"][0]["pid"].to_string(), pid);
    rig.lh(&["rollback", "--round", "0"]).exits(0);
    until("the service to go", || !std::path::Path::new(&format!("/proc/{pid}")).exists());
}

#[test]
fn a_stop_leaves_what_keep_services_asks_for_and_a_second_one_ends_it() {
    let rig = Rig::new();
    rig.script("manager", [crate::rig::plan("R1"), "sleep 300".into()]);
    rig.script("executor", ["(sleep 300 >/dev/null 2>&1 & echo $! > R1)"]);
    let running = rig.start(&["--keep-services"]);
    until("the second plan", || rig.prompts("manager").len() == 2);
    let (first, pid) = (rig.lh(&["stop"]), rig.read("R1"));
    running.wait().exits(130);
    rig.lh(&["stop"]).exits(0).says(&format!("process {}", pid.trim()));
    first.exits(0).says("Its services live on");
}
