//! Evaluations of a scripted `command` agent, in the real sandbox.

use std::fs;
use std::path::Path;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use lh_mock_model::{Fault, MockModel, Reply, Request};
use serde_json::{Value, json};

use crate::rig::{Rig, TASK, TRIALS, expect};

fn column(rig: &Rig, key: &str) -> Value {
    let report = rig.json("eval-results/report.json");
    report["groups"][0]["arms"].as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}

#[test]
#[ignore = "needs namespaces and bash"]
fn every_arm_runs_and_is_judged_by_tests_that_it_cannot_read() {
    let rig = Rig::new();
    rig.write("earlier/answer", "");
    let (table, _) = expect(0, rig.evaluation("--trials 1 --jobs 3 --hide earlier"));

    let arms = ["bare", "continue", "full", "no-plan-updates", "no-evidence", "no-checks", "no-warm-start"];
    assert_eq!(column(&rig, "arm"), json!(arms));
    assert_eq!(column(&rig, "passes"), json!([0, 1, 1, 1, 1, 0, 1]), "{table}");
    assert_eq!(column(&rig, "false_completions"), json!([1, 0, 0, 0, 0, 1, 0]));
    let results = arms.map(|arm| rig.json(&format!("{TRIALS}/{arm}/1/result.json")));
    assert_eq!(json!(results.each_ref().map(|result| &result["episodes"])), json!([1, 3, 12, 10, 12, 10, 12]));
    assert!(results.iter().all(|result| result["cost_usd"].is_null()) && table.contains("unknown | unknown"));
    assert!(rig.read("eval-results/report.md") == table && rig.read("eval-results/report.svg").contains("no-checks"));

    let journal = rig.read("journal");
    let control = format!("read {}", rig.path("agent.sh"));
    assert!(journal.contains(&control), "the agent's way of reading does not work");
    assert!(journal.lines().all(|line| !line.starts_with("read") || line == control), "{journal}");
    // The whole loop and two ablations find round 1's work, and the cold start does not.
    assert_eq!(journal.matches("round 2 saw README written\n").count(), 3, "{journal}");

    let service = rig.read(&format!("{TRIALS}/full/1/workspace/pid"));
    assert!(!Path::new("/proc").join(service.trim()).exists(), "the service outlived its trial");
    assert_eq!(fs::read_dir(rig.0.home().join(".local/state/lh-eval")).unwrap().count(), 0);
}

#[test]
#[ignore = "needs namespaces and bash"]
fn a_killed_evaluation_continues_under_the_same_conditions_only() {
    let rig = Rig::new();
    let second_trial_hangs = r#"[ -e "$JOURNAL.first" ] && touch "$JOURNAL.hung" && sleep 600; touch "$JOURNAL.first""#;
    rig.write("agent.sh", second_trial_hangs);
    let flags = "--arm bare --trials 2 --jobs 1";
    let mut killed = rig.evaluation(flags).stderr(Stdio::null()).spawn().unwrap();
    let began = Instant::now();
    while !rig.path("journal.hung").exists() && began.elapsed() < Duration::from_secs(300) {
        std::thread::sleep(Duration::from_millis(20));
    }
    let beside = rig.evaluation(flags).output().unwrap();
    killed.kill().unwrap();
    killed.wait().unwrap();
    assert!(String::from_utf8_lossy(&beside.stderr).contains("another evaluation"), "{beside:?}");

    rig.write("agent.sh", "echo 'STATUS: complete'");
    assert!(expect(0, rig.evaluation(flags)).1.contains("1 of 2 trials to run"));
    assert_eq!(json!([column(&rig, "scored"), column(&rig, "claims")]), json!([[2], [1]]));

    assert!(expect(2, rig.evaluation("--max-rounds 9")).1.contains("--max-rounds = 25, not 9"));
    rig.write(&format!("{TASK}/instruction.md"), "Something easier.");
    assert!(expect(2, rig.evaluation(flags)).1.contains("task serve"));
}

#[test]
#[ignore = "needs namespaces and bash"]
fn a_providers_fault_voids_a_trial_which_then_runs_again() {
    static IS_PAID: AtomicBool = AtomicBool::new(false);
    let rig = Rig::new();
    let model = MockModel::start(|request: &Request| match request.mentions("You are the manager") {
        _ if !IS_PAID.load(Ordering::SeqCst) => Fault::Quota.into(),
        true => Reply::answer(json!({"next": "blocked"})),
        false => Reply::text("STATUS: complete"),
    });
    let flags = "--agent api --model scripted --price 1,2 --arm bare,full --trials 1";
    let evaluation = || rig.command(&format!("run {flags} --base-url {}", model.url()));
    let (table, _) = expect(1, evaluation());
    assert_eq!(json!([column(&rig, "void"), column(&rig, "pass_rate")]), json!([[1, 1], [null, null]]), "{table}");
    assert!(table.contains("Incomplete: 2 void, 0 not run."), "{table}");

    IS_PAID.store(true, Ordering::SeqCst);
    let (table, _) = expect(0, evaluation());
    assert_eq!(json!([column(&rig, "scored"), column(&rig, "claims")]), json!([[1, 1], [1, 0]]));
    assert!(!table.contains("unknown"), "{table}");
}

#[test]
#[ignore = "needs namespaces and bash"]
fn a_broken_verifier_stops_the_evaluation_and_a_slow_one_fails_the_work() {
    let rig = Rig::new();
    rig.write(&format!("{TASK}/tests/test.sh"), "exit 1");
    let (table, progress) = expect(1, rig.evaluation("--arm bare --trials 5 --jobs 1"));
    assert!(table.contains("Incomplete: 3 void, 2 not run.") && progress.contains("reward.txt"), "{table}{progress}");

    rig.write(&format!("{TASK}/tests/test.sh"), "sleep 600");
    rig.write(&format!("{TASK}/task.toml"), "verifier.timeout_sec = 0.2");
    expect(0, rig.evaluation("--arm bare --trials 1"));
    assert_eq!(column(&rig, "false_completions"), json!([1]));
}

#[test]
#[ignore = "needs namespaces and bash"]
fn stages_share_a_workspace_however_their_files_were_saved() {
    let rig = Rig::new();
    rig.write(&format!("{TASK}/task.toml"), "\u{feff}[[steps]]\r\nname = 'b'\r\n\r\n[[steps]]\r\nname = 'a'\r\n");
    let utf16 = Vec::from_iter("\u{feff}\r\nfirst é\r\n".encode_utf16().flat_map(u16::to_le_bytes));
    rig.write(&format!("{TASK}/steps/b/instruction.md"), utf16);
    rig.write(&format!("{TASK}/steps/a/instruction.md"), "second");
    rig.write(&format!("{TASK}/steps/a/tests/test.sh"), r#"echo 1.0 >"$LOGS_DIR/reward.txt""#);
    rig.write("agent.sh", "head -n 1 >>told");
    expect(0, rig.evaluation("--arm bare --trials 1"));
    assert_eq!(rig.read(&format!("{TRIALS}/bare/1/workspace/told")), "first é\nsecond\n");
    assert_eq!(json!([column(&rig, "passes"), column(&rig, "claims")]), json!([[1], [0]]));
}

#[test]
#[ignore = "needs namespaces, bash and Python"]
fn the_loop_speeds_up_a_real_program_and_undoes_a_later_step_that_slows_it() {
    let (rig, tasks) = (Rig::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/../tasks"));
    rig.write("journal", fs::read(format!("{tasks}/slow-search/solution/files/search.py")).unwrap());
    let agent = r#"cat >/dev/null
case $LH_HARNESS_ROLE.$LH_HARNESS_ROUND in
manager.*) echo '{"requirements": [{"id": "R1", "text": "It is right."}], "next": "cli", "step": {"goal": "Speed it up.", "requirements": ["R1"]}}' ;;
cli_executor.1) cat "$JOURNAL" >search.py; echo Indexed. ;;
cli_executor.*) echo 'plain = Index.search; Index.search = lambda *args: [plain(*args) for _ in range(200)][0]' >>search.py; echo Tuned. ;;
cli_auditor.*) echo '{"integrity": "clean", "contract": "aligned", "verdicts": [{"requirement": "R1", "status": "pass", "evidence": "seen"}]}' ;;
*) echo Done. ;;
esac"#;
    rig.write("agent.sh", agent);
    let mut evaluation = rig.evaluation("--task slow-search --arm full --trials 1 --max-rounds 2");
    evaluation.args(["--tasks", tasks]);
    let (table, _) = expect(0, evaluation);
    assert_eq!(json!([column(&rig, "passes"), column(&rig, "claims")]), json!([[1], [1]]), "{table}");
    assert_eq!(rig.read("eval-results/trials/slow-search/full/1/workspace/search.py"), rig.read("journal"));
}
