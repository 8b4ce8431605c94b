//! The workbench that `run` serves.

use std::io::BufRead;
use std::net::TcpListener;

use serde_json::json;

use super::{Web, go, rig, wait_for_go};
use crate::rig::{Rig, done, plan, say, until};

fn ask_when_told(rig: &Rig) {
    let ask = say(json!({"next": "ask", "question": "Which name?"}));
    rig.script("manager", [format!("{}; {ask}", wait_for_go(rig)), plan("R1"), done()]);
}

#[test]
fn a_gate_waits_for_a_connected_browser_which_then_sees_the_run_end() {
    let rig = rig();
    ask_when_told(&rig);
    let run = rig.start(&["--dashboard"]);
    let web = Web::announced(&run, "stderr");
    assert_eq!(web.get("meta")["home_run"], "r");
    let (_, stream) = web.open("GET", "runs/r/stream", "");
    go(&rig);
    web.answer(&web.reaches("r", "waiting"), json!({"user_input": "R1"}));

    let last = stream.lines().map(Result::unwrap).filter(|line| line.starts_with("data:")).last().unwrap();
    assert!(last.contains(r#""status":"complete","live":false"#), "{last}");
    run.wait().exits(0);
}

#[test]
fn with_no_browser_a_gate_ends_the_process() {
    let rig = rig();
    ask_when_told(&rig);
    go(&rig);
    rig.run(&["--dashboard"]).exits(4).says("http://127.0.0.1:");
}

#[test]
fn a_taken_port_fails_the_workbench_but_never_a_run() {
    let rig = rig();
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    rig.lh(&["web", "--port", &port]).exits(2).says("--port 0");
    rig.run(&["--dashboard", "--dashboard-port", &port]).exits(0).says("another port");
    rig.lh(&["resume", "--dashboard-host", "[]"]).exits(0).says("there is no dashboard");
}

#[test]
fn a_kept_dashboard_frees_the_workspace_and_keeps_the_exit_code() {
    let rig = rig();
    rig.script("manager", [say(json!({"next": "blocked"}))]);
    let run = rig.start(&["--dashboard", "--keep-dashboard"]);
    until("the run to end", || run.output("stderr").contains("The dashboard stays"));
    let web = Web::announced(&run, "stderr");
    web.reaches("r", "blocked");
    web.post("runs/r/rollback", json!({"round": 0}), 200);
    run.signal("TERM");
    run.wait().exits(4);
}

#[test]
fn the_dashboard_masks_a_key_that_only_its_run_was_given() {
    let rig = rig();
    rig.script("executor", ["echo flag-key-0123456789 > R1"]);
    rig.script("auditor", [crate::secrets::approve_finding()]);
    let run = rig.start(&["--dashboard", "--keep-dashboard", "--api-key", "flag-key-0123456789"]);
    until("the run to end", || run.output("stderr").contains("The dashboard stays"));
    let diff = Web::announced(&run, "stderr").get("runs/r/diff").to_string();
    assert!(diff.contains("+[secret]") && !diff.contains("flag-key"), "{diff}");
}
