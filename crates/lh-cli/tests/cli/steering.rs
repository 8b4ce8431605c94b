//! `send`, `stop` and `notify`.

use std::fs;

use serde_json::{Value, json};

use crate::inspecting::{held, release};
use crate::rig::{Rig, Running, done, plan, quoted, say, until};

/// Runs the command that the closing lines give for going on.
fn go_on(rig: &Rig, progress: &str) -> crate::rig::Ended {
    let command = progress.split_once("  continue ").unwrap().1.lines().next().unwrap();
    Running::spawn(rig.program("/bin/sh").current_dir("/").args(["-c", command])).wait()
}

#[test]
fn a_message_reaches_a_live_run() {
    let rig = Rig::new();
    let run = held(&rig, &[]);
    rig.lh(&["send", "--message", "-- use metric units"]).exits(0);
    until("the message", || run.output("stderr").contains("you         -- use metric units"));
    release(&rig);
    run.wait().exits(0);
    assert!(rig.prompts("manager").last().unwrap().contains("-- use metric units"));
}

#[test]
fn a_message_for_a_run_that_is_not_live_waits_for_its_resume() {
    let rig = Rig::new();
    rig.script("manager", [say(json!({"next": "ask", "question": "Which?"})), plan("R1"), done()]);
    rig.run(&[]).exits(4);
    rig.lh(&["send", "--approve"]).exits(2).says("answer with --message");
    rig.lh(&["send", "--message", " "]).exits(2).says("is empty");
    rig.lh(&["send", "--message", "The blue one."]).exits(0).says("is not live").says("resume r");
    rig.lh(&["status"]).prints("1 message not read yet");
    rig.lh(&["resume"]).exits(0);
    assert!(rig.prompts("executor")[0].contains("The blue one."));
}

#[test]
fn an_approval_is_for_one_gate_that_is_open() {
    let rig = Rig::new();
    rig.run(&["--approve-contract", "--approve-steps"]).exits(4);
    rig.lh(&["send", "--approve"]).exits(0).says("This approves gate 1: ");
    rig.lh(&["send", "--approve"]).exits(2).says("already waits");
    rig.lh(&["resume"]).exits(4).says("the next step needs approval: Make R1");
    assert!(rig.prompts("executor").is_empty());
    rig.lh(&["send", "--approve"]).exits(0);
    rig.lh(&["resume"]).exits(0);
    rig.lh(&["send", "--approve"]).exits(2).says("in advance");
}

#[test]
fn budgets_that_are_sent_one_by_one_add_up() {
    let rig = Rig::new();
    rig.script("manager", [plan("R1"), plan("R2"), done()]);
    rig.run(&["--max-rounds", "1", "--max-tokens", "5k"]).exits(3);
    rig.lh(&["send", "--max-rounds", "0"]).exits(2);
    rig.lh(&["send", "--max-rounds", "2"]).exits(0);
    rig.lh(&["send", "--max-time", "3h"]).exits(0);
    rig.lh(&["resume"]).exits(0).says("now 2 rounds, 5000 tokens, 3h 00m");
}

#[test]
fn the_closing_lines_give_a_command_that_continues_from_anywhere() {
    let rig = Rig::new();
    rig.script("manager", [plan("R1"), plan("R2"), done()]);
    let runs = rig.root.join("the user's runs");
    let flags = ["--max-rounds", "1", "--approve-completion", "--runs-root", runs.to_str().unwrap()];
    let out_of_rounds = rig.run(&flags).exits(3).says("left        R2");
    let unapproved = go_on(&rig, &out_of_rounds.stderr).exits(4);
    go_on(&rig, &unapproved.stderr).exits(0);
}

#[test]
fn stop_returns_once_the_run_has_stopped() {
    let rig = Rig::new();
    let run = held(&rig, &[]);
    rig.lh(&["stop"]).exits(0).says("has stopped").says("resume r");
    assert_eq!(rig.report()["status"], "cancelled");
    run.wait().exits(130);
    rig.lh(&["stop"]).exits(0).says("nothing to stop");
}

#[test]
fn a_forced_stop_waits_for_no_agent() {
    let rig = Rig::new();
    rig.script("executor", ["trap '' TERM INT; touch begun; while :; do sleep 0.05; done"]);
    let run = rig.start(&["--stop-grace", "1h"]);
    until("the executor", || rig.has("begun"));
    rig.lh(&["stop", "--force"]).exits(0);
    run.wait().exits(130);
}

#[test]
fn notify_hears_of_each_wait_gate_and_ending_before_the_exit() {
    let rig = Rig::new();
    rig.script("manager", ["exit 75".into(), say(json!({"next": "ask", "question": "`touch x`?"}))]);
    let file = rig.home.join("notices");
    rig.run(&["--notify", &format!("sleep 0.2; cat >> {}", quoted(file.to_str().unwrap()))]).exits(4);

    let notices = fs::read_to_string(file).unwrap();
    let notices: Vec<Value> = notices.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let kinds: Vec<_> = notices.iter().map(|notice| json!([notice["event"], notice["status"]])).collect();
    assert_eq!(json!(kinds), json!([["wait", "waiting"], ["gate", "waiting"], ["end", "blocked"]]));
    assert_eq!(notices[1]["gate"]["question"], "`touch x`?");
    assert!(notices[2]["command"].as_str().unwrap().contains("resume r --message"));
}

#[test]
fn a_notify_command_that_fails_is_only_a_warning() {
    let rig = Rig::new();
    rig.run(&["--notify", "echo no such channel; exit 3"]).exits(0).says("failed (exit 3) no such channel");
}

#[test]
fn a_run_that_dies_at_an_approval_shows_it_and_suggests_no_yes() {
    let rig = Rig::new();
    let run = rig.start(&["--approve-steps", "--attended"]);
    until("the gate", || run.output("stderr").contains("needs approval"));
    drop(run);
    rig.lh(&["status"]).prints("Dead").prints("needs approval: Make R1").prints("resume r\n");
}

#[test]
fn a_stream_that_nobody_drains_holds_up_neither_the_run_nor_a_signal() {
    let rig = Rig::new();
    let (_reader, writer) = std::io::pipe().unwrap();
    let mut filler = writer.try_clone().unwrap();
    std::thread::spawn(move || std::io::copy(&mut std::io::repeat(b'.'), &mut filler));
    let mut run = rig.run_command(&[]).stdout(writer.try_clone().unwrap()).stderr(writer).spawn().unwrap();
    until("the reply writer", || !rig.prompts("final_response").is_empty());

    let pid = rustix::process::Pid::from_child(&run);
    until("the exit", || {
        rustix::process::kill_process(pid, rustix::process::Signal::TERM).unwrap();
        std::thread::sleep(std::time::Duration::from_millis(200));
        run.try_wait().unwrap().is_some()
    });
    assert!(matches!(run.wait().unwrap().code(), Some(0 | 130)));
    assert_eq!(rig.report()["status"], "complete");
}

fn about_to_send(args: &[&str]) -> (Rig, Running) {
    let rig = Rig::new();
    let step = json!({"goal": "Send the mail", "requirements": ["R1"], "irreversible": true});
    let requirement = json!({"id": "R1", "text": "It is sent", "check": "test -f R1"});
    rig.script("manager", [say(json!({"requirements": [requirement], "next": "cli", "step": step})), done()]);
    let run = rig.start(&[args, &["--attended"]].concat());
    until("a gate", || run.output("stderr").contains("needs approval"));
    (rig, run)
}

#[test]
fn words_that_continue_a_stopped_run_approve_nothing() {
    for words in ["continue", "ok"] {
        let (rig, run) = about_to_send(&[]);
        rig.lh(&["stop"]).exits(0);
        run.wait().exits(130);
        rig.lh(&["send", "-m", words]).exits(2).says("Send the mail").says("--approve --gate 1");
        rig.lh(&["resume", "-m", words]).exits(4).says("Send the mail").says("--yes --gate 1");
        rig.lh(&["resume", "-m", "go on"]).exits(4);
        assert_eq!((rig.prompts("manager").len(), rig.prompts("executor").len()), (1, 0));
        rig.lh(&["resume", "-m", "yes"]).exits(0);
    }
}

#[test]
fn an_approval_that_could_be_for_an_earlier_gate_must_name_an_irreversible_one() {
    let (rig, run) = about_to_send(&["--approve-contract"]);
    rig.lh(&["send", "--approve"]).exits(0);
    for again in [&["send", "--approve"][..], &["send", "--approve", "--gate", "1"], &["send", "-m", "yes"]] {
        rig.lh(again).exits(2).says("Send the mail").says("--approve --gate 2");
    }
    rig.lh(&["status"]).prints("send r --approve --gate 2");
    assert!(rig.prompts("executor").is_empty());
    rig.lh(&["send", "--approve", "--gate", "2"]).exits(0);
    run.wait().exits(0);

    let (rig, run) = about_to_send(&[]);
    rig.lh(&["send", "--approve"]).exits(0).says("Send the mail");
    run.wait().exits(0);
}

/// A pipe that is full, and whose reader never reads.
fn clogged() -> (std::io::PipeReader, std::io::PipeWriter) {
    let (reader, mut writer) = std::io::pipe().unwrap();
    rustix::io::ioctl_fionbio(&writer, true).unwrap();
    while std::io::Write::write(&mut writer, b".").is_ok() {}
    rustix::io::ioctl_fionbio(&writer, false).unwrap();
    (reader, writer)
}

#[test]
fn a_forced_stop_ends_a_harness_whose_output_nobody_reads() {
    for flags in [&[][..], &["--json"]] {
        let (rig, (_reader, writer)) = (Rig::new(), clogged());
        rig.script("executor", ["sleep 600"]);
        let mut run = rig.run_command(flags).stdout(writer.try_clone().unwrap()).stderr(writer).spawn().unwrap();
        until("the run", || rig.records().join("heartbeat").exists());
        rig.lh(&["stop", "--force"]).exits(0).says("resume r");
        until("the exit", || run.try_wait().unwrap().is_some());
        run.wait().unwrap();
    }
}

#[test]
fn a_forced_stop_ends_a_harness_that_stays_suspended_and_its_agent() {
    use rustix::process::{Pid, Signal, kill_process, test_kill_process};

    let rig = Rig::new();
    rig.script("executor", ["echo $$ > draft; mv draft pid; exec sleep 600"]);
    let run = rig.start(&[]);
    until("the executor", || rig.has("pid"));
    run.signal("STOP");
    let mut stop = Running::spawn(&mut rig.command(&["stop", "--force"]));
    while stop.child.try_wait().unwrap().is_none() {
        // As with a background job that touches its terminal, waking it is in vain.
        let _ = kill_process(Pid::from_child(&run.child), Signal::STOP);
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    stop.wait().exits(0);
    assert_eq!(rig.lh(&["status", "--json"]).json()["live"], false);
    let agent = Pid::from_raw(rig.read("pid").trim().parse().unwrap()).unwrap();
    until("the agent's end", || test_kill_process(agent).is_err());
}
