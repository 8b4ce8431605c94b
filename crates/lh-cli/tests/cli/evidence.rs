//! The guard, protected files, `verify` and `rollback`.

use std::fs;

use serde_json::json;

use crate::rig::{Rig, done, plan, say};

/// A project whose `cargo test` has one test for each file in `cases`, green if it says `ok`.
fn with_tests(tests: &[(&str, &str)]) -> Rig {
    let rig = Rig::new();
    rig.write("Cargo.toml", "[package]");
    tests.iter().for_each(|(name, result)| rig.write(&format!("cases/{name}"), result));
    rig.install(
        "cargo",
        r#"passed=0 failed=0 lines=
for case in cases/*; do
  [ -e "$case" ] || continue
  if [ "$(cat "$case")" = ok ]; then passed=$((passed + 1)); else failed=$((failed + 1)); fi
  lines="${lines}test ${case#*/} ... $(cat "$case")\n"
done
[ $failed = 0 ] && result=ok || result=FAILED
printf "running $((passed + failed)) tests\n$lines\n"
echo "test result: $result. $passed passed; $failed failed; 0 ignored; 0 measured; 0 filtered out"
[ $failed = 0 ]"#,
    );
    rig
}

#[test]
fn the_projects_tests_are_a_guard_unless_it_is_turned_off() {
    let breaker = ["touch R1; echo FAILED > cases/adds; echo Made it."];
    for (args, code) in [(&[][..], 3), (&["--no-guard"], 0), (&["--check", "true"], 3)] {
        let rig = with_tests(&[("adds", "ok")]);
        rig.script("executor", breaker);
        let ended = rig.run(args).exits(code);
        assert_eq!(ended.stderr.contains("cargo test"), code == 3, "{}", ended.stderr);
    }
}

#[test]
fn verify_holds_the_guard_to_what_passed_before_the_run() {
    let rig = with_tests(&[("adds", "ok"), ("divides", "FAILED")]);
    rig.run(&[]).exits(0);
    rig.lh(&["verify"]).exits(0).prints("nothing that passed before the run fails");
    rig.write("cases/adds", "FAILED");
    rig.lh(&["verify"]).exits(1).prints("FAIL  guard").prints("test adds ... FAILED");
}

#[test]
fn verify_takes_zero_tests_for_no_pass() {
    let rig = with_tests(&[("adds", "ok")]);
    rig.run(&["--check", "cargo test"]).exits(0);
    fs::remove_file(rig.workspace.join("cases/adds")).unwrap();
    rig.lh(&["verify"]).exits(1).prints("no test ran");
}

#[test]
fn verify_changes_neither_the_workspace_nor_the_journal() {
    for isolation in ["full", "none"] {
        let rig = Rig::new();
        rig.run(&["--check", "touch scratch", "--isolation", isolation]).exits(0);
        let journal = rig.read(rig.records().join("journal.jsonl"));
        rig.lh(&["verify"]).exits(0).prints("ok    check-1").prints("ok    R1");
        assert!(!rig.has("scratch"));
        assert_eq!(rig.read(rig.records().join("journal.jsonl")), journal);
    }
}

#[test]
fn verify_does_not_hold_groundwork_to_the_end() {
    let rig = Rig::new();
    let groundwork = json!({"id": "R1", "text": "R1 exists", "check": "test -f R1", "interim": true});
    let first =
        json!({"requirements": [groundwork], "next": "cli", "step": {"goal": "Scaffold", "requirements": ["R1"]}});
    rig.script("manager", [say(first), plan("R2"), done()]);
    rig.script("executor", ["touch R1; echo Made it.", "mv R1 R2; echo Made it."]);
    rig.run(&[]).exits(0);
    rig.lh(&["verify"]).exits(0).prints("it need not hold at the end");
}

#[test]
fn verify_with_no_check_vouches_only_for_a_complete_run_and_names_later_changes() {
    let rig = Rig::new();
    let judged = json!({"id": "R1", "text": "R1 reads well"});
    let first = json!({"requirements": [judged], "next": "cli", "step": {"goal": "Write", "requirements": ["R1"]}});
    rig.script("manager", [say(first), done()]);
    rig.run(&[]).exits(0);
    assert!(!rig.lh(&["verify"]).exits(0).stderr.contains("differs"));
    rig.write("R1", "rewritten");
    rig.lh(&["verify"]).exits(0).says("round 1 verified, in 1 file: R1");
    rig.lh(&["rollback", "--round", "0"]).exits(0);
    rig.lh(&["verify"]).exits(1).says("has no check");
}

#[test]
fn verify_finds_edited_or_missing_records() {
    let rig = Rig::new();
    rig.run(&[]).exits(0);
    let path = rig.records().join("journal.jsonl");
    let journal = rig.read(&path);
    fs::write(&path, journal.replacen("Make the files", "Fake the files", 1)).unwrap();
    rig.lh(&["verify", "r"]).exits(1).says("damaged");

    fs::write(&path, journal).unwrap();
    rig.lh(&["verify", "r"]).exits(0);
    fs::remove_file(rig.records().join("blobs.gz")).unwrap();
    rig.lh(&["verify", "r"]).exits(1).says("blobs.gz");
}

#[test]
fn a_rollback_says_what_it_did_and_can_be_undone() {
    let rig = Rig::new();
    rig.write("kept", "before");
    rig.script("executor", ["touch R1; printf after > kept; echo Made it."]);
    rig.run(&[]).exits(0);
    rig.write("notes", "my own");

    let told =
        rig.lh(&["rollback", "--round", "0"]).exits(0).prints("  R1\n  kept\n  notes\n").prints("are not undone");
    assert_eq!((rig.read("kept").as_str(), rig.has("R1"), rig.has("notes")), ("before", false, false));
    rig.lh(&["verify"]).exits(1).prints("FAIL  R1");

    let saved = told.stdout.split("--snapshot ").nth(1).unwrap().lines().next().unwrap();
    rig.lh(&["rollback", "--snapshot", saved]).exits(0);
    assert_eq!([rig.read("kept"), rig.read("notes")], ["after", "my own"]);
    rig.lh(&["rollback", "--round", "7"]).exits(2).says("rounds 0 to 1");
}

#[test]
#[ignore = "needs git"]
fn in_a_folder_of_a_larger_repository_globs_start_at_that_folder() {
    let rig = Rig::new();
    rig.provide("git");
    rig.git(&["init", "-q"]);
    rig.write("data/top", "original");
    rig.write("app/data/inner", "original");
    rig.script(
        "executor",
        [
            "touch R1; printf changed > data/inner; echo Made it.",
            "touch R1; printf changed > ../data/top; echo Made it.",
        ],
    );
    rig.script("manager", [plan("R1"), plan("R1"), done()]);
    let ended = rig.run(&["--workspace", "app", "--protect", "data/**"]);
    assert_eq!(rig.read("app/data/inner"), "original", "{}", ended.stderr);
    assert_eq!(rig.read("data/top"), "changed", "{}", ended.stderr);
}

#[test]
fn a_pass_on_files_that_were_rolled_back_is_not_shown_as_green() {
    let rig = Rig::new();
    rig.run(&["--check", "test -f R1"]).exits(0);
    assert_eq!(rig.report()["checks"][0]["lapsed"], false);
    rig.lh(&["rollback", "--round", "0"]).exits(0);

    assert_eq!(rig.report()["checks"][0]["lapsed"], true);
    assert!(!rig.lh(&["status"]).exits(0).prints("lapsed").stdout.contains("green"));
    rig.lh(&["export", "--format", "junit"]).exits(0).prints("but the files have changed since");
}

#[test]
fn nor_is_a_failure_on_them_shown_as_red() {
    let rig = Rig::new();
    rig.write("ok", "");
    let step = json!({"goal": "Migrate", "requirements": ["R1"], "may_break": ["check-1"]});
    let migrate = json!({"requirements": [{"id": "R1", "text": "Migrated"}], "next": "cli", "step": step});
    rig.script("manager", [say(migrate), say(json!({"next": "blocked"}))]);
    rig.script("executor", ["rm ok; echo Migrated."]);
    rig.run(&["--check", "test -f ok"]).exits(4);
    rig.lh(&["status"]).exits(0).prints("  red ");
    rig.lh(&["rollback", "--round", "0"]).exits(0);
    rig.lh(&["status"]).exits(0).prints("  lapsed ");
}

#[test]
fn a_file_that_a_rollback_leaves_ignored_wakes_its_check_and_a_lost_one_is_named() {
    let rig = Rig::new();
    rig.write(".gitignore", "dist\n");
    rig.write("dist/out", "good");
    rig.write("build.sh", "");
    rig.write("node_modules/a.js", "");
    rig.configure("[run]\nrepair_attempts = 0\ncheck = [{ kind = 'file', path = 'dist/out', contains = 'good' }]");
    let undo = say(json!({"next": "rollback", "to_round": 0}));
    rig.script("manager", [plan("R1"), undo, plan("R1"), say(json!({"next": "blocked"}))]);
    rig.script("executor", ["touch R1; : > .gitignore; rm -r node_modules", "touch R1; echo bad > dist/out"]);
    rig.run(&[]).exits(4);

    assert_eq!(rig.report()["rounds"][1]["outcome"], "rolled_back");
    let told = &rig.prompts("executor")[1];
    assert!(told.contains("no checkpoint holds them: dist/out\nGone, and in no checkpoint: node_modules\n"), "{told}");
}

#[test]
fn a_check_that_the_shell_cannot_parse_is_refused_at_the_start() {
    let rig = Rig::new();
    rig.run(&["--check", "test -f 'R1"]).exits(2).says("the shell cannot parse the check");
    assert!(rig.prompts("manager").is_empty());
}
