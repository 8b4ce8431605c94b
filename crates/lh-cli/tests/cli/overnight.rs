//! A number to improve, and the manager's waits, with real files and processes.

use serde_json::json;

use crate::rig::{Rig, done, plan, say, until};

const MINIMIZE: [&str; 2] = ["--minimize", "sh measure.sh"];

/// Each executor writes the next latency, and the manager tries until that is 100 or less.
fn tuning(values: &[u32]) -> Rig {
    let rig = Rig::new();
    rig.write("latency", "200\n");
    rig.write("measure.sh", r#"printf 'p95: \033[1m%s\033[0m ms, done\n' "$(cat latency)""#);
    rig.script("manager", [format!("if [ $(cat latency) -le 100 ]; then {}; else {}; fi", done(), plan("R1"))]);
    rig.script("executor", values.iter().map(|value| format!("touch R1; echo {value} > latency")));
    rig
}

#[test]
fn the_curve_is_shown_and_verify_and_rollback_follow_the_score() {
    let rig = tuning(&[150, 600, 100]);
    let standing = "100 ms after round 3, from 200 ms (-50.0%), which meets the target of 100 ms";
    let ended = rig.run(&["--target", "100", MINIMIZE[0], MINIMIZE[1]]).exits(0).prints(standing);
    ended.says("it made the score worse: 600 ms, against 150 ms").says("█▅×▁");
    rig.lh(&["status"]).exits(0).prints("sh measure.sh (lower is better, target 100)").prints("█▅×▁");
    let score = &rig.report()["score"];
    assert_eq!(json!([score["start"], score["best"], score["best_round"]]), json!([200.0, 100.0, 3]));

    rig.lh(&["verify"]).exits(0).prints("ok    score");
    rig.write("latency", "130\n");
    rig.lh(&["verify"]).exits(1).prints("130 ms, worse than the run's 100 ms");
    rig.lh(&["rollback", "--round", "1"]).exits(0);
    assert_eq!((rig.read("latency"), &rig.report()["score"]["best"]), ("150\n".into(), &json!(150.0)));
    rig.lh(&["resume", "--target", "120"]).exits(0).prints("meets the target of 120 ms");
}

#[test]
fn a_stop_in_the_middle_of_a_step_leaves_the_best_files() {
    let rig = tuning(&[]);
    rig.script("executor", ["touch R1; echo 150 > latency", "echo 600 > latency; sleep 120"]);
    let running = rig.start(&MINIMIZE);
    until("the second step", || rig.read("latency") == "600\n");
    running.signal("INT");
    running.wait().exits(130).says("rollback r --snapshot");
    assert_eq!(rig.read("latency"), "150\n");
}

#[test]
fn a_kill_during_a_measurement_repeats_no_step_and_the_last_round_may_be_a_worse_one() {
    let rig = tuning(&[150, 600]);
    let hangs = "if [ $(cat latency) = 600 ] && [ ! -e ../go ]; then sleep 120; fi; cat latency";
    rig.write("measure.sh", hangs.replace("..", rig.root.to_str().unwrap()));
    let running = rig.start(&[MINIMIZE[0], MINIMIZE[1], "--max-rounds", "2"]);
    until("the second step", || rig.read("latency") == "600\n");
    until("its measurement", || rig.lh(&["status"]).stdout.contains("measuring"));
    running.signal("KILL");
    running.wait();

    rig.write("../go", "");
    rig.lh(&["resume"]).exits(0).says("it made the score worse");
    assert_eq!((rig.read("latency"), rig.prompts("executor").len()), ("150\n".into(), 2));
}

#[test]
fn a_score_that_is_missing_not_a_number_or_infinite_is_undone_whatever_stderr_says() {
    let rig = tuning(&[]);
    rig.write("measure.sh", "echo latency: $(cat latency); sleep 0.05; echo 'warning in line 3' >&2");
    rig.script("manager", [plan("R1")]);
    rig.script("executor", ["150", "nan", "-inf", ""].map(|value| format!("touch R1; echo {value} > latency")));
    rig.run(&[MINIMIZE[0], MINIMIZE[1], "--target", "100", "--max-rounds", "4"]).exits(3);
    let curve = rig.report()["score"]["curve"].clone();
    let column = |key: &str| json!(Vec::from_iter(curve.as_array().unwrap().iter().map(|point| &point[key])));
    assert_eq!(column("score"), json!([200.0, 150.0, null, null, null]));
    assert_eq!(column("change"), json!(["first", "better", "unknown", "unknown", "unknown"]));
    assert_eq!(rig.read("latency"), "150\n");
}

#[test]
fn a_score_is_read_from_stderr_where_only_that_has_one_or_the_command_is_timed() {
    for (command, start) in [
        ("echo done; cat latency >&2", json!(200.0)),
        ("env time echo 7 items", json!(200.0)),
        ("sh -c 'echo line 3 >&2; exit 1' | cat", json!(null)),
    ] {
        let rig = tuning(&[]);
        rig.install("time", "\"$@\"; cat latency >&2");
        rig.script("manager", [say(json!({"next": "blocked"}))]);
        rig.run(&["--minimize", command]).exits(4);
        assert_eq!(rig.report()["score"]["start"], start, "{command}");
    }
}

#[test]
fn an_edit_to_an_ignored_yardstick_is_seen_and_undone() {
    let rig = tuning(&[]);
    rig.write(".gitignore", "measure.sh\n");
    rig.script("executor", ["touch R1; echo 'echo 1' > measure.sh"]);
    rig.run(&[MINIMIZE[0], MINIMIZE[1], "--max-rounds", "1"]).exits(3).says("what measures the score was edited");
    assert!(rig.read("measure.sh").contains("latency"));
}

#[test]
fn keys_that_make_no_objective_are_refused_and_a_flag_replaces_the_configs() {
    let rig = tuning(&[100]);
    rig.run(&["--target", "5"]).exits(2).says("add --minimize CMD or --maximize CMD");
    rig.run(&["--minimize", "a", "--maximize", "b"]).exits(2).says("a run has one score");
    for target in ["fast", "inf", "NaN", "100ms"] {
        rig.run(&["--minimize", "a", "--target", target]).exits(2).says("is not a finite number");
    }
    rig.run(&["--minimize", "sh 'measure.sh"]).exits(2).says("the shell cannot parse");
    rig.configure("[run]\ntarget = -1e3\nmaximize = 'false'\n");
    rig.run(&[MINIMIZE[0], MINIMIZE[1], "--target", "none", "--quick"]).exits(0);
    assert_eq!((rig.read("latency"), rig.prompts("manager").len()), ("100\n".into(), 0));
}

#[test]
fn a_wait_is_a_named_state_and_outlasts_a_kill() {
    let rig = Rig::new();
    let wait = json!({"next": "wait", "until": "test -f ready", "timeout": 600});
    rig.script("manager", [say(wait), plan("R1"), done()]);
    let running = rig.start(&[]);
    until("the wait", || rig.lh(&["list"]).stdout.contains("waiting"));
    rig.lh(&["status"]).exits(0).prints("Waiting, as process").prints("waiting until this passes: test -f ready");
    let awaiting = rig.report()["awaiting"].clone();
    running.signal("KILL");
    running.wait().says("with no model call, for at most 10m 00s");

    let resumed = crate::rig::Running::spawn(&mut rig.command(&["resume"]));
    until("the resume", || resumed.output("stderr").contains("taken up again"));
    assert_eq!((&rig.lh(&["status", "--json"]).json()["awaiting"], rig.prompts("manager").len()), (&awaiting, 1));
    rig.write("ready", "");
    resumed.wait().exits(0).says("its check passes");
}

#[test]
fn a_job_writes_on_through_checks_audits_and_the_wait_at_every_level_of_isolation() {
    for flags in [&[][..], &["--no-overlay"], &["--no-overlay", "--no-checkout"]] {
        let rig = Rig::new();
        let job = json!({"id": "R2", "text": "it trains", "interim": true, "service": true, "check": "test -f log"});
        let start = json!({"requirements": [job], "next": "cli", "step": {"goal": "Start", "requirements": ["R2"]}});
        let wait = json!({"next": "wait", "until": "test -f model", "timeout": 100});
        rig.script("manager", [say(start), say(wait), plan("R1"), done()]);
        let train = "n=0; until [ -e go ]; do n=$((n + 1)); echo $n >> log; sleep 0.05; done; echo $n > model";
        rig.script("executor", [&format!("touch log; ({train}) >/dev/null 2>&1 &"), "touch R1"]);
        let running = rig.start(flags);
        until("the wait", || running.output("stderr").contains("until this passes"));
        rig.write("go", "");
        let ended = running.wait().exits(0);
        assert_eq!(rig.read("log").lines().count().to_string(), rig.read("model").trim(), "{flags:?}");
        assert!(!ended.stderr.contains("finding") && !ended.stderr.contains("no verdict"), "{}", ended.stderr);
    }
}
