//! A run on the workers is a run like any other.

use super::*;

const MANAGER: &str = r#"
case $task in
asks) case $prompt in *"Use teal."*) ;; *) echo '{"next": "ask", "question": "Which colour?"}'; exit ;; esac ;;
rests) [ -e "$rig/provider-is-back" ] || exit 75 ;;
blocked) echo '{"next": "blocked", "summary": "The paint is locked away."}'; exit ;;
esac
"#;

#[test]
#[ignore = "needs Temporal"]
fn waits_and_gates_hold_no_slot_and_letters_wake_them() {
    let fleet = Fleet::new();
    fleet.tasks(["asks", "rests", "blocked", "plain"].map(|id| json!({"id": id})));
    fleet.before("manager", MANAGER);
    fleet.before("executor", r#"env >"$rig/calls/environment""#);
    let (worker, submitter) = (fleet.worker("only", 1), fleet.submit(&[]));

    until("the one slot to serve all four", || {
        let paused = ["asks: waits for a person", "blocked: waits for a person", "rests: waits for", "plain: ended"];
        paused.iter().all(|line| worker.output("stderr").contains(line))
    });
    let listed = fleet.about(&["list", "--json"]).exits(0).json();
    for run in listed.as_array().unwrap().iter().filter(|run| run["run_id"] != "plain") {
        assert!(run["live"] == true && (run["status"] == "waiting" || run["status"] == "running"), "{run}");
    }
    fleet.about(&["status", "asks"]).exits(0).prints("Which colour?");
    fleet.about(&["resume", "asks"]).exits(2).says("still live");
    let environment = fs::read_to_string(fleet.path("calls/environment")).unwrap();
    assert!(environment.contains("WORKER=only") && !environment.contains("not-for-agents"), "{environment}");

    fleet.signal_agents("provider-is-back");
    fleet.about(&["send", "rests", "--message", "The provider is back."]).exits(0);
    let summary = submitter.wait().exits(4).json();
    assert_eq!(summary["counts"], json!({"complete": 2, "waiting": 2}));
    assert!(summary["tasks"][0]["hint"].as_str().unwrap().contains("send asks"), "{summary}");

    let (_workbench, web) = crate::workbench::serve(&fleet, &["--runs-root", &fleet.runs_root()]);
    web.answer(&web.reaches("asks", "waiting"), json!({"user_input": "Use teal."}));
    web.reaches("asks", "complete");

    worker.signal("TERM");
    worker.wait().exits(0);
    fleet.about(&["stop", "blocked"]).exits(0).says("has stopped");
    let stopped = fleet.status("blocked");
    assert_eq!((&stopped["status"], &stopped["live"]), (&json!("cancelled"), &json!(false)));

    fleet.before("manager", "");
    let _worker = fleet.worker("next", 1);
    fleet.submit(&[]).wait().exits(0).says("has 1 task");
    assert_eq!(fleet.calls("blocked", "executor"), ["next"]);
}

#[test]
#[ignore = "needs Temporal"]
fn a_step_is_stopped_by_the_command_by_the_batch_and_by_temporal() {
    let fleet = Fleet::new();
    let ids = ["by-command", "by-temporal", "by-batch"];
    fleet.tasks(ids.map(|id| json!({"id": id})));
    fleet.before("executor", "await never");
    let (_worker, submitter) = (fleet.worker("w", 4), fleet.submit(&[]));
    until("the steps", || ids.iter().all(|id| fleet.has(&format!("{id}/work"))));
    fleet.about(&["status", "by-command"]).exits(0).prints("on worker w");

    fleet.about(&["stop", "by-command"]).exits(0).says("has stopped");
    fleet.server.ask(&["workflow", "cancel", "--workflow-id", &fleet.workflow("by-temporal")]).unwrap();
    until("the cancellation", || fleet.status("by-temporal")["live"] == false);
    fleet.submit(&["--stop"]).wait().exits(0).says("Stopping 1 task");
    assert_eq!(submitter.wait().exits(3).json()["counts"], json!({"cancelled": 3}));
}

#[test]
#[ignore = "needs Temporal and git"]
fn workers_clone_a_revision_say_why_they_cannot_and_keep_a_long_history_short() {
    let fleet = Fleet::new();
    fleet.provide("git");
    fleet.git(&["init", "--quiet", "origin"]);
    for version in ["old", "new"] {
        fleet.write("origin/version", version);
        fleet.git(&["-C", "origin", "add", "."]);
        fleet.git(&["-C", "origin", "commit", "--quiet", "--message", version]);
        fleet.git(&["-C", "origin", "branch", version]);
    }
    fleet.tasks([
        json!({"id": "cloned", "git": "origin", "revision": "old"}),
        json!({"id": "missing", "git": "origin", "revision": "newer"}),
        json!({"id": "long", "max_rounds": 40}),
        json!({"id": "short-of-rounds", "max_rounds": 1}),
    ]);
    fleet.before("manager", "case $task in long) rounds=36 ;; short-of-rounds) rounds=2 ;; esac");
    let (_worker, submitter) = (fleet.worker("w", 3), fleet.submit(&[]));
    // In stages, so that each gets the whole deadline on a slow machine.
    for rounds in [9, 18, 27, 36] {
        until("the long run", || fleet.count("long", "round_ended") >= rounds);
    }
    let summary = submitter.wait().exits(1).json();
    let [cloned, missing, long, short] = &summary["tasks"].as_array().unwrap()[..] else { panic!("{summary}") };
    assert_eq!(
        [cloned, missing, long, short].map(|task| &task["status"]),
        ["complete", "failed", "complete", "waiting"]
    );
    assert_eq!(fleet.read(format!("{}/version", cloned["workspace"].as_str().unwrap())), "old");
    assert!(missing["reason"].as_str().unwrap().ends_with("has no revision newer"), "{missing}");
    until("a second history", || fleet.executions("long").len() > 1);

    fleet.tasks([
        json!({"id": "short-of-rounds", "max_rounds": 2}),
        json!({"id": "cloned", "git": "origin", "revision": "new"}),
    ]);
    let summary = fleet.submit(&[]).wait().exits(0).json();
    assert_eq!(summary["tasks"][1]["run_id"], "cloned.take2");
    assert_eq!(fleet.read(format!("{}/version", summary["tasks"][1]["workspace"].as_str().unwrap())), "new");
}

#[test]
fn what_cannot_move_between_machines_is_refused_before_temporal_is_asked() {
    let rig = Rig::new();
    rig.write("a/file", "");
    let batch = |line: Value, args: &[&str]| {
        rig.write("tasks.jsonl", line.to_string());
        rig.lh(&[&["batch", "tasks.jsonl", "--temporal", "no address"], args].concat()).exits(2)
    };
    let task = json!({"id": "a", "task": GOAL, "workspace": "a"});
    batch(task.clone(), &[]).says("--runs-root");
    batch(task.clone(), &["--runs-root", "runs", "--api-key", "sk-0123456789"]).says("is not sent to workers");
    batch(task.clone(), &["--runs-root", "runs", "--worktree"]).says("`git` and `revision`");
    batch(task.clone(), &["--runs-root", "a/runs"]).says("inside the task's project");
    batch(task.clone(), &["--runs-root", "runs", "--jobs", "2"]).says("cannot be used with");
    batch(task.clone(), &["--runs-root", "runs", "--temporal-tls-ca", "a/file"]).says("no certificate");
    batch(task, &["--runs-root", "runs"]).says("HOST:PORT");
    assert!(!rig.has("runs/a"));
    rig.write("tasks.jsonl", json!({"id": "a", "task": GOAL, "git": "a"}).to_string());
    rig.lh(&["batch", "tasks.jsonl", "--runs-root", "runs"]).exits(2).says("--temporal");
}
