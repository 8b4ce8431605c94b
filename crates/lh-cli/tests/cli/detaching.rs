//! `--detach` and `wait`.

use std::fs;

use serde_json::json;

use crate::rig::{Rig, Running, done, say, until};

/// Its executor works until the file `go` is in the rig's root.
pub(crate) fn held_rig() -> Rig {
    let rig = Rig::new();
    let root = rig.root.display();
    rig.script("executor", [format!("while [ -d {root} ] && [ ! -e {root}/go ]; do sleep 0.05; done; touch R1")]);
    rig
}

pub(crate) fn plan_to_send() -> String {
    let step = json!({"goal": "Send the mail", "requirements": ["R1"], "irreversible": true});
    let requirement = json!({"id": "R1", "text": "It is sent", "check": "test -f R1"});
    say(json!({"requirements": [requirement], "next": "cli", "step": step}))
}

#[test]
fn a_detached_run_gives_its_id_and_warnings_and_wait_gives_its_reply() {
    let rig = held_rig();
    let started = rig.run(&["--detach", "--protect", "nothing/**"]).exits(0).says("nothing/**").says("wait r");
    assert_eq!(started.stdout, "r\n");
    assert_eq!(rig.lh(&["wait", "--timeout", "0.1", "--json"]).exits(124).json()["status"], "running");
    let waiting = Running::spawn(&mut rig.command(&["wait"]));
    rig.write("../go", "");
    assert_eq!(waiting.wait().exits(0).says("Complete").stdout, "The work is finished.\n");
    // Its locks are free.
    rig.lh(&["verify"]).exits(0);
    assert_eq!(rig.lh(&["resume", "--detach", "--json", "--", "r"]).exits(0).json(), json!({"run": "r"}));
    rig.lh(&["wait"]).exits(0).prints("The work is finished.");
}

#[test]
fn a_task_from_a_pipe_reaches_the_detached_run() {
    let rig = Rig::new();
    let mut command = rig.run_command(&["--task", "@/dev/stdin", "--detach"]);
    let mut started = Running::spawn(command.stdin(std::process::Stdio::piped()));
    std::io::Write::write_all(&mut started.child.stdin.take().unwrap(), "@odd --goal ü".as_bytes()).unwrap();
    started.wait().exits(0);
    rig.lh(&["wait"]).exits(0);
    assert!(rig.prompts("manager")[0].contains("@odd --goal ü"));
}

#[test]
fn a_refusal_comes_back_with_its_cure_and_starts_nothing() {
    let rig = held_rig();
    rig.run(&["--detach", "--check", "echo 'open"]).exits(2).says("cannot parse").says("hint: mend it");
    rig.lh(&["wait"]).exits(2);
    rig.run(&["--detach"]).exits(0);
    assert_eq!(rig.run(&["--detach"]).exits(2).stdout, "");
    rig.lh(&["resume", "--detach"]).exits(2).says("still live");
    rig.lh(&["stop"]).exits(0);
    rig.lh(&["wait"]).exits(130);
}

#[test]
fn wait_returns_at_a_gate_whether_the_run_ends_there_or_stays() {
    for (flags, approval) in
        [(&[][..], &["resume", "--yes", "--detach"][..]), (&["--attended"], &["send", "--approve"])]
    {
        let rig = Rig::new();
        rig.script("manager", [plan_to_send(), done()]);
        rig.run(&[flags, &["--detach"]].concat()).exits(0);
        rig.lh(&["wait"]).exits(4).says("Send the mail").says("--gate 1");
        rig.lh(approval).exits(0);
        rig.lh(&["wait"]).exits(0);
    }
}

#[test]
fn wait_tells_of_a_run_that_died() {
    let rig = held_rig();
    let running = rig.start(&[]);
    until("the executor", || !rig.prompts("executor").is_empty());
    let waiting = Running::spawn(&mut rig.command(&["wait", "--json"]));
    drop(running);
    assert_eq!(waiting.wait().exits(1).says("resume r").json()["status"], "dead");
}

#[test]
fn ctrl_c_before_the_run_has_begun_leaves_no_run() {
    let rig = Rig::new();
    let pid = rig.root.join("tmp/pid");
    let starting = rig.start(&["--detach", "--worktree", "--setup", "echo $$ > $TMPDIR/pid; exec sleep 100"]);
    until("the setup", || fs::read_to_string(&pid).is_ok_and(|pid| pid.ends_with('\n')));
    starting.signal("INT");
    starting.wait().exits(130);
    let process = format!("kill -0 {}", rig.read(pid));
    until("its end", || !rig.program("sh").args(["-c", &process]).output().unwrap().status.success());
    assert!(rig.prompts("manager").is_empty());
}

#[test]
fn a_detached_run_keeps_no_pipe_of_its_caller_open() {
    let rig = held_rig();
    let (run, mut shell) = (rig.run_command(&["--detach"]), rig.program("sh"));
    shell.args(["-c", r#"echo "$("$@" 3>&1 >/dev/null 2>&3)""#, "sh"]).arg(run.get_program()).args(run.get_args());
    Running::spawn(&mut shell).wait().exits(0).prints("works in the background");
    rig.lh(&["stop"]).exits(0).says("has stopped");
}
