//! Stopping a run with a signal.

use crate::rig::{Rig, Running, until};

const STUBBORN: &str = "trap '' INT TERM HUP; touch began; sleep 600";

#[test]
fn each_signal_stops_the_run_cleanly() {
    // If the tests themselves run under nohup, the binary inherits that.
    let hangup = (!lh_sandbox::ignores_hangup()).then_some("HUP");
    for signal in ["INT", "TERM"].into_iter().chain(hangup) {
        let rig = Rig::new();
        rig.script("executor", ["touch R1; sleep 600"]);
        let run = rig.start(&[]);
        until("the executor", || rig.has("R1"));
        run.signal(signal);
        run.wait().exits(130).says("resume r");
        assert_eq!(rig.report()["status"], "cancelled");
        assert_eq!(rig.prompts("auditor").len(), 1, "only the contract was reviewed");
    }
}

#[test]
fn a_second_signal_takes_the_grace_away() {
    let rig = Rig::new();
    rig.script("executor", [STUBBORN]);
    let run = rig.start(&["--stop-grace", "1h"]);
    until("the executor", || rig.has("began"));
    run.signal("INT");
    until("the first signal", || run.output("stderr").contains("stopping"));
    run.signal("INT");
    run.wait().exits(130);
    assert_eq!(rig.report()["status"], "cancelled");
}

#[test]
fn a_run_under_nohup_outlives_its_terminal() {
    let rig = Rig::new();
    rig.script("executor", ["touch R1; until [ -e go ]; do sleep 1; done; echo Made it."]);
    let (harness, mut shell) = (rig.run_command(&[]), rig.program("sh"));
    shell.args(["-c", r#"trap '' HUP; exec "$@""#, "sh"]).arg(harness.get_program()).args(harness.get_args());
    let run = Running::spawn(&mut shell);
    until("the executor", || rig.has("R1"));
    run.signal("HUP");
    rig.write("go", "");
    run.wait().exits(0);
}

#[test]
fn stop_ends_a_run_that_is_suspended() {
    let rig = Rig::new();
    rig.script("executor", ["touch R1; sleep 600"]);
    let run = rig.start(&[]);
    until("the executor", || rig.has("R1"));
    run.signal("STOP");
    rig.lh(&["stop", "--force"]).exits(0).says("has stopped");
    run.wait().exits(130);
}
